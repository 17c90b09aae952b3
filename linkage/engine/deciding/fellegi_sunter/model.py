"""The classic probabilistic model, in which fields are independent among matches and among non-matches."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pydantic

from linkage.engine.arrays import FloatArray, IntArray, logit, sigmoid
from linkage.engine.comparing.fields import Field
from linkage.engine.comparing.training_sample import MAX_SAMPLED_PAIR_COUNT
from linkage.engine.comparing.vectors import MISSING, ComparisonVectors
from linkage.engine.deciding.diagnostics import MatchWeights, ModelDiagnostic
from linkage.engine.deciding.fellegi_sunter.em import (
    TOLERANCE,
    ParameterEstimate,
    PatternCounts,
    compute_match_weights,
    run_em,
)
from linkage.engine.deciding.model import Fitted, Model, ScoreContribution, TrainingData
from linkage.engine.deciding.supervised.classifier import validate_labels

MAX_AGREEMENT_DISTANCE = 0.35


def compute_effective_levels(vectors: ComparisonVectors, skip_dependent: bool) -> IntArray:
    """Return the comparison levels. With `skip_dependent`, a field is missing where one that it depends on agrees."""
    levels, names = vectors.compute_levels(), [field.name for field in vectors.fields]
    for field_index, field in enumerate(vectors.fields):
        if skip_dependent and field.depends_on:
            parent_distances = vectors.distances[[names.index(name) for name in field.depends_on]]
            levels[field_index, (parent_distances <= MAX_AGREEMENT_DISTANCE).any(axis=0)] = MISSING
    return levels


class FellegiSunterFit(Fitted):
    method: Literal["fellegi_sunter"] = "fellegi_sunter"
    p: float
    """The prior: the fraction of matches in the pair space."""
    m: list[list[float]]
    u: list[list[float]]
    record_counts: list[float] | None = pydantic.Field(alias="records")
    """For the frequency adjustment: how many records have a value in each field."""
    skip_dependent: bool
    converged: bool
    iteration_count: int = pydantic.Field(alias="rounds")

    def compute_field_weights(self, vectors: ComparisonVectors) -> FloatArray:
        levels = compute_effective_levels(vectors, self.skip_dependent)
        weights = compute_match_weights(self.m, self.u, levels)
        for field_index, record_count in enumerate(self.record_counts or []):
            # Term frequency adjustment: for equal values, the value's relative frequency replaces u.
            equal_rows = np.flatnonzero((vectors.distances[field_index] == 0) & (levels[field_index] == 0))
            frequency = np.minimum(
                np.maximum(vectors.value_frequencies[field_index, equal_rows] - 1, 1) / record_count, 1
            )
            weights[field_index, equal_rows] = np.log(self.m[field_index][0] / frequency)
        return weights

    def predict(self, vectors: ComparisonVectors) -> FloatArray:
        return sigmoid(logit(self.p) + self.compute_field_weights(vectors).sum(axis=0, dtype=float))

    def explain(self, vectors: ComparisonVectors) -> list[ScoreContribution]:
        fields = enumerate(zip(vectors.fields, self.compute_field_weights(vectors[:1])[:, 0], strict=True))
        return [
            ScoreContribution(
                "Before comparing", float(logit(self.p)), "the odds that two records picked at random match"
            ),
            *(
                ScoreContribution(field.name, float(weight), vectors.describe_agreement(index))
                for index, (field, weight) in fields
            ),
        ]

    def drawings(self, fields: Sequence[Field]) -> list[ModelDiagnostic]:
        return [MatchWeights(fields, self.m, self.u)]


class FellegiSunter(Model):
    """Fellegi-Sunter: adds up a weight for each field, from how often matches and non-matches agree on it."""

    method: Literal["fellegi_sunter"] = "fellegi_sunter"
    estimate: Literal["em", "labels"] = pydantic.Field(
        "em", title="Estimate by", description="EM needs no labels. Otherwise m is counted among the labelled matches."
    )
    frequency_adjustment: bool = pydantic.Field(
        True, title="Frequency adjustment", description="Agreeing on a rare value counts for more than on a common one."
    )
    skip_dependent: bool = pydantic.Field(
        True,
        title="Count dependent fields once",
        description="A field is passed over for a pair that agrees in a field that it depends on.",
    )
    most_rounds: int = pydantic.Field(200, ge=1, le=10_000, title="Most rounds of EM")

    def fit(self, training: TrainingData) -> FellegiSunterFit:
        comparisons, labelled_match_levels = training.comparisons, None
        if self.estimate == "labels":
            validate_labels(training.labels.is_match)
            labelled_match_levels = compute_effective_levels(
                comparisons.candidates[training.label_indices[training.labels.is_match]], self.skip_dependent
            )
        sample = comparisons.draw_sample(MAX_SAMPLED_PAIR_COUNT, training.seed)
        patterns = PatternCounts.from_sample(sample, compute_effective_levels(sample.vectors, self.skip_dependent))
        parameters = run_em(patterns, self.most_rounds, labelled_match_levels)
        # A pair has a value in a field when both of its records do.
        fill_rates = np.sqrt(~np.isnan(sample.vectors.distances) @ sample.weights / max(sample.weights.sum(), 1))
        record_counts = np.maximum(fill_rates * comparisons.pair_space.record_count, 1).tolist()
        return FellegiSunterFit(
            p=parameters.p,
            m=[row.tolist() for row in parameters.m],
            u=[row.tolist() for row in parameters.u],
            record_counts=record_counts if self.frequency_adjustment else None,
            skip_dependent=self.skip_dependent,
            converged=parameters.converged,
            iteration_count=parameters.iteration_count,
            warnings=self._diagnose_fit(parameters, sample.vectors.fields, parameters.p * float(sample.weights.sum())),
        )

    def _diagnose_fit(
        self, parameters: ParameterEstimate, fields: Sequence[Field], expected_match_count: float
    ) -> list[str]:
        warnings = []
        if not parameters.converged:
            warnings.append(
                f"EM did not converge in {parameters.iteration_count} rounds: the last change was "
                f"{parameters.max_change:.2g}, above the tolerance of {TOLERANCE:g}. Raise most_rounds"
            )
        disagreeing_fields = [field for field, m in zip(fields, parameters.m, strict=True) if m[-1] > 0.5]
        if expected_match_count < 1:
            warnings.append("The fit found no group of matches. If there should be some, widen the searching")
        elif len(fields) < 3 and self.estimate == "em":
            warnings.append(
                f"EM cannot tell m from u with fewer than three fields, and has {len(fields)}. Estimate from labels"
            )
        elif len(disagreeing_fields) > len(fields) / 2 or any(
            field.type == "given_name" for field in disagreeing_fields
        ):
            names = ", ".join(field.name for field in disagreeing_fields)
            warnings.append(
                f"The pairs taken for matches mostly differ in {names}, so they may be households or other "
                "look-alikes. Drop fields that repeat each other"
            )
        return [f"{warning}, or choose the automatic model." for warning in warnings]
