"""Fitted models are stored as JSON. These are the keys that existing runs hold, whatever the Python names are."""

import pytest

from linkage.engine.deciding.model import Fitted
from linkage.engine.registry import parse_method

NODES = {
    "feature": [0, -2, -2],
    "threshold": [0.3, -2, -2],
    "low": [1, -1, -1],
    "high": [2, -1, -1],
    "log_odds": [0, 2, -2],
}
TREE = {"method": "decision_tree", "warnings": [], "nodes": NODES, "examples": [8, 4, 4]}
CLUSTERS = {"method": "k_means", "warnings": [], "centres": [[0.9], [0.5], [0.1]], "weights": [1]}
STORED_MODELS = [
    TREE,
    CLUSTERS,
    {"method": "hybrid", "warnings": [], "clustering": CLUSTERS, "classifier": TREE},
    {"method": "tree_ensemble", "warnings": [], "start": -1, "trees": [NODES], "importances": [1]},
    {"method": "nearest_neighbours", "warnings": [], "k": 1, "points": [[0]], "matches": [1], "totals": [2]},
    {"method": "logistic_regression", "warnings": [], "intercept": 2, "coefficients": [-5, 0]},
    {
        "method": "fellegi_sunter",
        "warnings": [],
        "p": 0.1,
        "m": [[0.9, 0.1]],
        "u": [[0.1, 0.9]],
        "records": [50],
        "skip_dependent": True,
        "converged": True,
        "rounds": 4,
    },
]


@pytest.mark.parametrize("stored", STORED_MODELS, ids=lambda stored: stored["method"])
def test_stored_model_round_trips_unchanged(stored):
    assert parse_method(Fitted, stored).model_dump(mode="json") == stored
