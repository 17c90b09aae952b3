from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pydantic import ConfigDict

from linkage.engine.arrays import FloatArray, IntArray
from linkage.engine.assignment import constrain_probabilities
from linkage.engine.comparing.comparison_data import ComparisonData
from linkage.engine.comparing.fields import Field
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.data.decisions import DEFAULT_THRESHOLDS, Thresholds
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.deciding.diagnostics import ModelDiagnostic
from linkage.engine.registry import Method


@dataclass(frozen=True)
class ScoreContribution:
    """One term of a pair's score. The weights of all terms sum to its log odds (natural logarithm)."""

    title: str
    weight: float
    detail: str = ""
    is_override: bool = False
    """It names a hard rule, which has no weight because it decides the pair instead of the score."""


@dataclass(frozen=True)
class TrainingData:
    comparisons: ComparisonData
    labels: Labels
    """Every labelled pair is a candidate."""
    seed: int = 0

    @cached_property
    def label_indices(self) -> IntArray:
        """The index of each labelled pair among the candidates."""
        return self.comparisons.candidates.pairs.find_indices(self.labels.pairs)


class Fitted(Method):
    """A fitted model as JSON parameters. `registry.parse_method(Fitted, fitted.model_dump())` restores it."""

    # An alias is the key under which a parameter is stored.
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    warnings: list[str] = []

    @property
    def has_weak_evidence(self) -> bool:
        """Whether the model is uncertain about the table as a whole, so that the user should label some pairs."""
        return False

    @property
    def suggested_thresholds(self) -> Thresholds:
        """The thresholds that the automatic cut uses."""
        return DEFAULT_THRESHOLDS

    @abstractmethod
    def predict(self, vectors: ComparisonVectors) -> FloatArray:
        """Return each pair's match probability in isolation."""

    def apply_context(self, pairs: Pairs, pairwise_probability: FloatArray, pair_space: PairSpace) -> FloatArray:
        """Return each pair's match probability given the other pairs of its records, and duplicate-free sources."""
        return constrain_probabilities(pairs, pairwise_probability, pair_space)

    @abstractmethod
    def explain(self, vectors: ComparisonVectors) -> list[ScoreContribution]:
        """Return the terms of the log odds of the first pair of `vectors`."""

    def drawings(self, fields: Sequence[Field]) -> list[ModelDiagnostic]:
        """Return the charts that the run page shows for this model."""
        return []


class Model(Method):
    @abstractmethod
    def fit(self, training: TrainingData) -> Fitted:
        """Fit the model. Raise `InputError` with a remedy if the labels or the data are insufficient."""

    def fit_and_predict(self, training: TrainingData, candidates: ComparisonVectors) -> tuple[Fitted, FloatArray]:
        """`candidates` include those of `training`, so an override may reuse scores from fitting."""
        fitted_model = self.fit(training)
        return fitted_model, fitted_model.predict(candidates)
