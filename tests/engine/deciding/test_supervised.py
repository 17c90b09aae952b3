import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier

from linkage.engine import registry
from linkage.engine.data.pairs import Labels
from linkage.engine.deciding.model import TrainingData
from linkage.engine.deciding.supervised import DecisionTree, NearestNeighbours, SupervisedModel, TreeEnsemble, logistic
from linkage.engine.deciding.supervised.base import add_missing_indicators
from linkage.engine.errors import InputError
from linkage.engine.evaluation.confusion import ConfusionMatrix
from tests.engine.stage_inputs import build_training_data, prepare_generated_people

POINTS = np.random.default_rng(0).random((300, 2))
IS_MATCH = POINTS[:, 0] < 0.3


@pytest.mark.parametrize("classifier", registry.get_registered_methods(SupervisedModel).values())
def test_a_rule_is_learnt_from_labels_alone(classifier):
    training = build_training_data(POINTS, IS_MATCH[:200])
    fitted = classifier(obvious_pairs=False).fit(training)
    assert ((fitted.predict(training.comparisons.candidates) > 0.5) == IS_MATCH)[200:].mean() >= 0.95
    assert not fitted.warnings


def test_pseudo_labels_compensate_for_labels_on_uncertain_pairs_only():
    _, ground_truth, config, comparisons = prepare_generated_people(1)
    candidates = comparisons.candidates
    probability = config.model.fit(TrainingData(comparisons, Labels())).predict(candidates)
    is_match, order = ground_truth.find_indices(candidates.pairs) >= 0, np.argsort(np.abs(probability - 0.5))
    indices = np.append(order[is_match[order]][:3], order[~is_match[order]][:3])
    fitted = DecisionTree().fit(TrainingData(comparisons, Labels(candidates.pairs[indices], is_match[indices])))
    assert ConfusionMatrix.from_predictions(fitted.predict(candidates) > 0.5, is_match).f1 > 0.9


def test_few_labels_warn():
    fitted = DecisionTree(obvious_pairs=False).fit(build_training_data(POINTS[:6], [True, False] * 3))
    assert "only 6 labels" in fitted.warnings[-1]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([], "needs at least 5 and has 0. Review some pairs"),
        ([True] * 9, "All 9 labels are matches.* Label some non-matches"),
        ([False] * 9, "All 9 labels are non-matches.* Label some matches"),
    ],
)
def test_insufficient_labels_are_rejected_with_remedy(labels, message):
    with pytest.raises(InputError, match=message):
        DecisionTree().fit(build_training_data(POINTS, labels))


def test_tree_diagnostic_shows_fitted_split():
    training = build_training_data(POINTS, IS_MATCH)
    (root,) = DecisionTree(obvious_pairs=False).fit(training).drawings(training.comparisons.candidates.fields)
    assert root.question == "Is field 0 at least 69.7% alike?"
    assert (root.yes.example_weight, root.no.example_weight) == (IS_MATCH.sum(), (~IS_MATCH).sum())
    assert root.yes.probability > 0.99 and root.no.probability < 0.01


def test_tree_diagnostic_prunes_split_with_one_decision():
    training = build_training_data([[0, 0]] * 200 + [[0, 1]] * 40 + [[1, 1]] * 60, [True] * 237 + [False] * 63)
    fitted = DecisionTree(obvious_pairs=False).fit(training)
    (root,) = fitted.drawings(training.comparisons.candidates.fields)
    assert len(fitted.nodes.children_left) == 5
    assert (root.yes.question, root.yes.example_weight, root.no.question) == ("", 240, "")


def test_tree_without_split_warns():
    fitted = DecisionTree(obvious_pairs=False).fit(build_training_data([[0.5]] * 60, [True, False] * 30))
    assert "found no question" in fitted.warnings[0]


def test_unconverged_regression_warns(monkeypatch):
    monkeypatch.setattr(logistic, "MAX_ITERATIONS", 1)
    with pytest.warns(UserWarning, match="converge"):
        fitted = logistic.LogisticRegression(obvious_pairs=False).fit(build_training_data(POINTS, IS_MATCH))
    assert "did not converge" in fitted.warnings[0]


def test_pair_equidistant_from_both_classes_has_probability_one_half():
    training = build_training_data([[0.1]] * 3 + [[0.5]] * 3 + [[0.3]], [True] * 3 + [False] * 3)
    assert NearestNeighbours(obvious_pairs=False).fit(training).predict(training.comparisons.candidates)[-1] == 0.5


def test_the_stored_ensemble_predicts_as_scikit_learn_does(monkeypatch):
    trained, fit = [], GradientBoostingClassifier.fit
    monkeypatch.setattr(
        GradientBoostingClassifier, "fit", lambda *arguments: trained.append(fit(*arguments)) or trained[0]
    )
    training = build_training_data(POINTS, POINTS.sum(axis=1)[:200] < 0.8)
    candidates = training.comparisons.candidates
    stored = TreeEnsemble(obvious_pairs=False).fit(training).predict(candidates)
    assert stored == pytest.approx(
        trained[0].predict_proba(add_missing_indicators(candidates.scale_distances()).T)[:, 1]
    )
