"""Fits the thresholds to a table: a wider band where matches may score low, a narrower one where it is too large."""

import numpy as np

from linkage.engine.arrays import FloatArray
from linkage.engine.data.decisions import DEFAULT_THRESHOLDS, Thresholds
from linkage.engine.data.pair_space import PairSpace

MAX_POSSIBLE_PER_RECORD, MIN_PAIR_BUDGET = 0.5, 500
# The lower threshold falls until the expected matches below it are this fraction of all, plus this count.
MAX_MISSED_FRACTION, MAX_MISSED_COUNT = 0.01, 1
MIN_LOWER_THRESHOLD, MAX_ADDED_PAIR_COUNT = 0.03, 2000
# With a duplicate-free source, one answer decides all candidates of a record, so improbable ones cost little.
MIN_CONSTRAINED_LOWER_THRESHOLD = 0.002
# In units of one missed match. A false match costs more, because it can merge two entities.
FALSE_MATCH_COST = 3.5


def estimate_thresholds(probability: FloatArray, sampling_weight: float, pair_space: PairSpace) -> Thresholds:
    """Each element of `probability` is that of a sampled candidate, which represents `sampling_weight` candidates."""
    pair_budget = int(max(MAX_POSSIBLE_PER_RECORD * pair_space.record_count, MIN_PAIR_BUDGET) / sampling_weight)
    probability = np.sort(probability)
    min_lower = MIN_CONSTRAINED_LOWER_THRESHOLD if pair_space.has_duplicate_free_source else MIN_LOWER_THRESHOLD
    lower, upper = max(_estimate_lower_threshold(probability, sampling_weight), min_lower), DEFAULT_THRESHOLDS.upper
    possible = probability[(probability > lower) & (probability < upper)]
    if len(possible) > pair_budget:
        # The band retains the pairs whose better decision has the highest expected cost.
        min_cost = np.sort(np.minimum(possible, FALSE_MATCH_COST * (1 - possible)))[-pair_budget - 1]
        lower, upper = max(lower, min_cost), min(upper, 1 - min_cost / FALSE_MATCH_COST)
    return Thresholds(round(float(lower), 3), round(float(upper), 3))


def _estimate_lower_threshold(sorted_probability: FloatArray, sampling_weight: float) -> float:
    rejected = sorted_probability[sorted_probability <= DEFAULT_THRESHOLDS.lower]
    max_missed_count = MAX_MISSED_FRACTION * sorted_probability.sum() + MAX_MISSED_COUNT / sampling_weight
    rejected_count = max(
        int(np.count_nonzero(np.cumsum(rejected) <= max_missed_count)),
        len(rejected) - int(MAX_ADDED_PAIR_COUNT / sampling_weight),
    )
    return float(np.append(rejected, DEFAULT_THRESHOLDS.lower)[rejected_count])
