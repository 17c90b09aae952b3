"""The built-in parameters: letter costs, and per entity type a small network from features to log odds."""

import json
from dataclasses import dataclass
from functools import cache
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from linkage.engine.arrays import FloatArray
from linkage.engine.names.config import EntityType
from linkage.engine.names.date_comparison import EVEN_ODDS_LOSS
from linkage.engine.names.letters import LetterCosts

TABLES_DIRECTORY = Path(__file__).parent / "resources"
PAIRS_PER_PRODUCT = 64

# These weights are not fitted: addresses and dates follow rules, and there are no public date pairs.
_RULE_BASED_NETWORKS: dict[str, Any] = {
    EntityType.ADDRESS: {
        "offset": -3.5,
        "coefficients": {
            "covered_max": 6.5,
            "covered_min": 1.5,
            "weakest_word_max": 3,
            "in_order": 0.3,
            "no_extra_number": 3.2,
            "same_house_number": 5,
            "same_state": 5,
            "same_number": 5,
            "same_unit": 2.5,
            "same_postcode": 1,
            "same_direction": 4.5,
            "same_kind_of_street": 4,
        },
    },
    EntityType.DATE: {
        "offset": EVEN_ODDS_LOSS,
        "coefficients": {"near": 1, "in_order": 1, "complete": 1, "few_typos": 1},
    },
}


@dataclass(frozen=True)
class Network:
    """A weighted sum of features, plus one layer of tanh units over them."""

    offset: float
    coefficients: dict[str, float]
    inputs: dict[str, list[float]] | None = None
    """Each feature's weight in each unit."""
    biases: list[float] | None = None
    outputs: list[float] | None = None

    def compute_log_odds(self, features: dict[str, FloatArray]) -> FloatArray:
        total = self.offset + np.sum([value * features[name] for name, value in self.coefficients.items()], axis=0)
        if not self.inputs:
            return total
        # A product of one small, fixed shape starts no BLAS threads, and rounds identically for any number of pairs.
        columns = np.zeros((len(self.inputs), ceil(len(total) / PAIRS_PER_PRODUCT) * PAIRS_PER_PRODUCT))
        columns[:, : len(total)] = [features[name] for name in self.inputs]
        blocks = columns.reshape(len(self.inputs), -1, PAIRS_PER_PRODUCT).transpose(1, 0, 2)
        units = np.array(list(self.inputs.values())).T @ blocks
        units += np.array(self.biases)[:, None]
        return total + (np.array(self.outputs) @ np.tanh(units, out=units)).ravel()[: len(total)]


@dataclass(frozen=True)
class NameModel:
    costs: LetterCosts
    networks: dict[EntityType, Network]

    @classmethod
    def from_parameters(cls, letters: dict[str, Any], networks: dict[str, Any]) -> NameModel:
        all_networks = {
            EntityType(entity_type): Network(**parameters)
            for entity_type, parameters in {**_RULE_BASED_NETWORKS, **networks}.items()
        }
        return cls(LetterCosts.from_adjustments(letters), all_networks)


@cache
def load_built_in_model() -> NameModel:
    return NameModel.from_parameters(
        *(json.loads((TABLES_DIRECTORY / name).read_bytes()) for name in ("letters.json", "networks.json"))
    )
