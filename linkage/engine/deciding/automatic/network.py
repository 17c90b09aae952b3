"""Inference with the pretrained networks. `benchmarks/pair_model` trains them.

Inference is in fixed point, on floats that hold integers. Every product and sum is then exact, whereas BLAS would round
a pair's result differently at each position in a batch. So a score does not depend on how the pairs are partitioned.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController

from linkage.engine.arrays import BoolArray, FloatArray
from linkage.engine.deciding.automatic.set_features import FeatureRows, SetFeatures

PARAMETER_PATH = Path(__file__).with_name("parameters.npz")
# The 24 bits of a float32 then hold any sum of up to 128 exactly.
ACTIVATION_SCALE, WEIGHT_SCALE = 2**8, 2**9

type Layer = FloatArray
"""A weight matrix, with the biases as its last row."""


@dataclass(frozen=True)
class SetNetwork:
    """Encodes each element, sums the encodings and classifies the sum (Deep Sets: Zaheer et al., 2017)."""

    encoder: Sequence[Layer]
    classifier: Sequence[Layer]


type Ensembles = dict[str, list[SetNetwork]]
"""The networks of each stage: `initial`, `pair` and `context`."""


@cache
def _get_threadpool_controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Run matrix products on one thread. They are small, and BLAS threads on busy cores slow them about tenfold."""
    with _get_threadpool_controller().limit(limits=1, user_api="blas"):
        yield


def apply_ensemble(stage: str, features: SetFeatures) -> FloatArray:
    """Return the mean log odds of the networks of `stage`."""
    elements = list(map(_convert_to_fixed_point, features.element_rows, features.is_present, strict=True))
    shared = _convert_to_fixed_point(features.shared_rows, np.ones(features.is_present.shape[1], bool))
    networks = _load_fixed_point_networks(PARAMETER_PATH, stage)
    return np.mean([_compute_log_odds(network, elements, shared) for network in networks], axis=0, dtype=np.float64)


def _convert_to_fixed_point(rows: FeatureRows, is_present: BoolArray) -> FeatureRows:
    """Append a last row to `values`, which multiplies the biases. All rows are 0 for an absent element."""
    values = np.empty((len(rows.values) + 1, len(is_present)), np.float32)
    values[-1] = is_present
    np.multiply(rows.values, values[-1] * ACTIVATION_SCALE, out=values[:-1])
    return FeatureRows(np.rint(rows.constants * ACTIVATION_SCALE), rows.varying_indices, np.rint(values, out=values))


def _fold_constants(layer: Layer, rows: FeatureRows) -> Layer:
    """Return the layer for `rows.values` alone, with the constants' effect in its biases."""
    return np.vstack([layer[rows.varying_indices], layer[-1] + rows.constants @ layer[:-1]])


def _apply_layers(layers: Sequence[Layer], activations: FloatArray) -> FloatArray:
    """Apply rectified linear layers to a column per pair. The last row multiplies the biases, and is passed on.

    The result is not rounded.
    """
    zeros = np.zeros(activations.shape[1], np.float32)  # `maximum` is four times as slow with a scalar.
    for index, layer in enumerate(layers):
        if index:
            np.rint(activations, out=activations)
        outputs = np.empty((layer.shape[1] + 1, activations.shape[1]), np.float32)
        np.matmul(layer.T, activations, out=outputs[:-1])
        outputs[-1] = activations[-1]
        activations = np.maximum(outputs, zeros, out=outputs)
    return activations


def _compute_log_odds(network: SetNetwork, elements: Sequence[FeatureRows], shared: FeatureRows) -> FloatArray:
    first_encoder, *later_encoders = network.encoder
    first_layer, *hidden_layers, output_layer = network.classifier
    pooled = np.zeros((pooled_count := network.encoder[-1].shape[1], shared.values.shape[1]), np.float32)
    for rows in elements:
        pooled += _apply_layers([_fold_constants(first_encoder, rows), *later_encoders], rows.values)[:-1]
    pooled = np.rint(np.log1p(pooled / ACTIVATION_SCALE) * ACTIVATION_SCALE)
    first_layer = np.vstack([first_layer[:pooled_count], _fold_constants(first_layer[pooled_count:], shared)])
    hidden = _apply_layers([first_layer, *hidden_layers], np.vstack([pooled, shared.values]))
    return output_layer[:, 0] @ np.rint(hidden) / ACTIVATION_SCALE


@cache
def _load_fixed_point_networks(path: Path, stage: str) -> list[SetNetwork]:
    def convert_layer(layer: Layer) -> Layer:
        return np.rint(np.vstack([layer[:-1], layer[-1] * ACTIVATION_SCALE]) * WEIGHT_SCALE) / WEIGHT_SCALE

    return [
        SetNetwork(list(map(convert_layer, network.encoder)), list(map(convert_layer, network.classifier)))
        for network in load_ensembles(path)[stage]
    ]


@cache
def load_ensembles(path: Path) -> Ensembles:
    """Read arrays named `stage.member.part.layer`, in the order of the layers."""
    layers: dict[tuple[str, str], dict[str, list[Layer]]] = defaultdict(lambda: defaultdict(list))
    with np.load(path) as arrays:
        for name, array in arrays.items():
            stage, member, part, _ = name.split(".")
            layers[stage, member][part].append(array.astype(np.float32))
    ensembles: Ensembles = defaultdict(list)
    for (stage, _), parts in layers.items():
        ensembles[stage].append(SetNetwork(**parts))
    return dict(ensembles)
