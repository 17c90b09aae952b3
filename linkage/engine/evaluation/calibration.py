"""Bayesian Platt scaling: corrects a model's probabilities with labels, and says how uncertain the result is."""

from dataclasses import dataclass

import numpy as np

from linkage.engine.arrays import BoolArray, FloatArray, IntArray, logit, sigmoid
from linkage.engine.evaluation.confusion import Estimate

# Probabilities are binned by their log odds, so that the cost does not depend on the number of pairs.
BIN_LOG_ODDS = np.linspace(-8, 8, 129)
# The true log odds are intercept + slope × the model's. These are the standard deviations of their normal priors,
# which are centred on a model that is already calibrated.
INTERCEPT_DEVIATION, SLOPE_DEVIATION = 1.5, 0.5
# Labelled pairs are no random sample, and the model may have been trained on them. So an interval assumes that the log
# odds of the other pairs are shifted by an unknown amount, with this standard deviation.
SHIFT_DEVIATION = 0.5
DRAW_COUNT = 2000


@dataclass(frozen=True)
class Calibration:
    match_rates: FloatArray
    """Posterior draws of each bin's match rate: DRAW_COUNT × bin count."""

    def correct(self, probability: FloatArray) -> FloatArray:
        """Return the posterior mean of each pair's probability."""
        return self.match_rates.mean(axis=0)[_assign_bins(probability)]

    def estimate_match_count(self, probability: FloatArray) -> Estimate:
        """The interval allows for the uncertainty of the calibration, for `SHIFT_DEVIATION`, and for chance."""
        pair_counts, rng = _count_by_bin(probability), np.random.default_rng(0)
        shifted_rates = sigmoid(logit(self.match_rates) + rng.normal(0, SHIFT_DEVIATION, (DRAW_COUNT, 1)))
        draws = rng.binomial(pair_counts, shifted_rates).sum(axis=1)
        low, high = np.quantile(draws, [0.025, 0.975]).tolist()
        mean = float(self.match_rates.mean(axis=0) @ pair_counts)
        return Estimate(mean, min(low, mean), max(high, mean))


def fit_calibration(probability: FloatArray, is_match: BoolArray) -> Calibration:
    """Evaluate the posterior on a grid. With no labels it is the prior. The result is deterministic."""
    intercepts, slopes = (grid.ravel() for grid in np.meshgrid(np.linspace(-6, 6, 121), np.linspace(0, 2.5, 26)))
    log_odds = intercepts[:, None] + slopes[:, None] * BIN_LOG_ODDS
    log_posterior = (
        log_odds @ _count_by_bin(probability[is_match])
        - np.logaddexp(0, log_odds) @ _count_by_bin(probability)
        - (intercepts / INTERCEPT_DEVIATION) ** 2 / 2
        - ((slopes - 1) / SLOPE_DEVIATION) ** 2 / 2
    )
    weights = np.exp(log_posterior - log_posterior.max())
    grid_indices = np.random.default_rng(0).choice(len(weights), DRAW_COUNT, p=weights / weights.sum())
    return Calibration(sigmoid(log_odds[grid_indices]))


def _assign_bins(probability: FloatArray) -> IntArray:
    return np.searchsorted((BIN_LOG_ODDS[1:] + BIN_LOG_ODDS[:-1]) / 2, logit(probability))


def _count_by_bin(probability: FloatArray) -> IntArray:
    return np.bincount(_assign_bins(probability), minlength=len(BIN_LOG_ODDS))
