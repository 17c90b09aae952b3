import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from linkage.engine.data.decisions import DEFAULT_THRESHOLDS
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.deciding.automatic.review_band import estimate_thresholds
from linkage.engine.deciding.cost_cut import CostCut
from linkage.engine.deciding.cut import ProbabilityCut
from linkage.engine.deciding.error_cut import ErrorCut

UNMATCHED, POSSIBLE, MATCHED = 0, 1, 2
# Two fields with m = 0.9, 0.8 and u = 0.1, 0.2, from agreement in neither up to both, among 100 + 1,000 pairs.
MATCH_COUNTS, NON_MATCH_COUNTS = np.array([2, 8, 18, 72]), np.array([720, 180, 80, 20])
COUNTS = MATCH_COUNTS + NON_MATCH_COUNTS


@pytest.mark.parametrize(
    ("missed", "false", "decisions"),
    [
        (0.02, 0.02, [UNMATCHED, POSSIBLE, POSSIBLE, MATCHED]),
        (0.10, 0.02, [UNMATCHED, UNMATCHED, POSSIBLE, MATCHED]),
        (0.099, 0.10, [UNMATCHED, POSSIBLE, MATCHED, MATCHED]),
        (0.01, 0.01, [POSSIBLE, POSSIBLE, POSSIBLE, POSSIBLE]),
        (0.10, 0.10, [UNMATCHED, UNMATCHED, MATCHED, MATCHED]),
        (0.30, 0.30, [UNMATCHED, UNMATCHED, UNMATCHED, MATCHED]),
    ],
)
def test_the_error_cut_sums_each_distinct_pattern_once_from_either_end(missed, false, decisions):
    scores = MATCH_COUNTS / COUNTS
    thresholds = ErrorCut(missed_matches=missed, false_matches=false).thresholds(None, np.repeat(scores, COUNTS), None)
    assert thresholds.decide(scores).tolist() == decisions


@pytest.mark.parametrize("scores", [[], [0.0], [1.0], [0.0, 1.0]])
def test_error_cut_decides_probabilities_zero_and_one(scores):
    assert ErrorCut().thresholds(None, np.array(scores), None).decide(np.array([0.0, 1.0])).tolist() == [
        UNMATCHED,
        MATCHED,
    ]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(*[st.integers(0, 3)] * 2, *[st.integers(0, 12)] * 2, *[st.integers(1, 30)] * 2)
def test_cost_cut_minimizes_expected_cost(right_m, right_u, review_m, review_u, wrong_m, wrong_u):
    match_costs = right_m + np.array([wrong_m, review_m, 0])
    non_match_costs = right_u + np.array([0, review_u, wrong_u])
    names = ["missed_match", "reviewed_match", "right_match", "right_non_match", "reviewed_non_match", "false_match"]
    cut = CostCut(**dict(zip(names, [*match_costs.tolist(), *non_match_costs.tolist()], strict=True)))
    probability = np.linspace(0, 1, 201)
    expected = np.outer(probability, match_costs) + np.outer(1 - probability, non_match_costs)
    decisions = cut.thresholds(None, probability, None).decide(probability)
    assert expected[np.arange(len(probability)), decisions] == pytest.approx(expected.min(axis=1))


@pytest.mark.parametrize(
    ("cut", "options", "message"),
    [
        (CostCut, {"false_match": 0}, "false_match (0) must cost more than right_non_match (0)"),
        (CostCut, {"right_match": 7}, "missed_match (5) must cost more than right_match (7)"),
        (CostCut, {"right_match": 2}, "reviewed_match (1) must not cost less than right_match (2)"),
        (ProbabilityCut, {"lower": 0.95}, "lower (0.95) must not be above upper (0.9)"),
    ],
)
def test_inconsistent_settings_are_rejected_with_their_values(cut, options, message):
    with pytest.raises(ValidationError, match=re.escape(message)):
        cut(**options)


def create_pair_space(record_count):
    return PairSpace.from_record_counts([record_count // 2] * 2, "one-to-many")


def count_possible_pairs(thresholds, probability):
    return np.count_nonzero(thresholds.decide(probability) == POSSIBLE)


@pytest.mark.parametrize("probability", [[], [0.0] * 900 + [0.02] * 20 + [0.5] * 5 + [1.0] * 100])
def test_clear_scores_keep_the_default_thresholds(probability):
    assert estimate_thresholds(np.array(probability), 1, create_pair_space(1000)) == DEFAULT_THRESHOLDS


def test_the_band_widens_until_few_expected_matches_are_below_it():
    probability = np.append(np.linspace(0.004, 0.1, 300), np.ones(100))
    thresholds = estimate_thresholds(probability, 1, create_pair_space(1000))
    assert probability[probability <= thresholds.lower].sum() == pytest.approx(0.01 * probability.sum() + 1, abs=0.2)
    assert thresholds.upper == DEFAULT_THRESHOLDS.upper


def test_widening_adds_a_bounded_number_of_pairs_to_a_large_table():
    probability = np.linspace(0.004, 0.1, 10_000)
    thresholds = estimate_thresholds(probability, 10, create_pair_space(1_000_000))
    assert 10 * count_possible_pairs(thresholds, probability) == pytest.approx(2000, rel=0.3)


@pytest.mark.parametrize("sampling_weight", [1, 4])
def test_a_large_band_narrows_to_one_pair_per_two_records(sampling_weight):
    probability = np.linspace(0, 1, 20_000)
    thresholds = estimate_thresholds(probability, sampling_weight, create_pair_space(8000))
    assert sampling_weight * count_possible_pairs(thresholds, probability) == pytest.approx(4000, rel=0.05)
    assert thresholds.lower < 0.78 < thresholds.upper
