"""Expectation-maximization of the Fellegi-Sunter parameters, on counts of distinct comparison patterns."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from linkage.engine.arrays import FloatArray, IntArray, logit, sigmoid
from linkage.engine.comparing.comparison_data import WeightedSample
from linkage.engine.deciding.patterns import find_distinct_patterns

logger = logging.getLogger(__name__)

TOLERANCE = 1e-4
INITIAL_M, INITIAL_MATCH_RATE = 0.85, 0.1


@dataclass(frozen=True)
class PatternCounts:
    levels: IntArray
    """A row per field and a column per pattern."""
    level_counts: Sequence[int]
    pair_counts: FloatArray
    """The estimated number of pairs with each pattern, in the whole pair space."""
    candidate_counts: FloatArray
    """The number of those that are candidates. Only they can be matches, or EM converges on a larger latent class."""

    @classmethod
    def from_sample(cls, sample: WeightedSample, levels: IntArray) -> Self:
        levels, pattern_indices = find_distinct_patterns(levels)
        count = len(sample.candidate_indices)
        return cls(
            levels,
            [len(field.level_thresholds) + 1 for field in sample.vectors.fields],
            np.bincount(pattern_indices, sample.weights).astype(float),
            np.bincount(pattern_indices[:count], sample.weights[:count], levels.shape[1]).astype(float),
        )


@dataclass(frozen=True)
class ParameterEstimate:
    p: float
    m: list[FloatArray]
    u: list[FloatArray]
    converged: bool
    iteration_count: int
    max_change: float
    """The largest change of any m, u or log p in the last iteration."""


def compute_match_weights(
    m: Sequence[FloatArray | list[float]], u: Sequence[FloatArray | list[float]], levels: IntArray
) -> FloatArray:
    """Return log(m / u) for each field and pair, and 0 for a missing value."""
    tables = (
        np.append(np.log(np.divide(*probabilities)), 0).astype(np.float32) for probabilities in zip(m, u, strict=True)
    )
    return np.array([table[row] for table, row in zip(tables, levels, strict=True)])


def estimate_level_distributions(
    levels: IntArray, weights: FloatArray, priors: Sequence[FloatArray]
) -> list[FloatArray]:
    """Return each field's distribution over its levels, smoothed by one pseudo-observation distributed as `priors`."""
    counts = (
        np.bincount(row + 1, weights, len(prior) + 1)[1:] + prior for row, prior in zip(levels, priors, strict=True)
    )
    return [count / count.sum() for count in counts]


def run_em(
    patterns: PatternCounts, max_iterations: int, labelled_match_levels: IntArray | None = None
) -> ParameterEstimate:
    """Estimate p, m and u. Given `labelled_match_levels`, m is fixed at their frequencies."""
    initial_m = [
        np.append(INITIAL_M, np.full(count - 1, (1 - INITIAL_M) / (count - 1))) for count in patterns.level_counts
    ]
    uniform = [np.full(count, 1 / count) for count in patterns.level_counts]
    m = (
        initial_m
        if labelled_match_levels is None
        else estimate_level_distributions(labelled_match_levels, np.ones(labelled_match_levels.shape[1]), initial_m)
    )
    u = estimate_level_distributions(patterns.levels, patterns.pair_counts, uniform)
    total_count = float(patterns.pair_counts.sum()) + 1
    p = (INITIAL_MATCH_RATE * float(patterns.candidate_counts.sum()) + 0.01) / total_count
    iteration_count = 0
    max_change = np.inf
    while max_change > TOLERANCE and iteration_count < max_iterations:
        responsibilities = sigmoid(logit(p) + compute_match_weights(m, u, patterns.levels).sum(axis=0, dtype=float))
        match_counts = responsibilities * patterns.candidate_counts
        previous_parameters = np.concatenate([*m, *u, [np.log(p)]])
        if labelled_match_levels is None:
            m = estimate_level_distributions(patterns.levels, match_counts, initial_m)
        u = estimate_level_distributions(patterns.levels, patterns.pair_counts - match_counts, uniform)
        p = (float(match_counts.sum()) + 0.01) / total_count
        max_change = np.abs(np.concatenate([*m, *u, [np.log(p)]]) - previous_parameters).max()
        iteration_count += 1
        logger.debug("EM iteration %d: largest parameter change %.3g, p=%.3g", iteration_count, max_change, p)
    converged = bool(max_change <= TOLERANCE)
    logger.info("EM stopped after %d iterations: converged=%s, p=%.3g", iteration_count, converged, p)
    return ParameterEstimate(p, m, u, converged, iteration_count, float(max_change))
