from collections.abc import Sequence
from typing import Literal

import numpy as np
import pydantic

from linkage.engine.arrays import FloatArray
from linkage.engine.comparing.fields import Field
from linkage.engine.deciding.diagnostics import ModelDiagnostic, NamedValues
from linkage.engine.deciding.supervised.base import VectorClassifier, add_missing_indicators
from linkage.engine.deciding.supervised.classifier import SupervisedModel, TrainingExamples

MAX_ITERATIONS = 200


class LogisticFit(VectorClassifier):
    method: Literal["logistic_regression"] = "logistic_regression"
    intercept: float
    coefficients: list[float]
    """One per field's distance, followed by one per field's missing indicator."""

    def compute_log_odds(self, values: FloatArray) -> FloatArray:
        return self.intercept + np.einsum("f,fp->p", self.coefficients, add_missing_indicators(values))

    def drawings(self, fields: Sequence[Field]) -> list[ModelDiagnostic]:
        gains = {field.name: -slope for field, slope in zip(fields, self.coefficients, strict=False)}
        note = "The log odds that a pair gains when the field agrees rather than differs completely."
        return [NamedValues("What agreement in each field is worth", gains, note)]


class LogisticRegression(SupervisedModel):
    """Induction by logistic regression: learns a weight for each field from labels. The steadiest with few labels."""

    method: Literal["logistic_regression"] = "logistic_regression"
    penalty: float = pydantic.Field(
        0.05, ge=1e-6, le=1e6, title="Penalty", description="Higher keeps the weights smaller, and the model less sure."
    )

    def fit_examples(self, examples: TrainingExamples, seed: int) -> LogisticFit:
        from sklearn import linear_model  # scikit-learn takes a second to import.

        regression = linear_model.LogisticRegression(
            alpha=self.penalty, solver="newton-cholesky", max_iter=MAX_ITERATIONS
        )
        regression.fit(add_missing_indicators(examples.values).T.astype(float), examples.is_match, examples.weights)
        convergence_warning = (
            f"Logistic regression did not converge in {MAX_ITERATIONS} iterations. "
            f"Raise its penalty (now {self.penalty:g}), or label more pairs."
        )
        return LogisticFit(
            intercept=regression.intercept_[0],
            coefficients=regression.coef_[0].tolist(),
            warnings=[convergence_warning] if regression.n_iter_[0] >= MAX_ITERATIONS else [],
        )
