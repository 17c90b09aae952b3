"""Attributes the score of a nonlinear model to the fields."""

from collections.abc import Callable

import numpy as np

from linkage.engine.arrays import BoolArray, FloatArray
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.deciding.model import ScoreContribution

PERMUTATION_COUNT = 8


def explain_by_field(
    vectors: ComparisonVectors, compute_log_odds: Callable[[BoolArray], FloatArray]
) -> list[ScoreContribution]:
    """Estimate each field's Shapley value for the first pair, from antithetic permutations of the fields.

    `compute_log_odds` receives a field_count × n mask, and scores the pair with each column's other fields missing.
    """
    field_count = len(vectors.fields)
    ranks = np.random.default_rng(0).permuted(np.tile(np.arange(field_count), (PERMUTATION_COUNT // 2, 1)), axis=1)
    ranks = np.vstack([ranks, field_count - 1 - ranks])
    is_included = np.hstack([field_ranks[:, None] < np.arange(field_count + 1) for field_ranks in ranks])
    log_odds = compute_log_odds(is_included).reshape(len(ranks), field_count + 1)
    weights = np.take_along_axis(np.diff(log_odds), ranks, axis=1).mean(axis=0)
    return [
        ScoreContribution("Before comparing", float(log_odds[0, 0]), "the odds with every field missing"),
        *(
            ScoreContribution(field.name, float(weight), vectors.describe_agreement(index))
            for index, (field, weight) in enumerate(zip(vectors.fields, weights, strict=True))
        ),
    ]
