"""The base of the fitted models that treat a comparison vector as a point in feature space."""

from abc import abstractmethod
from typing import Self

import numpy as np

from linkage.engine.arrays import FloatArray, logit, sigmoid
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.deciding.explanation import explain_by_field
from linkage.engine.deciding.model import Fitted, ScoreContribution
from linkage.engine.parallel import parallel_map

# The imputed distance is above 0.5, so that two missing values never count as agreement.
MISSING_DISTANCE = 0.6
ALL_MISSING_LOG_ODDS = float(logit(0.001))
BATCH_SIZE = 50_000


def impute_missing(values: FloatArray) -> FloatArray:
    return np.where(np.isnan(values), np.float32(MISSING_DISTANCE), values)


def add_missing_indicators(values: FloatArray) -> FloatArray:
    """Return an imputed row per field, followed by a row per field that is 1 where the value is missing."""
    return np.vstack([impute_missing(values), np.isnan(values)], dtype=np.float32)


class VectorClassifier(Fitted):
    @abstractmethod
    def compute_log_odds(self, values: FloatArray) -> FloatArray:
        """Return the log odds of a match. `values` has a row per field and a column per pair, with NaN for missing."""

    def predict(self, vectors: ComparisonVectors) -> FloatArray:
        batches = (vectors[start : start + BATCH_SIZE] for start in range(0, len(vectors), BATCH_SIZE))
        return sigmoid(
            np.concatenate(
                [[], *parallel_map(lambda batch: self._compute_capped_log_odds(batch.scale_distances()), batches)]
            )
        )

    def explain(self, vectors: ComparisonVectors) -> list[ScoreContribution]:
        values = vectors[:1].scale_distances()
        return explain_by_field(
            vectors, lambda is_included: self._compute_capped_log_odds(np.where(is_included, values, np.nan))
        )

    def with_warning(self, message: str) -> Self:
        return self.model_copy(update={"warnings": [*self.warnings, message]})

    def _compute_capped_log_odds(self, values: FloatArray) -> FloatArray:
        log_odds = self.compute_log_odds(values).astype(float)
        return np.where(np.isnan(values).all(axis=0), np.minimum(log_odds, ALL_MISSING_LOG_ODDS), log_odds)
