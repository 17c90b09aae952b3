"""In a large table, the match weights decide the clear pairs, and only the others reach the pair network."""

from typing import Self

import numpy as np

from linkage.engine.arrays import FloatArray, sigmoid
from linkage.engine.registry import Settings

# Either end of the cascade may disagree with the network on this fraction of the expected matches.
MAX_ERROR_FRACTION = 0.002
REJECTED_LOG_ODDS, ACCEPTED_LOG_ODDS = -9.0, 7.0
# The bounds are at least the first of these from 0. The network agrees if it is the second from 0, on that side.
MIN_MARGIN, MIN_NETWORK_MARGIN = 3.0, 2.0


class Cascade(Settings):
    """Bounds on the Fellegi-Sunter log odds."""

    lower: float
    upper: float

    @classmethod
    def from_scores(
        cls, cheap_log_odds: FloatArray, network_log_odds: FloatArray, margin: float = MIN_NETWORK_MARGIN
    ) -> Self:
        """Return the narrowest bounds outside which both scores of a sample nearly always agree."""
        order = np.argsort(cheap_log_odds)
        cheap_log_odds, network_log_odds = cheap_log_odds[order], network_log_odds[order]
        max_error_count = MAX_ERROR_FRACTION * sigmoid(network_log_odds).sum()
        rejected_count = np.searchsorted(np.cumsum(network_log_odds[:-1] > -margin), max_error_count, "right")
        accepted_count = np.searchsorted(np.cumsum(network_log_odds[:0:-1] < margin), max_error_count, "right")
        return cls(
            lower=min(cheap_log_odds[rejected_count], -MIN_MARGIN),
            upper=max(cheap_log_odds[-1 - accepted_count], MIN_MARGIN),
        )

    def decide_clear_pairs(self, cheap_log_odds: FloatArray) -> FloatArray:
        """Return log odds in the order of `cheap_log_odds`, or NaN between the bounds."""
        rejected = REJECTED_LOG_ODDS + (cheap_log_odds - self.lower)
        accepted = ACCEPTED_LOG_ODDS + (cheap_log_odds - self.upper) / 10
        return np.where(cheap_log_odds < self.lower, rejected, np.where(cheap_log_odds > self.upper, accepted, np.nan))
