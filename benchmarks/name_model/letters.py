"""Fits the letter costs, so that equivalent words have a lower distance than words that are only similar.

Each iteration aligns the letters of every example under the current costs, and then fits a logistic regression on how
often each term of the cost was used.
"""

from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl
from scipy.optimize import minimize
from scipy.sparse import coo_matrix, csr_matrix

from benchmarks.name_model.word_pairs import build_word_pairs
from linkage.engine.arrays import FloatArray, sigmoid
from linkage.engine.names.letters import (
    COST_TERMS,
    LetterCosts,
    batch_by_length,
    build_initial_terms,
    compute_max_costs,
    get_adjacent_letters,
    get_follower_classes,
)
from linkage.engine.names.model import NameModel
from linkage.engine.names.scripts import Script

ITERATION_COUNT = 4
# The log odds of an example are SLOPE * (similarity - EVEN_ODDS_SIMILARITY).
SLOPE, EVEN_ODDS_SIMILARITY, LATIN_EVEN_ODDS_SIMILARITY = 16, 0.76, 0.82
# Latin matches are mostly aliases, which say little about spelling, so those costs stay nearer their start.
PENALTY, LATIN_PENALTY = 6, 48
# The assumed rate of wrong labels, which bounds the gradient of any one example.
LABEL_NOISE_RATE = 0.03
MIN_ADJUSTMENT = 0.03
SCRIPTS = [script.name for script in Script] + ["ALL"]
INITIAL_TERMS = np.concatenate([table[0].ravel() for table in build_initial_terms().values()])
OFFSETS = dict(
    zip(COST_TERMS, np.cumsum([0] + [table[0].size for table in build_initial_terms().values()]), strict=False)
)

Adjustments = dict[str, dict[str, dict[str, int]]]


def fit_letters(pairs: pl.DataFrame) -> Adjustments:
    adjustments: Adjustments = {}
    changes = np.zeros(len(SCRIPTS) * len(INITIAL_TERMS))
    for iteration in range(ITERATION_COUNT):
        model = NameModel.from_parameters(adjustments, {})
        if iteration % 2 == 0:
            examples = build_word_pairs(pairs, model)
        usage = count_term_usage(examples, model.costs)
        changes = fit_term_adjustments(usage, examples, changes)
        adjustments = serialize_adjustments(changes)
    return adjustments


def count_term_usage(examples: pl.DataFrame, costs: LetterCosts) -> csr_matrix:
    """Return a row per example: the count of each cost term in its best alignment, divided by the maximum cost."""
    scripts = examples["script"].to_numpy()
    cells: list[tuple[np.ndarray, ...]] = []
    for rows, left, right in batch_by_length(examples["left"].to_numpy(), examples["right"].to_numpy()):
        scale = 1 / compute_max_costs(left, right)
        for name, example, indices in _backtrack_alignments(
            left, right, costs.compute_savings(left, right, scripts[rows])[0]
        ):
            term = OFFSETS[name] + np.ravel_multi_index(indices, [len(axis) for axis in COST_TERMS[name]])
            script = scripts[rows[example]]
            # Within one script, keeping a letter stays free.
            is_counted = (script > 0) | name.startswith("drop") | (indices[0] != indices[-1 if "left" in name else 1])
            cells.append((scale[example] * is_counted, rows[example], script * len(INITIAL_TERMS) + term))
            cells.append((scale[example] * (script > 0), rows[example], len(Script) * len(INITIAL_TERMS) + term))
    values, rows, columns = map(np.concatenate, zip(*cells, strict=True))
    return coo_matrix((values, (rows, columns)), shape=(examples.height, len(SCRIPTS) * len(INITIAL_TERMS))).tocsr()


def _backtrack_alignments(
    left: np.ndarray, right: np.ndarray, savings: np.ndarray
) -> list[tuple[str, np.ndarray, Any]]:
    """Backtrack through `savings`, and return the terms of each step: table name, example indices and cells."""
    examples = np.arange(left.shape[1])
    paired = np.zeros((2, *left.shape), bool)
    row, column = np.full((2, len(examples)), len(left))
    steps = []
    while (is_active := (row > 0) & (column > 0)).any():
        current = savings[row, column, examples]
        up = is_active & (current == savings[row - 1, column, examples])
        across = is_active & ~up & (current == savings[row, column - 1, examples])
        substituted = np.flatnonzero(is_active & ~up & ~across)
        left_cells, right_cells = (row[substituted] - 1, substituted), (column[substituted] - 1, substituted)
        paired[0][left_cells] = paired[1][right_cells] = True
        steps += [
            ("replace", substituted, (left[left_cells], right[right_cells])),
            (
                "replace_left_before",
                substituted,
                (left[left_cells], get_follower_classes(left)[left_cells], right[right_cells]),
            ),
            (
                "replace_right_before",
                substituted,
                (left[left_cells], right[right_cells], get_follower_classes(right)[right_cells]),
            ),
        ]
        row, column = row - (is_active & ~across), column - (is_active & ~up)
    for side, codes in enumerate((left, right)):
        dropped = np.nonzero((codes > 0) & ~paired[side])
        letter = (np.full(len(dropped[1]), side), codes[dropped])
        previous_codes, next_codes = (adjacent[dropped] for adjacent in get_adjacent_letters(codes))
        steps += [
            ("drop", dropped[1], letter),
            ("drop_after", dropped[1], (*letter, previous_codes)),
            ("drop_before", dropped[1], (*letter, next_codes)),
        ]
    return steps


def fit_term_adjustments(usage: csr_matrix, examples: pl.DataFrame, changes: FloatArray) -> FloatArray:
    match, weight = examples["match"].to_numpy(), examples["weight"].to_numpy()
    start = usage[:, : -len(INITIAL_TERMS)] @ np.tile(INITIAL_TERMS, len(Script))
    used = np.unique(usage.indices)
    usage = usage[:, used]

    penalty = np.where(used < len(INITIAL_TERMS), LATIN_PENALTY, PENALTY)
    sign, even_odds_similarity = (
        np.where(match, 1, -1),
        np.where(examples["script"] == 0, LATIN_EVEN_ODDS_SIMILARITY, EVEN_ODDS_SIMILARITY),
    )

    def compute_loss(values: FloatArray) -> tuple[float, FloatArray]:
        correct_probability = sigmoid(sign * SLOPE * (1 - start - usage @ values - even_odds_similarity))
        likelihood = LABEL_NOISE_RATE + correct_probability
        gradient = usage.T @ (weight * sign * SLOPE * correct_probability * (1 - correct_probability) / likelihood)
        return penalty @ values**2 - weight @ np.log(likelihood), gradient + 2 * penalty * values

    # The step is damped by half, because it changes the alignments that it was computed from.
    fitted = np.zeros_like(changes)
    fitted[used] = minimize(compute_loss, changes[used], jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
    return (fitted + changes) / 2 if changes.any() else fitted


def serialize_adjustments(changes: np.ndarray) -> Adjustments:
    adjustments: Adjustments = defaultdict(dict)
    for script, values in zip(SCRIPTS, changes.reshape(len(SCRIPTS), -1), strict=True):
        for (name, axes), table in zip(COST_TERMS.items(), np.split(values, list(OFFSETS.values())[1:]), strict=True):
            table = table.reshape([len(axis) for axis in axes])
            if cells := np.argwhere(abs(table) >= MIN_ADJUSTMENT).tolist():
                keys = ("".join(axis[index] for axis, index in zip(axes, cell, strict=True)) for cell in cells)
                adjustments[script][name] = {
                    key: round(100 * table[*cell]) for key, cell in zip(keys, cells, strict=True)
                }
    return dict(adjustments)
