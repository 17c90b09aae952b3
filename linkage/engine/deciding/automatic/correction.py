"""Learning from labels: Bayesian logistic regression on top of the pretrained log odds.

A Gaussian prior keeps the coefficients near 0 and the likelihood allows for wrong labels, so that neither a few labels
nor a few mistakes do harm.
"""

import numpy as np

from linkage.engine.arrays import BoolArray, FloatArray, sigmoid
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.deciding.automatic.context_features import RECORD_FEATURES
from linkage.engine.deciding.automatic.set_features import SetFeatures

LABEL_ERROR_RATE = 0.03
# The standard deviations of the prior. The marginal likelihood of the labels weights them.
PRIOR_SCALES = (0.125, 0.25, 0.5, 1, 2)
# Queried pairs are atypical, so the correction is shrunk: by half at this many labels.
HALF_WEIGHT_LABEL_COUNT = 10
MAX_LOG_ODDS, MAX_ITERATIONS = 8, 25
# The first two pair regressors are a constant, and the log odds times LOG_ODDS_SCALE.
LEVEL_REGRESSORS, LOG_ODDS_SCALE = slice(0, 2), 0.2
CONFIDENT_LOG_ODDS = 3


def build_pair_regressors(vectors: ComparisonVectors, log_odds: FloatArray, match_weights: FloatArray) -> FloatArray:
    """Return a row per regressor, scaled so that a coefficient of 1 is a plausible correction."""
    return np.vstack(
        [
            np.full(len(vectors), 1.5),
            LOG_ODDS_SCALE * np.clip(log_odds, -MAX_LOG_ODDS, MAX_LOG_ODDS),
            0.15 * np.clip(match_weights, -12, 12),
            3 * np.nan_to_num(0.5 - vectors.distances),
            0.5 * np.isnan(vectors.distances),
            0.5 * (vectors.distances == 0),
            vectors.word_features / np.float32(170) - 0.75,
        ],
        dtype=np.float32,
    )


def build_context_regressors(features: SetFeatures, log_odds: FloatArray) -> FloatArray:
    record_features = features.elements[:, :, RECORD_FEATURES]
    return np.vstack(
        [
            np.full(len(log_odds), 1.0),
            0.3 * np.clip(log_odds, -MAX_LOG_ODDS, MAX_LOG_ODDS),
            0.5 * record_features.min(axis=0).T,
            0.5 * record_features.max(axis=0).T,
        ],
        dtype=np.float32,
    )


def apply_coefficients(coefficients: list[float], regressors: FloatArray) -> FloatArray:
    # The rounding of a matrix-vector product would depend on a pair's index in its batch.
    return (np.array(coefficients, np.float32)[:, None] * regressors).sum(axis=0)


def estimate_selection_bias(
    log_odds: FloatArray, is_match: BoolArray, sample_log_odds: FloatArray, sampling_weight: float
) -> float:
    """Return the log of how much more often a match is labelled than a non-match with the same uncertain score.

    A list of known matches labels certain and uncertain matches at one rate, and omits the hard negatives. A review
    labels uncertain pairs whatever their answer, and gets 0. Each of `sample_log_odds` represents
    `sampling_weight` pairs.
    """
    certain_count = sampling_weight * np.count_nonzero(sample_log_odds >= CONFIDENT_LOG_ODDS)
    uncertain_count = sampling_weight * np.count_nonzero(np.abs(sample_log_odds) < CONFIDENT_LOG_ODDS)
    match_label_rate = np.count_nonzero(is_match & (log_odds >= CONFIDENT_LOG_ODDS)) / max(certain_count, 1)
    expected_label_count, answers = match_label_rate * uncertain_count, is_match[np.abs(log_odds) < CONFIDENT_LOG_ODDS]
    # Two estimates of how many uncertain pairs would be labelled if all were non-matches.
    label_count = max(len(answers) - expected_label_count, 2 * np.count_nonzero(~answers))
    return max(float(np.log((expected_label_count + 1) / (label_count + 1))), 0)


def fit_coefficients(regressors: FloatArray, log_odds: FloatArray, is_match: BoolArray) -> list[float]:
    """Return the coefficients whose terms, added to `log_odds`, best explain `is_match`."""
    offsets = np.clip(log_odds, -MAX_LOG_ODDS, MAX_LOG_ODDS)
    fits = [_fit_regression(regressors.astype(float), offsets, is_match, scale) for scale in PRIOR_SCALES]
    log_likelihoods = np.array([log_likelihood for log_likelihood, _ in fits])
    weights = np.exp(log_likelihoods - log_likelihoods.max()) / PRIOR_SCALES
    coefficients = np.average([coefficients for _, coefficients in fits], axis=0, weights=weights)
    return (coefficients * len(is_match) / (len(is_match) + HALF_WEIGHT_LABEL_COUNT)).tolist()


def _fit_regression(
    regressors: FloatArray, offsets: FloatArray, is_match: BoolArray, prior_scale: float
) -> tuple[float, FloatArray]:
    """Return the log marginal likelihood (Laplace's approximation) and the mode, found by damped Newton steps."""
    coefficients, signs, variance = np.zeros(len(regressors)), np.where(is_match, 1, -1), prior_scale**2
    for _ in range(MAX_ITERATIONS):
        probability = sigmoid(signs * (offsets + coefficients @ regressors))
        likelihood = LABEL_ERROR_RATE + (1 - 2 * LABEL_ERROR_RATE) * probability
        reliability = (1 - 2 * LABEL_ERROR_RATE) * probability / likelihood
        curvature = reliability * np.maximum(probability * (1 - probability), 0.02)
        hessian = np.eye(len(regressors)) + variance * (regressors * curvature) @ regressors.T
        gradient = variance * regressors @ (signs * reliability * (1 - probability)) - coefficients
        step = np.linalg.solve(hessian, gradient)
        coefficients = coefficients + 0.7 * step
        if np.abs(step).max() < 1e-3:
            break
    log_posterior = np.log(likelihood).sum() - coefficients @ coefficients / (2 * variance)
    return float(log_posterior - np.linalg.slogdet(hessian)[1] / 2), coefficients
