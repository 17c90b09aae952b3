import numpy as np
import pytest
from sklearn.metrics import precision_recall_curve

from linkage.engine.evaluation.confusion import ConfusionMatrix
from linkage.engine.evaluation.curve import ThresholdCurve


@pytest.mark.parametrize("seed", range(3))
def test_the_best_thresholds_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    scores = rng.random(300).round(2)
    actual, weights = rng.random(300) < scores, rng.integers(1, 9, 300)
    precision, recall, _ = precision_recall_curve(actual, scores, sample_weight=weights)
    curve = ThresholdCurve.from_scores(scores, actual, weights)
    assert curve.find_best_f1().counts.f1 == pytest.approx(
        np.max(2 * precision * recall / (precision + recall + 1e-300))
    )
    assert curve.find_point_for_precision(0.8).counts.recall == pytest.approx(recall[precision >= 0.8].max())
    assert curve.find_point_for_recall(0.9).counts.precision == pytest.approx(precision[recall >= 0.9].max())


def test_the_threshold_is_a_short_number_between_the_classes():
    assert ThresholdCurve.from_scores([0.91234, 0.7, 0.3011], [1, 1, 0]).find_best_f1().threshold == 0.5


def test_matches_without_a_score_are_missed_at_every_threshold():
    curve = ThresholdCurve.from_scores([0.9, 0.5, 0.5], [1, 1, 0], unscored_match_count=2)
    assert curve.get_counts(0.5) == ConfusionMatrix(tp=2, fp=1, fn=2, tn=0)
    assert curve.get_counts(1) == ConfusionMatrix(tp=0, fp=0, fn=4, tn=1)
    assert curve.find_point_for_recall(0.6) is None


@pytest.mark.parametrize("scores", [[], [0.2, 0.8]])
def test_without_a_true_match_there_is_no_best_threshold(scores):
    curve = ThresholdCurve.from_scores(scores, [False] * len(scores))
    assert (curve.find_best_f1(), curve.find_point_for_precision(0.5), curve.find_point_for_recall(0.5)) == (
        None,
        None,
        None,
    )
