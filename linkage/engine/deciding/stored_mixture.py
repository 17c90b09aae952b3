"""Reads the fitted automatic models of stored format version 1, so that their runs keep explanations and look-up.

Each is a mixture of matches, non-matches and classes of hard negatives. No model is fitted this way any more.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pydantic
lazy from scipy.optimize import isotonic_regression

from linkage.engine.arrays import FloatArray, IntArray, sigmoid
from linkage.engine.comparing.fields import Field
from linkage.engine.comparing.strings import Tokens
from linkage.engine.comparing.vectors import MISSING, ComparisonVectors
from linkage.engine.deciding.diagnostics import MatchWeights, ModelDiagnostic
from linkage.engine.deciding.model import Fitted, ScoreContribution
from linkage.engine.registry import Settings

# These constants are part of the stored format: the parameters were fitted with them.
CONTEXT_THRESHOLDS, DISAGREEMENT_DISTANCE = (0.1, 0.45, 0.8), 0.36
TEXT_SLOPE, EXACT_DUPLICATE_LOG_ODDS, MAX_REGRESSOR_LOG_ODDS = 5, 4, 12


class FieldParameters(Settings):
    """`m` and `u` are by context and level. A context is a degree of agreement in the fields of `depends_on`."""

    field: str
    information_content: list[float] = pydantic.Field(alias="surprise")
    m: list[list[float]]
    u: list[list[float]]
    mean_frequencies: list[float] = pydantic.Field(alias="usual_holders")


class HardNegativeClass(Settings):
    kind: str
    discriminating_fields: list[str] = pydantic.Field(alias="told_apart_by")
    prior: float
    level_probabilities: list[list[list[float]]] = pydantic.Field(alias="r")


class StoredMixtureFit(Fitted):
    method: Literal["automatic"] = "automatic"
    prior: float
    field_parameters: list[FieldParameters] = pydantic.Field(alias="chances")
    hard_negatives: list[HardNegativeClass] = pydantic.Field(alias="look_alikes")
    label_coefficients: list[float] = pydantic.Field(alias="correction")
    has_single_field: bool = pydantic.Field(alias="copies_match")

    def predict(self, vectors: ComparisonVectors) -> FloatArray:
        return sigmoid(self.prior + self._compute_terms(vectors).sum(axis=0))

    def explain(self, vectors: ComparisonVectors) -> list[ScoreContribution]:
        *field_weights, penalty, correction = self._compute_terms(vectors[:1])[:, 0].tolist()
        contributions = [
            ScoreContribution("Before comparing", self.prior, "the odds that two records picked at random match")
        ]
        for index, (field, weight) in enumerate(zip(vectors.fields, field_weights, strict=True)):
            contributions.append(ScoreContribution(field.name, weight, vectors.describe_agreement(index)))
        if self.hard_negatives:
            likeliest = self.hard_negatives[int(np.argmax(self._compute_weights(vectors[:1])[1]))]
            detail = f"{likeliest.kind}: alike, but for {' and '.join(likeliest.discriminating_fields)}"
            contributions.append(ScoreContribution("Could be look-alikes", penalty, detail))
        if self.label_coefficients:
            contributions.append(ScoreContribution("Learned from labels", correction))
        return contributions

    def drawings(self, fields: Sequence[Field]) -> list[ModelDiagnostic]:
        parameters = self.field_parameters
        return [MatchWeights(fields, [field.m[0] for field in parameters], [field.u[0] for field in parameters])]

    def _compute_terms(self, vectors: ComparisonVectors) -> FloatArray:
        """Return a row of log odds per field, then the hard-negative penalty, then the correction from labels."""
        distances, (weights, class_log_odds) = vectors.distances, self._compute_weights(vectors)
        penalty = np.log1p(np.exp(np.minimum(class_log_odds, 600)).sum(axis=0))
        discriminating_fields = {name for kind in self.hard_negatives for name in kind.discriminating_fields}
        for index, field in enumerate(vectors.fields):
            is_discriminating = field.name in discriminating_fields or len(vectors.fields) == 1
            if is_discriminating and isinstance(field.comparator, Tokens) and field.scale == "continuous":
                edges = np.array([0, *field.level_thresholds, 1], np.float32)
                level_centres = ((edges[1:] + edges[:-1]) / 2)[np.searchsorted(edges[1:-1], distances[index])]
                weights[index] += TEXT_SLOPE * np.nan_to_num(level_centres - distances[index])
        if self.has_single_field:
            shortfall = EXACT_DUPLICATE_LOG_ODDS - (self.prior + weights.sum(axis=0) - penalty)
            weights[0] += np.maximum(shortfall, 0) * (~(distances > 0).any(axis=0) & (distances[0] == 0))
        correction = np.zeros(len(vectors))
        if self.label_coefficients:
            limit = MAX_REGRESSOR_LOG_ODDS
            regressors = [
                np.full(len(vectors), 1.5),
                0.2 * np.clip(self.prior + weights.sum(axis=0) - penalty, -limit, limit),
                0.2 * np.minimum(penalty, limit),
                0.15 * np.clip(weights, -limit, limit),
                3 * np.nan_to_num(0.5 - distances),
                0.5 * np.isnan(distances),
                0.5 * (distances == 0),
            ]
            correction = np.array(self.label_coefficients) @ np.vstack(regressors)
        return np.vstack([weights, -penalty, correction])

    def _compute_weights(self, vectors: ComparisonVectors) -> tuple[FloatArray, FloatArray]:
        """Return the match weight of each field, and the log odds of each hard-negative class against non-matches."""
        levels, weights = vectors.compute_levels(), np.zeros(vectors.distances.shape)
        class_log_odds = np.outer([kind.prior for kind in self.hard_negatives], np.ones(len(vectors)))
        for index, parameters in enumerate(self.field_parameters):
            cells, is_present = (
                (self._compute_contexts(vectors, levels, index), levels[index]),
                levels[index] != MISSING,
            )
            u, mean_frequencies = np.array(parameters.u), np.array(parameters.mean_frequencies)
            random_fraction = np.minimum(u[0] / u, 1) * (mean_frequencies > 0)
            frequencies = np.maximum(vectors.value_frequencies[index] - 1, 1)
            relative_frequencies = frequencies / np.maximum(mean_frequencies, 1)[levels[index]]
            frequency_adjustment = np.log1p(random_fraction[cells] * (relative_frequencies - 1))
            weights[index] = is_present * (_fit_monotone_weights(parameters.m, u)[cells] - frequency_adjustment)
            for kind, log_odds in zip(self.hard_negatives, class_log_odds, strict=True):
                probabilities = kind.level_probabilities[index]
                if parameters.field in kind.discriminating_fields:
                    log_odds += is_present * np.log(probabilities / u)[cells]
                else:
                    log_odds += is_present * (_fit_monotone_weights(probabilities, u)[cells] - frequency_adjustment)
        return weights, class_log_odds

    def _compute_contexts(self, vectors: ComparisonVectors, levels: IntArray, field_index: int) -> IntArray:
        names = [field.name for field in vectors.fields]
        if not (parents := [names.index(name) for name in vectors.fields[field_index].depends_on]):
            return np.zeros(len(vectors), int)
        contents = [np.array([*self.field_parameters[parent].information_content, 0]) for parent in parents]
        agreement = sum(content[levels[parent]] for content, parent in zip(contents, parents, strict=True))
        bands = np.searchsorted(CONTEXT_THRESHOLDS, agreement / (sum(content[0] for content in contents) or 1))
        has_no_disagreement = ~(vectors.distances[parents] > DISAGREEMENT_DISTANCE).any(axis=0)
        return (1 + bands + (len(CONTEXT_THRESHOLDS) + 1) * has_no_disagreement) * (levels[parents] != MISSING).any(
            axis=0
        )


def _fit_monotone_weights(m: list[list[float]], u: FloatArray) -> FloatArray:
    """Return log(m / u) by context and level, with isotonic regression so that closer agreement never weighs less."""

    ratios = [
        isotonic_regression(m_row / u_row, weights=u_row, increasing=False).x for m_row, u_row in zip(m, u, strict=True)
    ]
    return np.log(ratios)
