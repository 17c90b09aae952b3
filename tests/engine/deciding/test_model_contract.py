import json
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from linkage.engine import registry
from linkage.engine.arrays import sigmoid
from linkage.engine.config import Config
from linkage.engine.data.decisions import Decision
from linkage.engine.data.pairs import Labels
from linkage.engine.deciding.cut import Cut
from linkage.engine.deciding.model import Fitted, Model
from linkage.engine.errors import InputError
from linkage.engine.evaluation.confusion import ConfusionMatrix
from linkage.engine.io.yaml_settings import dump_yaml, load_yaml
from linkage.engine.pipeline import score_and_cluster
from linkage.engine.progress import StageTracker
from tests.engine.stage_inputs import build_training_data, prepare_generated_people

MODELS = registry.get_registered_methods(Model)


def link_with_labels(source_count, **settings):
    _, ground_truth, config, comparisons = prepare_generated_people(source_count)
    pairs = comparisons.candidates.pairs
    is_match = ground_truth.find_indices(pairs) >= 0
    rows = np.sort(np.append(np.flatnonzero(is_match)[:15], np.flatnonzero(~is_match)[::4][:45]))
    config = load_yaml(dump_yaml(Config(**dict(config) | settings)), Config, "config.yaml")
    return score_and_cluster(comparisons, config, Labels(pairs[rows], is_match[rows]), StageTracker()), is_match


@pytest.fixture(scope="module", params=list(product(MODELS, [1, 2])), ids=lambda param: "{}-{}".format(*param))
def case(request):
    """One model's run on one or two sources, and the model restored from JSON."""
    name, source_count = request.param
    run, is_match = link_with_labels(source_count, model=name)
    stored = json.dumps(run.fitted_model.model_dump(mode="json"), allow_nan=False)
    return SimpleNamespace(
        name=name,
        source_count=source_count,
        run=run,
        is_match=is_match,
        restored=registry.parse_method(Fitted, json.loads(stored)),
        candidates=prepare_generated_people(source_count).comparisons.candidates,
    )


def test_model_finds_matches(case):
    assert ConfusionMatrix.from_predictions(case.run.scored_pairs.decision == Decision.MATCHED, case.is_match).f1 > 0.8


def test_model_is_deterministic(case):
    repeated_run, _ = link_with_labels(case.source_count, model=case.name)
    np.testing.assert_array_equal(repeated_run.scored_pairs.match_probability, case.run.scored_pairs.match_probability)


def test_restored_model_predicts_identically(case):
    np.testing.assert_array_equal(
        case.restored.predict(case.candidates), case.run.fitted_model.predict(case.candidates)
    )


def test_predictions_are_probabilities(case):
    probability = case.restored.predict(case.candidates)
    assert 0 <= probability.min() < probability.max() <= 1


def test_no_pairs_give_no_predictions(case):
    assert len(case.restored.predict(case.candidates[:0])) == 0


def test_contributions_sum_to_log_odds(case):
    probability = case.restored.predict(case.candidates)
    for row in (probability.argmin(), np.abs(probability - 0.5).argmin(), probability.argmax()):
        contributions = case.restored.explain(case.candidates[row : row + 1])
        assert sigmoid(sum(contribution.weight for contribution in contributions)) == pytest.approx(
            probability[row], abs=1e-4
        )


def test_explanation_covers_every_field(case):
    probability = case.restored.predict(case.candidates)
    for row in (probability.argmin(), np.abs(probability - 0.5).argmin(), probability.argmax()):
        contributions = case.restored.explain(case.candidates[row : row + 1])
        assert {field.name for field in case.candidates.fields} <= {
            contribution.title for contribution in contributions
        }


def test_model_has_diagnostics(case):
    assert case.restored.drawings(case.candidates.fields)


def test_pair_with_all_values_missing_is_no_match(case):
    all_missing = replace(case.candidates[:1], distances=np.full_like(case.candidates.distances[:, :1], np.nan))
    assert case.restored.predict(all_missing)[0] < 0.05


DEGENERATE_DISTANCES = {"no pairs": np.empty((0, 2)), "one pair": [[0, 0]], "identical pairs": [[1, np.nan]] * 9}
SUPERVISED_MODELS = ["decision_tree", "logistic_regression", "nearest_neighbours", "tree_ensemble"]


def create_degenerate_training(input_name):
    distances = DEGENERATE_DISTANCES[input_name]
    return build_training_data(distances, [True, False] * (len(distances) // 2))


@pytest.mark.parametrize(
    ("name", "input_name"),
    [*product(["automatic", "fellegi_sunter"], DEGENERATE_DISTANCES), *product(SUPERVISED_MODELS, ["identical pairs"])],
)
def test_degenerate_input_gives_finite_probabilities(name, input_name):
    training = create_degenerate_training(input_name)
    probability = MODELS[name]().fit(training).predict(training.comparisons.candidates)
    assert np.isfinite(probability).tolist() == [True] * len(DEGENERATE_DISTANCES[input_name])


@pytest.mark.parametrize("name", SUPERVISED_MODELS)
@pytest.mark.parametrize("input_name", ["no pairs", "one pair"])
def test_supervised_model_rejects_input_without_labels(name, input_name):
    with pytest.raises(InputError, match=r"needs at least 5 and has 0\..* choose a model"):
        MODELS[name]().fit(create_degenerate_training(input_name))


@pytest.mark.parametrize("name", ["k_means", "hybrid"])
@pytest.mark.parametrize("input_name", DEGENERATE_DISTANCES)
def test_clustering_model_rejects_degenerate_input(name, input_name):
    with pytest.raises(InputError, match=r"at least three different kinds of candidate.* choose the automatic"):
        MODELS[name]().fit(create_degenerate_training(input_name))


@pytest.mark.parametrize("model", ["automatic", "fellegi_sunter"])
@pytest.mark.parametrize("cut", registry.get_registered_methods(Cut))
def test_every_cut_finds_the_matches_of_a_probabilistic_model(cut, model):
    run, is_match = link_with_labels(1, model=model, cut=cut)
    assert 0 <= run.thresholds.lower <= run.thresholds.upper <= 1
    assert ConfusionMatrix.from_predictions(run.scored_pairs.decision == Decision.MATCHED, is_match).f1 > 0.8
