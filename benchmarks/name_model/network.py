"""Fits the network that maps features to log odds. It is monotonic in every agreement feature."""

from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize

from linkage.engine.arrays import BoolArray, FloatArray, sigmoid
from linkage.engine.names.features import CONTEXT_FEATURES

HIDDEN_UNIT_COUNT, ENSEMBLE_SIZE, MAX_ITERATIONS = 10, 3, 300
PENALTY = 2
# Lower bounds in log odds, for features that are too rare in the gold files to be learned.
MIN_COEFFICIENTS = {
    "PERSON": {
        "covered_min": 1,
        "same_number": 7,
        "same_form_of_address": 7,
        "same_initial": 2.5,
        "same_gender": 2,
        "not_other_names": 1.5,
        "given_name_in_full": 0.5,
        "exact_word": 1,
    },
    "ORGANIZATION": {"covered_min": 1, "same_number": 7, "same_qualifier": 2.5, "same_place": 1, "not_other_names": 2},
    "LOCATION": {
        "covered_min": 1,
        "same_number": 4,
        "same_qualifier": 3.5,
        "no_extra_qualifier": 1,
        "not_other_names": 4,
    },
}


def fit_network(
    entity_type: str, features: dict[str, FloatArray], match: BoolArray, weight: FloatArray
) -> dict[str, Any]:
    """Fit an ensemble of small networks, and return its average as one network."""
    min_coefficients = MIN_COEFFICIENTS[entity_type]
    names = [name for name, values in features.items() if values.std() > 0 or name in min_coefficients]
    table = np.column_stack([features[name] for name in names])
    mean, scale = table.mean(axis=0), np.maximum(table.std(axis=0), 0.2)
    input_bounds = np.array([-np.inf if name in CONTEXT_FEATURES else 0 for name in names])
    direct_bounds = input_bounds + np.array([min_coefficients.get(name, 0) for name in names]) * scale
    fits = [
        _fit_single_network((table - mean) / scale, match, weight, input_bounds, direct_bounds, seed)
        for seed in range(ENSEMBLE_SIZE)
    ]
    offsets, directs, inputs, biases, outputs = zip(*fits, strict=True)
    direct, weights = np.mean(directs, axis=0) / scale, np.hstack(inputs) / scale[:, None]
    return {
        "offset": round(float(np.mean(offsets) - mean @ direct), 3),
        "coefficients": dict(zip(names, direct.round(3).tolist(), strict=True)),
        "inputs": dict(zip(names, weights.round(3).tolist(), strict=True)),
        "biases": (np.concatenate(biases) - mean @ weights).round(3).tolist(),
        "outputs": (np.concatenate(outputs) / ENSEMBLE_SIZE).round(3).tolist(),
    }


def _fit_single_network(
    table: FloatArray,
    match: BoolArray,
    weight: FloatArray,
    input_bounds: FloatArray,
    direct_bounds: FloatArray,
    seed: int,
) -> list[FloatArray]:
    width, random = table.shape[1], np.random.default_rng(seed)
    sizes = [1, width, width * HIDDEN_UNIT_COUNT, HIDDEN_UNIT_COUNT, HIDDEN_UNIT_COUNT]
    lower_bounds = np.concatenate(
        [
            [-np.inf],
            direct_bounds,
            np.repeat(input_bounds, HIDDEN_UNIT_COUNT),
            [-np.inf] * HIDDEN_UNIT_COUNT,
            [0] * HIDDEN_UNIT_COUNT,
        ]
    )
    penalty = PENALTY * np.repeat([0, 1, 1, 0.1, 0.3], sizes)
    start = [
        np.zeros(1 + width),
        random.normal(0, 0.15, sizes[2]),
        random.normal(0, 1, HIDDEN_UNIT_COUNT),
        np.full(HIDDEN_UNIT_COUNT, 0.5),
    ]

    def split_parameters(values: FloatArray) -> list[FloatArray]:
        offset, direct, inputs, biases, outputs = np.split(values, np.cumsum(sizes)[:-1])
        return [offset, direct, inputs.reshape(width, HIDDEN_UNIT_COUNT), biases, outputs]

    def compute_loss(values: FloatArray) -> tuple[float, FloatArray]:
        offset, direct, inputs, biases, outputs = split_parameters(values)
        units = np.tanh(table @ inputs + biases)
        log_odds = offset + table @ direct + units @ outputs
        error = weight * (sigmoid(log_odds) - match)
        unit_error = error[:, None] * outputs * (1 - units**2)
        gradients = [
            [error.sum()],
            error @ table,
            (table.T @ unit_error).ravel(),
            unit_error.sum(axis=0),
            error @ units,
        ]
        total = weight @ np.logaddexp(0, np.where(match, -log_odds, log_odds)) + penalty @ values**2
        return total, np.concatenate(gradients) + 2 * penalty * values

    initial_values = np.maximum(np.concatenate(start), lower_bounds)
    return split_parameters(
        minimize(
            compute_loss,
            initial_values,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(lower_bounds),
            options={"maxiter": MAX_ITERATIONS},
        ).x
    )
