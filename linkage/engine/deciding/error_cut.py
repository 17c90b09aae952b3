from typing import Literal

import numpy as np
import pydantic

from linkage.engine.arrays import FloatArray
from linkage.engine.comparing.comparison_data import ComparisonData
from linkage.engine.data.decisions import Thresholds
from linkage.engine.deciding.cut import Cut
from linkage.engine.deciding.model import Fitted

RELATIVE_TOLERANCE = 1e-9


class ErrorCut(Cut):
    """By error rates: sends to review the fewest pairs that keep both kinds of error within your limits."""

    method: Literal["errors"] = "errors"
    missed_matches: float = pydantic.Field(
        0.01, ge=0, lt=1, title="Matches called unmatched", description="The share of matches that may be missed."
    )
    false_matches: float = pydantic.Field(
        0.001,
        ge=0,
        lt=1,
        title="Non-matches called matched",
        description="The share of the candidates that are not matches which may be taken for matches.",
    )

    def thresholds(self, evidence: ComparisonData, probability: FloatArray, fitted: Fitted) -> Thresholds:
        # By Bayes' rule, P(pattern | M) is proportional to the pattern's count times its match probability.
        # That holds for every model, and patterns of equal probability always get the same decision.
        scores, counts = np.unique(probability.astype(float), return_counts=True)
        false_negatives, false_positives = np.cumsum(counts * scores), np.cumsum((counts * (1 - scores))[::-1])
        unmatched_count = np.count_nonzero(
            false_negatives <= self.missed_matches * false_negatives.max(initial=0) * (1 + RELATIVE_TOLERANCE)
        )
        matched_count = np.count_nonzero(
            false_positives <= self.false_matches * false_positives.max(initial=0) * (1 + RELATIVE_TOLERANCE)
        )
        # Each threshold lies midway between two scores, so that rounding a stored score moves no pair across it.
        edges = np.concatenate([[0], scores, [1]])
        midpoints = np.maximum((edges[:-1] + edges[1:]) / 2, np.finfo(float).tiny)
        lower, upper = float(midpoints[unmatched_count]), float(midpoints[len(scores) - matched_count])
        # If the thresholds cross, any single threshold between them satisfies both error limits.
        return Thresholds(lower, upper) if lower <= upper else Thresholds(upper, lower).collapse_band()
