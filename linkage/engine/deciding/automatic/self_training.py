"""Learns without labels which fields matter in a table, from the entities that the pretrained scores form.

Transitivity and competition put some low-scoring pairs inside an entity, and some high-scoring pairs outside. A
logistic regression on these pseudo-labels finds what such pairs have in common.
"""

import numpy as np

from linkage.engine.arrays import BoolArray, FloatArray, IntArray, sigmoid
from linkage.engine.assignment import get_prediction_threshold
from linkage.engine.clustering.resolution import resolve_entities
from linkage.engine.comparing.comparison_data import ComparisonData
from linkage.engine.data.decisions import Thresholds
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.deciding.automatic.correction import (
    LEVEL_REGRESSORS,
    LOG_ODDS_SCALE,
    MAX_LOG_ODDS,
    build_pair_regressors,
)
from linkage.engine.deciding.automatic.fitted import MIN_PLAUSIBLE_LOG_ODDS, AutomaticFit

MAX_EXAMPLE_COUNT = 20_000
PRIOR_PRECISION, MIN_CURVATURE, ITERATION_COUNT = 5, 0.01, 7


def fit_ranking_coefficients(fitted: AutomaticFit, comparisons: ComparisonData, log_odds: FloatArray) -> list[float]:
    """`comparisons` must hold all searched candidates and no others, with their `log_odds` under `fitted`."""
    pair_space, pairs, ranks = comparisons.pair_space, comparisons.candidates.pairs, comparisons.record_ranks
    if not len(indices := _select_examples(pairs, log_odds, ranks)):
        return []
    probability = fitted.apply_context(pairs, sigmoid(log_odds), pair_space)
    threshold = get_prediction_threshold(pair_space)
    _, clustering = resolve_entities(
        pair_space, pairs, probability, probability, Labels(), Thresholds(threshold, threshold), False, ranks
    )
    is_inner = clustering.cluster_ids[pairs.left] == clustering.cluster_ids[pairs.right]
    # Each record has about the same weight, whatever the size of its entity.
    degrees = np.bincount(np.append(pairs.left, pairs.right), np.tile((is_inner + probability) / 2, 2))
    weights = 1 / np.maximum(degrees[pairs.left[indices]], degrees[pairs.right[indices]]).clip(1)
    vectors, offsets = comparisons.candidates[indices], log_odds[indices].clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)
    regressors = build_pair_regressors(vectors, offsets, fitted.fellegi_sunter.compute_weights(vectors))
    coefficients = _fit_regression(regressors, offsets, is_inner[indices], weights)
    # Rounding removes the effect of the row order on floating-point sums.
    return _remove_level(coefficients, regressors, offsets, weights).round(3).tolist()


def _select_examples(pairs: Pairs, log_odds: FloatArray, record_ranks: IntArray | None) -> IntArray:
    """Return the indices of at most MAX_EXAMPLE_COUNT plausible pairs, in an order independent of the row order."""
    indices = np.flatnonzero(log_odds > MIN_PLAUSIBLE_LOG_ODDS)
    ranked_pairs = pairs[indices] if record_ranks is None else pairs[indices].remap_records(record_ranks)
    return indices[np.lexsort((ranked_pairs.packed, ranked_pairs.compute_hashes()))[:MAX_EXAMPLE_COUNT]]


def _fit_regression(
    regressors: FloatArray, offsets: FloatArray, is_match: BoolArray, weights: FloatArray
) -> FloatArray:
    """Return the mode under a Gaussian prior, by Newton's method."""
    coefficients, prior = np.zeros(len(regressors), np.float32), PRIOR_PRECISION * np.eye(len(regressors))
    for _ in range(ITERATION_COUNT):
        probability = sigmoid(offsets + coefficients @ regressors)
        curvature = weights * np.maximum(probability * (1 - probability), MIN_CURVATURE)
        scaled = regressors * np.sqrt(curvature, dtype=np.float32)
        gradient = regressors @ (weights * (is_match - probability)).astype(np.float32) - prior @ coefficients
        coefficients += np.linalg.solve(scaled @ scaled.T + prior, gradient)
    return coefficients.astype(float)


def _remove_level(
    coefficients: FloatArray, regressors: FloatArray, offsets: FloatArray, weights: FloatArray
) -> FloatArray:
    """Return coefficients that reorder the uncertain pairs, but on average neither shift nor stretch their scores.

    Pseudo-labels would otherwise confirm the model's own bias, and make it overconfident.
    """
    level_regressors = regressors[LEVEL_REGRESSORS].astype(float)
    weighted = level_regressors * weights * sigmoid(offsets / 2) * sigmoid(-offsets / 2)
    level = np.linalg.lstsq(weighted @ level_regressors.T, weighted @ (coefficients @ regressors))[0]
    centred = coefficients.copy()
    centred[LEVEL_REGRESSORS] -= level
    return centred / max(1 + LOG_ODDS_SCALE * float(level[1]), 1)
