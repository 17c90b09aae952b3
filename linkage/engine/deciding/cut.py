from abc import abstractmethod
from typing import ClassVar, Literal, Self

import pydantic

from linkage.engine.arrays import FloatArray
from linkage.engine.assignment import get_prediction_threshold
from linkage.engine.comparing.comparison_data import ComparisonData
from linkage.engine.data.decisions import DEFAULT_THRESHOLDS, Thresholds
from linkage.engine.deciding.model import Fitted
from linkage.engine.registry import Method


class Cut(Method):
    """A decision rule: it places the thresholds between unmatched, possible and matched."""

    # If false, a run on a cluster does not collect the probabilities, and passes an empty array.
    needs_probabilities: ClassVar[bool] = True

    @abstractmethod
    def thresholds(self, evidence: ComparisonData, probability: FloatArray, fitted: Fitted) -> Thresholds:
        """Return the thresholds, given the match probability of each candidate pair."""

    def compute_single_threshold(self, evidence: ComparisonData, probability: FloatArray, fitted: Fitted) -> float:
        """Return the threshold of a run without review."""
        thresholds = self.thresholds(evidence, probability, fitted)
        return thresholds.collapse_band(get_prediction_threshold(evidence.pair_space)).upper


class AutomaticCut(Cut):
    """Automatic: sends more pairs to review where matches may score low, but about one per two records at most."""

    method: Literal["automatic"] = "automatic"
    needs_probabilities = False

    def thresholds(self, evidence: ComparisonData, probability: FloatArray, fitted: Fitted) -> Thresholds:
        return fitted.suggested_thresholds

    def compute_single_threshold(self, evidence: ComparisonData, probability: FloatArray, fitted: Fitted) -> float:
        return get_prediction_threshold(evidence.pair_space)


class ProbabilityCut(Cut):
    """By probability: pairs between two probabilities that you set go to review."""

    method: Literal["probability"] = "probability"
    needs_probabilities = False
    lower: float = pydantic.Field(DEFAULT_THRESHOLDS.lower, ge=0, le=1, title="Not a match up to")
    upper: float = pydantic.Field(DEFAULT_THRESHOLDS.upper, gt=0, le=1, title="A match from")

    @pydantic.model_validator(mode="after")
    def validate_threshold_order(self) -> Self:
        if self.lower > self.upper:
            raise ValueError(f"lower ({self.lower:g}) must not be above upper ({self.upper:g})")
        return self

    def thresholds(self, evidence: ComparisonData, probability: FloatArray, fitted: Fitted) -> Thresholds:
        return Thresholds(self.lower, self.upper)
