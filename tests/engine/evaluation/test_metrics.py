import pytest

from linkage.engine.evaluation.metrics import METRIC_TITLES, LinkageMetrics

U, P, M = 0, 1, 2


def test_each_metric_follows_its_formula():
    decision = [M, M, M, P, U, M, P, P, U, U]
    metrics = LinkageMetrics.from_decisions(
        decision, [True] * 5 + [False] * 5, true_pair_count=8, pair_count=100
    ).to_dict()
    assert list(metrics) == list(METRIC_TITLES)
    assert metrics == pytest.approx(
        {
            "reduction_ratio": 0.9,
            "pairs_completeness": 5 / 8,
            "accuracy": 5 / 10,
            "completeness": 3 / 8,
            "completeness_with_review": 4 / 8,
            "review_share": 3 / 10,
            "precision": 3 / 4,
            "recall": 3 / 8,
            "f1": 6 / 12,
        }
    )


def test_metrics_for_two_true_positives_of_six_predicted_and_four_true():
    metrics = LinkageMetrics.from_decisions(
        [M] * 6, [True] * 2 + [False] * 4, true_pair_count=4, pair_count=45
    ).to_dict()
    assert (metrics["precision"], metrics["recall"]) == (1 / 3, 0.5)


def test_a_query_that_returns_its_answer_and_two_others():
    metrics = LinkageMetrics.from_decisions([M] * 3, [True, False, False], true_pair_count=1, pair_count=10).to_dict()
    assert (metrics["precision"], metrics["recall"]) == (1 / 3, 1)


def test_a_match_that_searching_lost_is_a_false_negative():
    counts = LinkageMetrics.from_decisions([M] * 2, [False] * 2, true_pair_count=1, pair_count=10).confusion
    assert (counts.fn, counts.matches, counts.pairs) == (1, 1, 10)


def test_a_zero_denominator_is_undefined():
    assert set(LinkageMetrics.from_decisions([], [], true_pair_count=0, pair_count=0).to_dict().values()) == {None}
