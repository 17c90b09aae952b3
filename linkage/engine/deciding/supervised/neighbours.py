from collections.abc import Sequence
from typing import Literal

import numpy as np
import pydantic

from linkage.engine.arrays import FloatArray, IntArray, logit
from linkage.engine.comparing.fields import Field
from linkage.engine.deciding.diagnostics import ModelDiagnostic, NamedValues
from linkage.engine.deciding.patterns import find_distinct_patterns
from linkage.engine.deciding.supervised.base import VectorClassifier, impute_missing
from linkage.engine.deciding.supervised.classifier import SupervisedModel, TrainingExamples

# Distances are quantized to tenths, so that each distinct pattern is queried once.
QUANTIZATION_STEPS = 10
MAX_CONFIDENCE = 0.99


def quantize_vectors(values: FloatArray) -> tuple[IntArray, IntArray]:
    return find_distinct_patterns(np.rint(impute_missing(values) * QUANTIZATION_STEPS).astype(np.int8))


class NeighboursFit(VectorClassifier):
    method: Literal["nearest_neighbours"] = "nearest_neighbours"
    k: int
    points: list[list[int]]
    """The distinct examples, in tenths."""
    positive_weights: list[float] = pydantic.Field(alias="matches")
    """The weight of the matching examples at each point."""
    total_weights: list[float] = pydantic.Field(alias="totals")

    def compute_log_odds(self, values: FloatArray) -> FloatArray:
        from scipy.spatial import KDTree  # SciPy is slow to import.

        patterns, pattern_indices = quantize_vectors(values)
        distances, neighbour_indices = KDTree(self.points).query(
            patterns.T, range(1, min(self.k, len(self.points)) + 1)
        )
        kernel_weights = 1 / (1 + distances)
        positive_votes = (kernel_weights * np.take(self.positive_weights, neighbour_indices)).sum(axis=1)
        total_votes = (kernel_weights * np.take(self.total_weights, neighbour_indices)).sum(axis=1)
        match_fraction = positive_votes / total_votes
        return logit(match_fraction.clip(1 - MAX_CONFIDENCE, MAX_CONFIDENCE))[pattern_indices]

    def drawings(self, fields: Sequence[Field]) -> list[ModelDiagnostic]:
        names, note = [field.name for field in fields], "Each field's distance, from 0 (the same) to 1."
        class_weights = {
            "match": np.array(self.positive_weights),
            "non-match": np.subtract(self.total_weights, self.positive_weights),
        }
        means = {
            class_name: np.average(self.points, axis=0, weights=weights) / QUANTIZATION_STEPS
            for class_name, weights in class_weights.items()
        }
        return [
            NamedValues(
                f"The average {class_name} among the examples", dict(zip(names, mean.tolist(), strict=True)), note, 1
            )
            for class_name, mean in means.items()
        ]


class NearestNeighbours(SupervisedModel):
    """Induction by nearest neighbours: decides a pair as the labelled pairs most like it were decided."""

    method: Literal["nearest_neighbours"] = "nearest_neighbours"
    k: int = pydantic.Field(5, ge=1, le=50, title="Neighbours", description="How many distinct examples have a say.")

    def fit_examples(self, examples: TrainingExamples, seed: int) -> NeighboursFit:
        points, point_indices = quantize_vectors(examples.values)
        return NeighboursFit(
            k=self.k,
            points=points.T.tolist(),
            positive_weights=np.bincount(point_indices, examples.weights * examples.is_match).tolist(),
            total_weights=np.bincount(point_indices, examples.weights).tolist(),
        )
