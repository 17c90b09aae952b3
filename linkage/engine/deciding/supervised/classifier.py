from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
import pydantic

from linkage.engine.arrays import BoolArray, FloatArray
from linkage.engine.deciding.model import Fitted, Model, TrainingData
from linkage.engine.deciding.pseudo_labels import compute_pseudo_label_probabilities
from linkage.engine.deciding.supervised.base import VectorClassifier
from linkage.engine.errors import InputError

MIN_LABEL_COUNT, RECOMMENDED_LABEL_COUNT = 5, 50
MIN_PSEUDO_LABEL_CONFIDENCE = 0.95
MAX_PSEUDO_LABELS_PER_CLASS = 3000
# A label has the weight 1.
PSEUDO_LABEL_WEIGHT = 0.3


@dataclass(frozen=True)
class TrainingExamples:
    """Weighted examples for a classifier."""

    values: FloatArray
    """A row per field and a column per example."""
    is_match: BoolArray
    weights: FloatArray

    @classmethod
    def from_labels(cls, training: TrainingData) -> Self:
        return cls(
            training.comparisons.candidates[training.label_indices].scale_distances(),
            training.labels.is_match,
            np.ones(len(training.label_indices)),
        )

    @classmethod
    def from_pseudo_labels(cls, values: FloatArray, weight: float | FloatArray, is_match: bool) -> Self:
        return cls(values, np.full(values.shape[1], is_match), np.full(values.shape[1], weight))

    def __add__(self, other: TrainingExamples) -> TrainingExamples:
        return TrainingExamples(
            np.hstack([self.values, other.values]),
            np.append(self.is_match, other.is_match),
            np.append(self.weights, other.weights),
        )


class SupervisedModel(Model):
    obvious_pairs: bool = pydantic.Field(
        True,
        title="Add the obvious pairs",
        description="Also learn from pairs that the automatic model is sure of, since people label only doubtful ones.",
    )

    @abstractmethod
    def fit_examples(self, examples: TrainingExamples, seed: int) -> VectorClassifier:
        """Fit the classifier. `examples` contains both classes."""

    def fit(self, training: TrainingData) -> Fitted:
        validate_labels(training.labels.is_match)
        examples = TrainingExamples.from_labels(training)
        if self.obvious_pairs:
            examples += sample_pseudo_labels(training, compute_pseudo_label_probabilities(training))
        fitted = self.fit_examples(examples, training.seed)
        if (label_count := len(training.labels.is_match)) >= RECOMMENDED_LABEL_COUNT:
            return fitted
        return fitted.with_warning(
            f"This model had only {label_count} labels. Label {RECOMMENDED_LABEL_COUNT} or more, and run again."
        )


def validate_labels(is_match: BoolArray) -> None:
    alternative = "or choose a model that needs no labels, such as the automatic or the hybrid one."
    if len(is_match) < MIN_LABEL_COUNT:
        raise InputError(
            f"This model learns from labels: it needs at least {MIN_LABEL_COUNT} and has {len(is_match)}. "
            f"Review some pairs first, {alternative}"
        )
    if is_match.all() or not is_match.any():
        present_class, absent_class = ("matches", "non-matches") if is_match.all() else ("non-matches", "matches")
        raise InputError(
            f"All {len(is_match)} labels are {present_class}, and this model needs both kinds. "
            f"Label some {absent_class}, {alternative}"
        )


def mark_high_confidence(probability: FloatArray) -> BoolArray:
    return np.maximum(probability, 1 - probability) >= MIN_PSEUDO_LABEL_CONFIDENCE


def sample_pseudo_labels(training: TrainingData, probability: FloatArray) -> TrainingExamples:
    """Sample unlabelled candidates of each class whose `probability` is high-confidence."""
    rng, is_eligible = np.random.default_rng(training.seed), mark_high_confidence(probability)
    is_eligible[training.label_indices] = False

    def sample_class(is_match: bool) -> TrainingExamples:
        """Half are the least confident, since they locate the decision boundary. The rest are drawn uniformly."""
        rows = np.flatnonzero(is_eligible & ((probability > 0.5) == is_match))
        half_count = MAX_PSEUDO_LABELS_PER_CLASS // 2
        if len(rows) > MAX_PSEUDO_LABELS_PER_CLASS:
            rows = rows[np.argpartition(probability[rows] if is_match else -probability[rows], half_count)]
            rows = np.append(rows[:half_count], rng.choice(rows[half_count:], half_count, replace=False))
        return TrainingExamples.from_pseudo_labels(
            training.comparisons.candidates[rows].scale_distances(), PSEUDO_LABEL_WEIGHT, is_match
        )

    return sample_class(True) + sample_class(False)
