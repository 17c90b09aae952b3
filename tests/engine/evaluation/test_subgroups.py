from collections import Counter
from math import inf

import numpy as np
import polars as pl
import pytest

from linkage.engine.evaluation.audit import estimates, strata, substrata
from linkage.engine.evaluation.confusion import ConfusionMatrix
from linkage.engine.evaluation.subgroups import build_partition, compute_standardized_differences, select_pair_subgroups
from tests.engine.evaluation.test_audit import design_audit, generate_population


def count_by_title(values):
    series = pl.Series(values, dtype=pl.String)
    partition = build_partition(series)
    return Counter(partition.all_titles[index] for index in partition.assign_subgroups(series))


def test_rare_values_are_pooled_and_case_is_ignored():
    values = ["F"] * 8 + ["f "] * 3 + ["M"] * 10 + ["X"] * 9 + [None]
    assert count_by_title(values) == {"F": 11, "M": 10, "Other values": 9, "(empty)": 1}


@pytest.mark.parametrize("template", ["{}", "17/08/{}"])
def test_numbers_and_dates_are_divided_into_quintiles(template):
    counts = count_by_title([template.format(year) for year in range(1901, 2001)] + ["unknown"])
    assert list(counts.values()) == [20, 20, 20, 20, 20, 1]
    assert list(counts)[::4] == ["Up to 1920", "Over 1980"]


@pytest.mark.parametrize(("values", "expected"), [([None] * 3, {"(empty)": 3}), (["a", "b"], {"Other values": 2})])
def test_column_without_a_frequent_value_has_one_subgroup(values, expected):
    assert count_by_title(values) == expected


def test_pair_belongs_to_the_smaller_filled_subgroup():
    record_subgroups = np.array([0, 0, 0, 1, 1, 2])
    assert select_pair_subgroups(record_subgroups, np.array([0, 3, 5]), np.array([3, 0, 0]), 2).tolist() == [1, 1, 0]


def test_standardized_difference_of_a_worked_example():
    # The subgroup is 20% of the linked and 50% of the unlinked records: -0.3 / sqrt((0.16 + 0.25) / 2).
    subgroups, is_linked = np.array([0, 1, 1, 1, 1, 0, 1]), np.arange(7) < 5
    assert compute_standardized_differences(subgroups, is_linked, 3) == pytest.approx([-0.6626, 0.6626, 0], abs=1e-4)


def test_standardized_difference_at_the_extremes():
    assert compute_standardized_differences(np.array([0, 1]), np.array([True, False]), 2) == [inf, -inf]
    assert compute_standardized_differences(np.array([0, 1]), np.array([True, True]), 2) is None


@pytest.fixture(scope="module")
def population():
    """Subgroup 1 has a tenth of the pairs, and three times its share of the model's errors."""
    frame = generate_population(2000, 20_000)
    is_error = (frame["guess"] != frame["answer"]).to_numpy()
    is_minority = np.random.default_rng(0).random(len(frame)) < np.where(is_error, 0.3, 0.1)
    return frame.with_columns(subgroup=pl.Series(is_minority, dtype=pl.Int16))


def test_stratified_audit_samples_subgroups_about_equally(population):
    audit_strata, frame, sample_sizes = design_audit(population, 400)
    assert np.bincount(frame["stratum"]).tolist() == [stratum.size for stratum in audit_strata]
    assert 160 < sum(size for stratum, size in zip(audit_strata, sample_sizes, strict=True) if stratum.subgroup) < 280


@pytest.mark.parametrize("is_stratified", [True, False])
def test_subgroup_intervals_cover_the_truth(population, is_stratified):
    audit_strata, frame, sample_sizes = design_audit(population if is_stratified else population.drop("subgroup"), 600)
    frame, rng = frame.with_columns(population["subgroup"]), np.random.default_rng(0)
    minority = frame.filter(subgroup=1)
    truth, counts = (
        ConfusionMatrix.from_predictions(minority["guess"], minority["answer"]),
        substrata.count_substrata(minority),
    )
    audits = []
    for _ in range(20):
        sample = strata.draw_stratified_sample(frame, sample_sizes, rng).filter(subgroup=1)
        audits.append(estimates.estimate_domain_accuracy(audit_strata, substrata.add_sample_counts(counts, sample)))
    for metric in "precision", "recall":
        intervals, expected = [getattr(audit.model_only.intervals, metric) for audit in audits], getattr(truth, metric)
        assert sum(interval.low <= expected <= interval.high for interval in intervals) >= 18
        assert np.mean([interval.value for interval in intervals]) == pytest.approx(expected, abs=0.04)
