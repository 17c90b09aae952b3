"""Precision, recall and F1 from an audit, with 95% intervals. docs/measuring.md gives the method."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from linkage.engine.arrays import BoolArray
from linkage.engine.evaluation.audit.strata import STRATUM_GROWTH_FACTOR, DecisionBand, Stratum
from linkage.engine.evaluation.audit.substrata import Substratum
from linkage.engine.evaluation.confusion import ConfusionMatrix, Estimate, MetricIntervals

DRAW_COUNT = 2000
TAIL_PRIOR_SHAPE = 0.5
# A tail stratum is expected to hold at least this fraction of all matches, plus this fraction of the model's errors:
# a model that errs often at high scores is trusted less at low ones.
TAIL_MATCH_FRACTION = 0.003
TAIL_ERROR_FRACTION = 0.03

type MatchCounts = NDArray[np.float64]
"""Matches per substratum (first axis), for one estimate or for many draws (second axis)."""


@dataclass(frozen=True)
class MetricEstimates:
    counts: ConfusionMatrix
    intervals: MetricIntervals
    recall_floor: float | None
    """The lower limit of recall without the tail prior."""


@dataclass(frozen=True)
class AuditEstimates:
    model_only: MetricEstimates
    with_review: MetricEstimates


def estimate_accuracy(strata: Sequence[Stratum], substrata: Sequence[Substratum]) -> AuditEstimates:
    """The simulation has a fixed seed, so the same counts always give the same intervals."""
    rng = np.random.default_rng(0)
    point = estimate_match_counts(substrata)
    is_in_tail = np.array([is_tail(strata, substratum) for substratum in substrata])
    lower, upper, upper_without_prior = _draw_match_count_bounds(substrata, is_in_tail, rng)
    upper = _apply_tail_prior(strata, substrata, upper, compute_min_tail_matches(substrata, point), rng)
    return AuditEstimates(
        *(
            _estimate_metrics(substrata, with_review, point, lower, upper, upper_without_prior)
            for with_review in (False, True)
        )
    )


def estimate_domain_accuracy(strata: Sequence[Stratum], substrata: Sequence[Substratum]) -> AuditEstimates:
    """Estimate for a subset of the candidates, which `substrata` count. It need not have been a stratifier."""
    sizes = Counter[int | None]()
    for substratum in substrata:
        sizes[substratum.stratum] += substratum.size
    return estimate_accuracy([replace(stratum, size=sizes[index]) for index, stratum in enumerate(strata)], substrata)


def estimate_match_counts(substrata: Sequence[Substratum]) -> MatchCounts:
    """A substratum without answers takes the match rate of its stratum or, failing that, the model's expectation."""

    def estimate_match_rate(substratum: Substratum) -> float:
        same_stratum = [other for other in substrata if other.stratum == substratum.stratum]
        pooled = [substratum] if substratum.answer_count else same_stratum
        if answer_count := sum(member.answer_count for member in pooled):
            return sum(member.match_count for member in pooled) / answer_count
        return substratum.expected_match_count / substratum.size

    return np.array([substratum.size * estimate_match_rate(substratum) for substratum in substrata])


def is_tail(strata: Sequence[Stratum], substratum: Substratum) -> bool:
    """Whether `substratum` is unmatched, lies below another unmatched stratum, and has no sampled match."""
    index = substratum.stratum
    is_below_unmatched = bool(
        index
        and strata[index - 1].decision_band == DecisionBand.UNMATCHED
        and strata[index - 1].subgroup == strata[index].subgroup
    )
    return is_below_unmatched and not (
        substratum.predicted_match or substratum.is_reviewed or substratum.match_count or substratum.unresolved_count
    )


def compute_min_tail_matches(substrata: Sequence[Substratum], match_counts: MatchCounts) -> float:
    error_count = sum(
        substratum.size - match_count if substratum.predicted_match else match_count
        for substratum, match_count in zip(substrata, match_counts, strict=True)
    )
    return max(TAIL_MATCH_FRACTION * match_counts.sum() + TAIL_ERROR_FRACTION * error_count, 0.5)


def _draw_match_count_bounds(
    substrata: Sequence[Substratum], is_in_tail: BoolArray, rng: np.random.Generator
) -> tuple[MatchCounts, MatchCounts, MatchCounts]:
    """Draw lower and upper bounds on each substratum's match count from beta-binomial distributions.

    As in the Clopper-Pearson interval, each bound gets one pseudo-observation against it. That is divided by weight
    among the substrata that are summed together, since one each would add as many errors as there are strata. The
    upper bound is drawn twice: with no part of it for the tail, which `_apply_tail_prior` redraws, and with one.
    """
    sizes, answer_counts, match_counts, unresolved_counts = (
        np.array([getattr(substratum, name) for substratum in substrata])
        for name in ("size", "answer_count", "match_count", "unresolved_count")
    )
    seen_counts = answer_counts + unresolved_counts
    unseen_weights = (sizes - seen_counts) / (seen_counts + 1)
    groups = np.array([2 * substratum.predicted_match + substratum.is_reviewed for substratum in substrata])

    def draw_upper_bound(successes: MatchCounts, weights: MatchCounts) -> MatchCounts:
        pseudo_counts = weights / np.maximum(np.bincount(groups, weights)[groups], 1e-12)
        shape = (DRAW_COUNT, len(substrata))
        rates = rng.beta(successes + pseudo_counts + 1e-12, seen_counts - successes + 1e-12, shape)
        return (successes + rng.binomial(sizes - seen_counts, rates)).T

    return (
        sizes[:, None] - draw_upper_bound(seen_counts - match_counts, unseen_weights),
        draw_upper_bound(match_counts + unresolved_counts, unseen_weights * ~is_in_tail),
        draw_upper_bound(match_counts + unresolved_counts, unseen_weights),
    )


def _apply_tail_prior(
    strata: Sequence[Stratum],
    substrata: Sequence[Substratum],
    upper: MatchCounts,
    min_match_count: float,
    rng: np.random.Generator,
) -> MatchCounts:
    """Redraw `upper` for the tail under the method's one assumption: the match rate falls with the score.

    No sample of a few hundred can exclude hundreds of matches among a million low scores. So a stratum with no sampled
    match gets a wide prior, whose mean is the rate of the stratum above divided by `STRATUM_GROWTH_FACTOR`.
    """
    upper = upper.copy()
    subgroup_sizes = np.bincount([stratum.subgroup for stratum in strata], [stratum.size for stratum in strata])
    for index, substratum in enumerate(substrata):
        if substratum.stratum and is_tail(strata, substratum):
            is_above = [other.key == (substratum.stratum - 1, False, False) for other in substrata]
            rate_above = upper[is_above].sum(axis=0).mean() / max(strata[substratum.stratum - 1].size, 1)
            stratum = strata[substratum.stratum]
            prior_rate = max(
                rate_above / STRATUM_GROWTH_FACTOR,
                substratum.expected_match_count / substratum.size,
                min_match_count * subgroup_sizes[stratum.subgroup] / subgroup_sizes.sum() / stratum.size,
            )
            rates = rng.beta(TAIL_PRIOR_SHAPE, substratum.answer_count + TAIL_PRIOR_SHAPE / prior_rate, DRAW_COUNT)
            upper[index] = rng.binomial(substratum.size - substratum.answer_count, rates)
    return upper


def _estimate_metrics(
    substrata: Sequence[Substratum],
    with_review: bool,
    point: MatchCounts,
    lower: MatchCounts,
    upper: MatchCounts,
    upper_without_prior: MatchCounts,
) -> MetricEstimates:
    sizes = np.array([substratum.size for substratum in substrata])
    is_reviewed = np.array([with_review and substratum.is_reviewed for substratum in substrata])
    predicted_match = np.array([substratum.predicted_match for substratum in substrata])
    is_positive, is_negative = predicted_match & ~is_reviewed, ~predicted_match & ~is_reviewed

    def count_outcomes(in_positives: MatchCounts, in_negatives: MatchCounts) -> tuple[MatchCounts, ...]:
        """Return TP, FP and FN from the match counts assumed for the predicted positives and negatives."""
        return (
            in_positives[is_positive | is_reviewed].sum(axis=0),
            sizes[is_positive].sum() - in_positives[is_positive].sum(axis=0),
            in_negatives[is_negative].sum(axis=0),
        )

    tp, fp, fn = map(float, count_outcomes(point, point))
    counts = ConfusionMatrix(tp, fp, fn, float(sizes.sum()) - tp - fp - fn)
    lows = np.quantile(_compute_metric_draws(count_outcomes(lower, upper), zero_division=0), 0.025, axis=1)
    highs = np.quantile(_compute_metric_draws(count_outcomes(upper, lower), zero_division=1), 0.975, axis=1)
    precision, recall, f1 = (
        None if value is None else Estimate(value, min(float(low), value), max(float(high), value))
        for value, low, high in zip((counts.precision, counts.recall, counts.f1), lows, highs, strict=True)
    )
    _, recall_draws, _ = _compute_metric_draws(count_outcomes(lower, upper_without_prior), zero_division=0)
    recall_floor = min(float(np.quantile(recall_draws, 0.025)), recall.low) if recall else None
    return MetricEstimates(counts, MetricIntervals(precision, recall, f1), recall_floor)


def _compute_metric_draws(outcomes: Sequence[MatchCounts], zero_division: float) -> MatchCounts:
    """Return a row each for precision, recall and F1, from draws of TP, FP and FN."""
    tp, fp, fn = outcomes
    denominators = np.array([tp + fp, tp + fn, tp + (fp + fn) / 2])
    return np.divide(tp, denominators, out=np.full(denominators.shape, float(zero_division)), where=denominators > 0)
