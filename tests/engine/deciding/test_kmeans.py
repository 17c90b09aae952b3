import numpy as np
import pytest

from linkage.engine.deciding import kmeans
from linkage.engine.deciding.cut import ProbabilityCut
from linkage.engine.deciding.hybrid import Hybrid
from linkage.engine.deciding.kmeans import KMeans
from linkage.engine.deciding.supervised import DecisionTree
from linkage.engine.errors import InputError
from tests.engine.stage_inputs import build_training_data

UNMATCHED, POSSIBLE, MATCHED = 0, 1, 2
PLAIN_HYBRID = Hybrid(balance=False, classifier=DecisionTree(obvious_pairs=False), sample=300)


def generate_blobs(sizes, centres=(0.45, 0.05, 0.9)):
    noise = np.random.default_rng(0).uniform(-0.05, 0.05, (sum(sizes), 3))
    return np.repeat(centres, sizes)[:, None] + noise


def predict_decisions(model, training):
    probability = model.fit(training).predict(training.comparisons.candidates)
    return ProbabilityCut().thresholds(None, probability, None).decide(probability).tolist()


@pytest.mark.parametrize("model", [KMeans(balance=False), PLAIN_HYBRID], ids=["clustering", "hybrid"])
def test_decisions_follow_cluster_distance_from_origin(model):
    assert (
        predict_decisions(model, build_training_data(generate_blobs([60, 60, 400])))
        == [POSSIBLE] * 60 + [MATCHED] * 60 + [UNMATCHED] * 400
    )


def test_diagnostics_list_matched_centre_first():
    training = build_training_data(generate_blobs([60, 60, 400]))
    diagnostics = KMeans(balance=False).fit(training).drawings(training.comparisons.candidates.fields)
    assert [centre.values["field 0"] for centre in diagnostics] == pytest.approx([0.05, 0.45, 0.9], abs=0.01)
    assert diagnostics[0].title == "Centre of the matched cluster"


@pytest.mark.parametrize("is_match", [True, False])
def test_labels_override_the_clusters_in_the_hybrid_model(is_match):
    training = build_training_data(generate_blobs([60, 60, 400]), [is_match] * 30)
    assert predict_decisions(PLAIN_HYBRID, training)[30:60] == [MATCHED if is_match else UNMATCHED] * 30


def test_fewer_than_three_distinct_vectors_are_rejected():
    with pytest.raises(InputError, match="at least three different kinds of candidate, and there are 2"):
        KMeans().fit(build_training_data([[0, 0], [1, 1]] * 9))


@pytest.mark.parametrize(
    ("points", "max_iterations", "warning"),
    [
        (generate_blobs([50, 50, 50], (0.7, 0.8, 0.9)), 300, "closest cluster differ a lot"),
        (generate_blobs([400, 20, 400]), 300, "middle cluster is far larger"),
        (generate_blobs([60, 60, 400]), 1, "did not converge"),
    ],
)
def test_degenerate_clustering_warns(monkeypatch, points, max_iterations, warning):
    monkeypatch.setattr(kmeans, "MAX_ITERATIONS", max_iterations)
    assert warning in " ".join(KMeans(balance=False).fit(build_training_data(points)).warnings)
