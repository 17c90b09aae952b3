from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest

from linkage.engine.evaluation.audit import allocation, estimates, strata, substrata
from linkage.engine.evaluation.audit.strata import DecisionBand, Stratum
from linkage.engine.evaluation.audit.substrata import Substratum
from linkage.engine.evaluation.confusion import ConfusionMatrix


def generate_population(match_count=600, non_match_count=20_000, seed=0, digits=9):
    """Overlapping scores from an overconfident model."""
    rng = np.random.default_rng(seed)
    score = np.concatenate([rng.normal(4, 3, match_count), rng.normal(-9, 3.5, non_match_count)])
    probability = (1 / (1 + np.exp(-score))).round(digits)
    frame = pl.DataFrame({"probability": probability, "answer": np.arange(len(score)) < match_count})
    return frame.with_row_index().with_columns(
        decision=pl.Series(np.digitize(probability, [0.2, 0.9])),
        guess=pl.col("probability") >= 0.5,
        label=pl.lit(None, pl.Boolean),
        is_unresolved=False,
        held_out=False,
    )


def design_audit(frame, size):
    audit_strata = strata.build_strata(frame)
    frame = substrata.assign_substrata(strata.assign_strata(frame, audit_strata))
    return (
        audit_strata,
        frame,
        allocation.allocate_sample(audit_strata, substrata.count_substrata(frame), [0] * len(audit_strata), size),
    )


@pytest.mark.parametrize("digits", [1, 9])
def test_every_unlabelled_candidate_can_be_drawn_from_one_stratum(digits):
    frame = generate_population(digits=digits).with_columns(label=pl.when(pl.col("index") % 50 == 0).then("answer"))
    audit_strata, frame, sample_sizes = design_audit(frame, 50)
    assert frame["stratum"].is_null().equals(frame["label"].is_not_null())
    assert np.bincount(frame["stratum"].drop_nulls()).tolist() == [stratum.size for stratum in audit_strata]
    assert sum(sample_sizes) == 50 and min(sample_sizes) >= 1


def test_the_first_pairs_asked_reach_every_stratum():
    audit_strata, frame, sample_sizes = design_audit(generate_population(), 200)
    sample = strata.draw_stratified_sample(frame, sample_sizes, np.random.default_rng(0))
    assert sample["index"].n_unique() == 200
    assert sample.head(len(audit_strata))["stratum"].n_unique() == len(audit_strata)


def test_a_census_is_exact():
    audit_strata, frame, sample_sizes = design_audit(generate_population(30, 100), 400)
    sample = strata.draw_stratified_sample(frame, sample_sizes, np.random.default_rng(0))
    model_only = estimates.estimate_accuracy(
        audit_strata, substrata.add_sample_counts(substrata.count_substrata(frame), sample)
    ).model_only
    assert model_only.counts == ConfusionMatrix.from_predictions(frame["guess"], frame["answer"])
    assert (model_only.intervals.f1.low, model_only.intervals.f1.high) == pytest.approx((model_only.counts.f1,) * 2)


def test_intervals_of_repeated_audits_are_calibrated():
    audit_strata, frame, sample_sizes = design_audit(generate_population(), 300)
    truth, rng, counts = (
        ConfusionMatrix.from_predictions(frame["guess"], frame["answer"]),
        np.random.default_rng(0),
        substrata.count_substrata(frame),
    )
    audits = [
        estimates.estimate_accuracy(
            audit_strata, substrata.add_sample_counts(counts, strata.draw_stratified_sample(frame, sample_sizes, rng))
        )
        for _ in range(40)
    ]
    for metric in ("precision", "recall"):
        true, intervals = getattr(truth, metric), [getattr(audit.model_only.intervals, metric) for audit in audits]
        assert np.median([interval.value for interval in intervals]) == pytest.approx(true, abs=0.02)
        assert sum(interval.low <= true <= interval.high for interval in intervals) >= 37
        assert np.median([interval.high - interval.low for interval in intervals]) < 0.2


@pytest.mark.parametrize("true_positives", [40, 34])
def test_one_large_stratum_gives_the_clopper_pearson_interval(true_positives):
    substratum = Substratum(
        0,
        predicted_match=True,
        is_reviewed=False,
        size=10**6,
        expected_match_count=10**6,
        answer_count=40,
        match_count=true_positives,
    )
    precision = estimates.estimate_accuracy(
        [Stratum(DecisionBand.MATCHED, 0.9, 1, 10**6)], [substratum]
    ).model_only.intervals.precision
    assert (precision.low, precision.high) == pytest.approx(
        tuple(binomtest(true_positives, 40).proportion_ci()), abs=0.015
    )


STRATA = [Stratum(0, 0.9, 1, 900), Stratum(2, 0.2, 0.5, 100), Stratum(3, 0.1, 0.2, 100), Stratum(3, 0, 0.1, 9000)]
SUBSTRATA = [
    Substratum(0, True, False, 900, 890, answer_count=90, match_count=89),
    Substratum(1, False, True, 100, 35, answer_count=50, match_count=20),
    Substratum(2, False, False, 100, 12, answer_count=50, match_count=1),
    Substratum(3, False, False, 9000, 1, answer_count=50, match_count=0),
]


def test_review_finds_the_matches_among_the_possible_ones():
    accuracy = estimates.estimate_accuracy(STRATA, SUBSTRATA)
    assert (accuracy.model_only.counts.tp, accuracy.model_only.counts.fp, accuracy.model_only.counts.fn) == (
        890,
        10,
        42,
    )
    assert (accuracy.with_review.counts.tp, accuracy.with_review.counts.fn) == (930, 2)


def test_match_in_the_tail_removes_its_prior():
    with_prior = estimates.estimate_accuracy(STRATA, SUBSTRATA).model_only
    assert with_prior.recall_floor < with_prior.intervals.recall.low - 0.1
    without_prior = estimates.estimate_accuracy(
        STRATA, [*SUBSTRATA[:3], replace(SUBSTRATA[3], match_count=1)]
    ).model_only
    assert without_prior.intervals.recall.low == pytest.approx(without_prior.recall_floor, abs=0.03)


def test_unresolved_pairs_widen_the_interval():
    resolved = estimates.estimate_accuracy(STRATA, SUBSTRATA).model_only.intervals.precision
    unresolved = estimates.estimate_accuracy(
        STRATA, [replace(SUBSTRATA[0], unresolved_count=8), *SUBSTRATA[1:]]
    ).model_only.intervals.precision
    assert unresolved.value == resolved.value and unresolved.low < resolved.low - 0.05


def test_more_labels_go_where_errors_were_found():
    def allocate_to_first_stratum(match_count):
        return allocation.allocate_sample(
            STRATA[:3], [replace(SUBSTRATA[0], match_count=match_count), *SUBSTRATA[1:3]], [90, 50, 50], 400
        )[0]

    assert allocate_to_first_stratum(50) > allocate_to_first_stratum(90)


def test_large_stratum_of_equal_scores_leaves_labels_for_precision():
    large_strata = [*STRATA[:3], replace(STRATA[3], size=10**6)]
    unanswered = [
        replace(substratum, size=stratum.size, answer_count=0, match_count=0)
        for substratum, stratum in zip(SUBSTRATA, large_strata, strict=True)
    ]
    sample_sizes = allocation.allocate_sample(large_strata, unanswered, [0] * 4, 60)
    assert sample_sizes[3] <= 20 <= sample_sizes[0]
