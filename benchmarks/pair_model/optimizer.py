"""Trains a `SetNetwork` by backpropagation and AdamW, in numpy."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from linkage.engine.arrays import BoolArray, FloatArray, IntArray, concatenate_ranges, sigmoid
from linkage.engine.deciding.automatic.network import Layer, SetNetwork
from linkage.engine.deciding.automatic.set_features import SetFeatures

WARMUP_STEP_COUNT, MAX_GRADIENT_NORM = 100, 1.0
# Examples are drawn in proportion to this power of their weight. The remainder weights their loss.
SAMPLING_EXPONENT = 0.6


@dataclass(frozen=True)
class Examples:
    """Labelled pairs. `elements` holds only the elements that are present, pair after pair."""

    elements: FloatArray
    element_counts: IntArray
    shared: FloatArray
    is_match: BoolArray
    weights: FloatArray
    offsets: FloatArray
    """Log odds to which the network's output is added."""

    @classmethod
    def from_features(
        cls, features: SetFeatures, is_match: BoolArray, weights: FloatArray, offsets: FloatArray | float = 0.0
    ) -> Self:
        is_present = features.is_present.T
        return cls(
            features.elements.transpose(1, 0, 2)[is_present].astype(np.float16),
            is_present.sum(axis=1),
            features.shared.astype(np.float16),
            is_match,
            weights,
            np.broadcast_to(offsets, len(weights)),
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Examples]) -> Self:
        return cls(*(np.concatenate([getattr(part, attribute.name) for part in parts]) for attribute in fields(cls)))


@dataclass(frozen=True)
class TrainingSettings:
    encoder_sizes: tuple[int, ...]
    classifier_sizes: tuple[int, ...]
    step_count: int
    weight_decay: float
    batch_size: int = 256
    learning_rate: float = 0.004
    element_noise: FloatArray | float = 0.0
    """The standard deviation of the Gaussian noise added to each feature, as is `shared_noise`."""
    shared_noise: FloatArray | float = 0.0
    seed: int = field(default=0, kw_only=True)


def train_network(examples: Examples, settings: TrainingSettings, base: SetNetwork | None = None) -> SetNetwork:
    """Train a new network, or fine-tune a copy of `base`."""
    rng = np.random.default_rng(settings.seed)
    network, parameters = _initialize_network(examples, settings, rng)
    if base:
        parameters[:] = np.concatenate([layer.ravel() for layer in (*base.encoder, *base.classifier)])
    draw_probability = examples.weights**SAMPLING_EXPONENT / (examples.weights**SAMPLING_EXPONENT).sum()
    loss_weights = examples.weights / examples.weights.sum() / draw_probability.clip(1e-300) / settings.batch_size
    draws = np.repeat(
        np.arange(len(draw_probability)), rng.multinomial(settings.step_count * settings.batch_size, draw_probability)
    )
    starts = np.cumsum(examples.element_counts) - examples.element_counts
    # Slices of one table of noise are much cheaper than new random numbers for each batch.
    noise_shape = (2 * settings.batch_size * int(examples.element_counts.max()), examples.elements.shape[1])
    element_noise = (rng.standard_normal(noise_shape) * settings.element_noise).astype(np.float32)
    mean, variance = np.zeros_like(parameters), np.zeros_like(parameters)
    for step, indices in enumerate(rng.permutation(draws).reshape(settings.step_count, -1), 1):
        counts = examples.element_counts[indices]
        elements = examples.elements[concatenate_ranges(starts[indices], counts)].astype(np.float32)
        elements += element_noise[rng.integers(len(element_noise) // 2) :][: len(elements)]
        shared = examples.shared[indices].astype(np.float32)
        shared += rng.standard_normal(shared.shape, np.float32) * settings.shared_noise
        batch = Examples(
            elements, counts, shared, examples.is_match[indices], loss_weights[indices], examples.offsets[indices]
        )
        gradient = compute_gradient(network, batch)
        gradient /= max(1, np.linalg.norm(gradient) / MAX_GRADIENT_NORM)
        mean += 0.1 * (gradient - mean)
        variance += 0.005 * (gradient**2 - variance)
        rate = settings.learning_rate * min(1, step / WARMUP_STEP_COUNT) * (1 - step / settings.step_count)
        parameters -= rate * (
            mean / (np.sqrt(variance / (1 - 0.995**step)) + 1e-7) + settings.weight_decay * parameters
        )
        if step % 200 == 0:  # Subnormal numbers would slow every operation.
            for values in (parameters, mean, variance):
                values[np.abs(values) < 1e-20] = 0
    return network


def apply_layers(layers: Sequence[Layer], inputs: FloatArray) -> list[FloatArray]:
    """Return the inputs, followed by the activations of each rectified linear layer."""
    activations = [inputs]
    for layer in layers:
        outputs = activations[-1] @ layer[:-1]
        outputs += layer[-1]
        activations.append(np.maximum(outputs, 0, out=outputs))
    return activations


def compute_gradient(network: SetNetwork, batch: Examples) -> FloatArray:
    """Return the gradient of the weighted log loss, flattened in the order of the layers."""
    encodings = apply_layers(network.encoder, batch.elements)
    element_count, row_starts = len(batch.elements), np.append(0, np.cumsum(batch.element_counts))
    pooling = (np.ones(element_count, np.float32), np.arange(element_count), row_starts)
    pooled = csr_matrix(pooling, (len(batch.shared), element_count)) @ encodings[-1]
    hidden = apply_layers(network.classifier[:-1], np.hstack([np.log1p(pooled), batch.shared]))
    log_odds = hidden[-1] @ network.classifier[-1][:-1, 0] + network.classifier[-1][-1, 0] + batch.offsets
    errors = ((sigmoid(log_odds.astype(float)) - batch.is_match) * batch.weights).astype(np.float32)
    classifier_gradients, errors = _backpropagate(network.classifier, hidden, errors[:, None])
    errors = (errors @ network.classifier[0][: pooled.shape[1]].T) / (1 + pooled)
    errors = np.repeat(errors, batch.element_counts, axis=0) * (encodings[-1] > 0)
    encoder_gradients, _ = _backpropagate(network.encoder, encodings, errors)
    return np.concatenate([gradient.ravel() for gradient in (*encoder_gradients, *classifier_gradients)])


def _backpropagate(
    layers: Sequence[Layer], inputs: Sequence[FloatArray], errors: FloatArray
) -> tuple[list[FloatArray], FloatArray]:
    """Given the errors of the last layer before its activation, return each layer's gradient and those of the first."""
    gradients = []
    for index in reversed(range(len(layers))):
        gradients.append(np.vstack([inputs[index].T @ errors, np.ones(len(errors), np.float32) @ errors]))
        if index:
            errors = (errors @ layers[index][:-1].T) * (inputs[index] > 0)
    return gradients[::-1], errors


def _initialize_network(
    examples: Examples, settings: TrainingSettings, rng: np.random.Generator
) -> tuple[SetNetwork, FloatArray]:
    """Return a random network, and the flat array of which its layers are views."""
    classifier_input_size = settings.encoder_sizes[-1] + examples.shared.shape[1]
    shapes = [
        *pairwise([examples.elements.shape[1], *settings.encoder_sizes]),
        *pairwise([classifier_input_size, *settings.classifier_sizes, 1]),
    ]
    sizes = [(input_size + 1) * output_size for input_size, output_size in shapes]
    parameters, layers = np.zeros(sum(sizes), np.float32), []
    for part, (input_size, output_size) in zip(np.split(parameters, np.cumsum(sizes)), shapes, strict=False):
        layers.append(part.reshape(input_size + 1, output_size))
        layers[-1][:-1] = rng.standard_normal((input_size, output_size)) * np.sqrt(1.5 / input_size)
    layers[-1] *= 0.1
    encoder_depth = len(settings.encoder_sizes)
    return SetNetwork(layers[:encoder_depth], layers[encoder_depth:]), parameters
