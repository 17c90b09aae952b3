from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from linkage.engine.arrays import FloatArray, IntArray


class Decision(IntEnum):
    UNMATCHED = 0
    POSSIBLE = 1
    MATCHED = 2


@dataclass(frozen=True)
class Thresholds:
    """A pair with a probability of at least `upper` is matched; otherwise one of at most `lower` is unmatched."""

    lower: float
    upper: float

    def decide(self, probability: FloatArray) -> IntArray:
        """Return a `Decision` per probability."""
        return np.where(
            probability >= self.upper, np.int8(Decision.MATCHED), (probability > self.lower).astype(np.int8)
        )

    def collapse_band(self, preferred_threshold: float = 0.5) -> Thresholds:
        """Return a single threshold with no possible band: `preferred_threshold` clipped to the present band."""
        threshold = min(max(preferred_threshold, self.lower), self.upper)
        return Thresholds(threshold, threshold)


DEFAULT_THRESHOLDS = Thresholds(0.1, 0.9)
