"""Neyman allocation of an audit's sample to its strata, for a new audit or an extension."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from linkage.engine.evaluation.audit.estimates import TAIL_MATCH_FRACTION, TAIL_PRIOR_SHAPE, is_tail
from linkage.engine.evaluation.audit.strata import MIN_STRATUM_SIZE, STRATUM_GROWTH_FACTOR, DecisionBand, Stratum
from linkage.engine.evaluation.audit.substrata import Substratum, sum_by_stratum

# Models are overconfident, so the allocation assumes at least these error rates, whatever the probabilities are.
MIN_ERROR_RATES = {
    DecisionBand.MATCHED: 0.02,
    DecisionBand.LEANING_MATCH: 0.15,
    DecisionBand.LEANING_NON_MATCH: 0.15,
    DecisionBand.UNMATCHED: 0.1,
}
# The weight of a stratum's prior match rate, in answers.
PRIOR_SAMPLE_SIZE = 20


def allocate_sample(
    strata: Sequence[Stratum], substrata: Sequence[Substratum], drawn_counts: Sequence[int], additional_count: int
) -> list[int]:
    """Return how many of `additional_count` pairs to draw from each stratum. `substrata` are the audited run's.

    Every stratum first gets a minimum, so that every candidate has a positive selection probability. Each further pair
    goes to the stratum where it most reduces the variance of the estimated match count.
    """
    sizes = np.array([stratum.size for stratum in strata])
    variances, prior_sample_sizes = np.array(_estimate_stratum_variances(strata, substrata)).T
    total_count = min(sum(drawn_counts) + additional_count, int(sizes.sum()))
    min_counts = np.minimum(sizes, max(total_count // (5 * len(strata)), 2))
    # Without a cap, a very large stratum of equal low scores would take the pairs that precision needs.
    max_counts = np.where(prior_sample_sizes > 0, total_count // 3, total_count)
    counts = np.array(drawn_counts)
    for _ in range(total_count - sum(drawn_counts)):
        effective_counts = np.maximum(counts + prior_sample_sizes, 1)
        reductions = (counts < max_counts) * variances / (effective_counts * (effective_counts + 1))
        gains = np.where(counts < sizes, reductions, -1)
        counts[np.argmax(min_counts - counts) if (counts < min_counts).any() else np.argmax(gains)] += 1
    return (counts - drawn_counts).tolist()


def _estimate_stratum_variances(
    strata: Sequence[Stratum], substrata: Sequence[Substratum]
) -> list[tuple[float, float]]:
    """Return, per stratum, the variance of its match count from one answer, and the sample size of its tail prior."""
    expected_counts = defaultdict[int, float](float)
    for substratum in substrata:
        if substratum.stratum is not None:
            expected_counts[strata[substratum.stratum].subgroup] += substratum.expected_match_count
    # Labelled pairs are in no stratum, so their matches are divided among the subgroups in proportion.
    scale = sum(substratum.expected_match_count for substratum in substrata) / (sum(expected_counts.values()) or 1)
    rows, match_rate = [], 1.0
    for stratum, totals in zip(strata, sum_by_stratum(substrata), strict=True):
        expected_total = scale * expected_counts[stratum.subgroup]
        min_rate = MIN_ERROR_RATES[DecisionBand(stratum.decision_band)]
        if is_tail(strata, replace(totals, match_count=0, unresolved_count=0)):
            tail_rate = min(TAIL_MATCH_FRACTION * expected_total / totals.size, min_rate)
            min_rate = max(min(match_rate, min_rate) / STRATUM_GROWTH_FACTOR, tail_rate)
        prior_rate = min(max(totals.expected_match_count / totals.size, min_rate), 1 - min_rate)
        match_rate = (totals.match_count + PRIOR_SAMPLE_SIZE * prior_rate) / (totals.answer_count + PRIOR_SAMPLE_SIZE)
        # Possible matches affect the metrics of the model alone, but not those with review.
        importance = 0.5 if totals.is_reviewed else 1
        variance = importance * totals.size**2 * match_rate * (1 - match_rate)
        # Relative variances give a small subgroup intervals about as narrow as those of a large one.
        variance /= max(expected_total, MIN_STRATUM_SIZE) ** 2
        rows.append((variance, TAIL_PRIOR_SHAPE / prior_rate if is_tail(strata, totals) else 0))
    return rows


def extrapolate_substrata(substrata: Sequence[Substratum], answer_counts: Sequence[int]) -> list[Substratum]:
    """Scale the substrata to `answer_counts` answers per stratum, at the match rates observed so far."""
    totals, extrapolated = sum_by_stratum(substrata), []
    for substratum in substrata:
        index, observed_count = substratum.stratum, substratum.answer_count
        if index is not None and observed_count:
            count = min(round(observed_count * answer_counts[index] / totals[index].answer_count), substratum.size)
            match_count = substratum.match_count * count / observed_count
            substratum = replace(substratum, answer_count=count, match_count=match_count, unresolved_count=0)
        extrapolated.append(substratum)
    return extrapolated
