import pytest
from scipy.stats import binomtest

from linkage.engine.evaluation.confusion import ConfusionMatrix, MetricIntervals, compute_wilson_interval


def test_metrics_for_two_true_positives_of_six_predicted_and_four_true():
    counts = ConfusionMatrix.from_predictions([1] * 6 + [0] * 3, [1, 1, 0, 0, 0, 0, 1, 1, 0])
    assert counts == ConfusionMatrix(tp=2, fp=4, fn=2, tn=1)
    assert (counts.precision, counts.recall, counts.f1) == (1 / 3, 0.5, 0.4)
    assert counts.intervals().f1.value == pytest.approx(0.4)


def test_a_zero_denominator_is_undefined():
    counts = ConfusionMatrix.from_predictions([], [])
    assert (counts.precision, counts.recall, counts.f1) == (None, None, None)
    assert counts.intervals() == MetricIntervals(None, None, None)


@pytest.mark.parametrize(("successes", "trials"), [(0, 7), (7, 7), (3, 10), (950, 1000)])
def test_the_interval_agrees_with_scipy(successes, trials):
    actual, expected = (
        compute_wilson_interval(successes, trials),
        binomtest(successes, trials).proportion_ci(method="wilson"),
    )
    assert (actual.low, actual.high) == pytest.approx(tuple(expected))
