"""Fellegi-Sunter ranks the pairs of a table well, but its log odds are shifted and stretched differently in each."""

from typing import Self

import numpy as np

from linkage.engine.arrays import FloatArray, sigmoid
from linkage.engine.deciding.automatic.sampling import RecordSample
from linkage.engine.registry import Settings

MAX_LOG_ODDS, MAX_SLOPE, ITERATION_COUNT = 25, 1.5, 12
# The mean and the precision of the Gaussian prior on slope and intercept.
PRIOR_MEAN, PRIOR_PRECISION = np.array([0.5, 0]), np.diag([30.0, 1])
# The initial network hedges between kinds of table, so within one table its log odds are too small.
TARGET_SCALE = 1.5


class Calibration(Settings):
    """Maps the Fellegi-Sunter log odds onto the scale of the networks."""

    slope: float = 1
    intercept: float = 0

    @classmethod
    def from_scores(cls, log_odds: FloatArray, initial_log_odds: FloatArray, sample: RecordSample) -> Self:
        """Fit a logistic regression to the initial network's probabilities, by damped Newton steps."""
        regressors = np.array([log_odds.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS), np.ones(len(log_odds))])
        weights = sample.weight_by_record(sigmoid(initial_log_odds), 1 / sample.weights[: len(log_odds)])
        targets, coefficients = sigmoid(TARGET_SCALE * initial_log_odds), np.array([0.3, 0])
        for _ in range(ITERATION_COUNT):
            probability = sigmoid(coefficients @ regressors)
            hessian = (regressors * weights * (probability * (1 - probability) + 1e-4)) @ regressors.T
            gradient = regressors @ (weights * (targets - probability)) - PRIOR_PRECISION @ (coefficients - PRIOR_MEAN)
            coefficients = coefficients + 0.8 * np.linalg.solve(hessian + PRIOR_PRECISION, gradient)
        # Where the two scores separate the same pairs, the slope diverges.
        slope, intercept = coefficients / max(abs(coefficients[0]) / MAX_SLOPE, 1)
        return cls(slope=slope, intercept=intercept)

    def calibrate_log_odds(self, log_odds: FloatArray) -> FloatArray:
        return self.slope * log_odds.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS) + self.intercept
