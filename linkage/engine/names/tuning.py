"""Fits a match configuration to gold name pairs.

An L2-regularized logistic regression adds a correction to the built-in model's log odds, so the size of the
correction grows with the number of pairs.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.optimize import Bounds, minimize
from threadpoolctl import threadpool_limits

from linkage.engine.arrays import BoolArray, FloatArray, sigmoid
from linkage.engine.errors import InputError
from linkage.engine.evaluation.confusion import ConfusionMatrix
from linkage.engine.evaluation.curve import ThresholdCurve
from linkage.engine.names.config import MatchConfig, TuningCorrection
from linkage.engine.names.features import CONTEXT_FEATURES, Features
from linkage.engine.names.folds import assign_name_folds
from linkage.engine.names.gold import GoldPairs
from linkage.engine.names.matcher import BUILT_IN_FEATURE, Matcher
from linkage.engine.names.model import NameModel

FOLD_COUNT = 5
MIN_RELIABLE_PAIRS, MAX_TRAINING_PAIRS = 200, 50_000
PENALTY, OFFSET_PENALTY = 1.5, 0.3
# The lower bound on the total coefficient of the built-in model's log odds.
MIN_BUILT_IN_WEIGHT = 0.1


@dataclass(frozen=True)
class TuningResult:
    config: MatchConfig
    initial_counts: ConfusionMatrix
    """The starting configuration on the same pairs."""
    cross_validated_counts: ConfusionMatrix
    """Each pair is predicted by a configuration that was tuned without its fold."""
    fold_count: int
    notes: list[str]


def tune_match_config(gold: GoldPairs, config: MatchConfig, model: NameModel | None = None) -> TuningResult:
    """Replace the threshold and this entity type's correction. Weights, aliases and stop words are retained."""
    pairs = gold.pairs.drop_nulls("match")
    match = pairs["match"].to_numpy()
    fold_count = int(min(FOLD_COUNT, match.sum(), (~match).sum()))
    if fold_count < 2:
        raise InputError("Tuning needs at least two pairs marked Y and two marked N.")
    initial_matcher = Matcher(gold.entity_type, config, model)
    features = pl.concat(pl.DataFrame(comparison.features) for comparison in initial_matcher.compare(pairs))
    folds, predicted = assign_name_folds(pairs, fold_count), np.zeros_like(match)
    for is_held_out in (folds == fold for fold in range(fold_count)):
        fitted = _fit_matcher(initial_matcher, features.filter(~is_held_out), match[~is_held_out])
        predicted[is_held_out] = _predict_matches(fitted, features.filter(is_held_out))
    initial_counts, tuned_counts = (
        ConfusionMatrix.from_predictions(_predict_matches(initial_matcher, features), match),
        ConfusionMatrix.from_predictions(predicted, match),
    )
    notes = [f"With only {len(match)} pairs, these figures are rough."] if len(match) < MIN_RELIABLE_PAIRS else []
    if (tuned_counts.f1 or 0) < (initial_counts.f1 or 0):
        notes.append(
            f"Tuning did not help (cross-validated F1 {tuned_counts.f1:.4f}), so the configuration is unchanged."
        )
        return TuningResult(config, initial_counts, initial_counts, fold_count, notes)
    return TuningResult(
        _fit_matcher(initial_matcher, features, match).config, initial_counts, tuned_counts, fold_count, notes
    )


def _to_feature_arrays(table: pl.DataFrame) -> Features:
    return {column.name: column.to_numpy() for column in table}


def _predict_matches(matcher: Matcher, table: pl.DataFrame) -> BoolArray:
    return matcher.compute_scores(_to_feature_arrays(table)) >= matcher.config.threshold


def _fit_matcher(initial_matcher: Matcher, table: pl.DataFrame, match: BoolArray) -> Matcher:
    rows = np.random.default_rng(0).permutation(len(match))[:MAX_TRAINING_PAIRS]
    features, match = _to_feature_arrays(table[rows]), match[rows]
    tuning = _fit_correction(
        {BUILT_IN_FEATURE: initial_matcher.model.networks[initial_matcher.entity_type].compute_log_odds(features)}
        | features,
        match,
    )
    config = initial_matcher.config.model_copy(
        update={"tuned": initial_matcher.config.tuned | {initial_matcher.entity_type: tuning}}
    )
    # Where scores are probabilities, F1 is highest at a threshold of half the best F1 (Lipton, Elkan and
    # Naryanaswamy, 2014). That varies less from sample to sample than the best threshold itself.
    best = ThresholdCurve.from_scores(
        Matcher(initial_matcher.entity_type, config, initial_matcher.model).compute_scores(features), match
    ).find_best_f1()
    threshold = round((best.counts.f1 or 0) / 2, 2) if best else config.threshold
    return Matcher(
        initial_matcher.entity_type,
        config.model_copy(update={"threshold": max(threshold, 0.01)}),
        initial_matcher.model,
    )


def _fit_correction(features: Features, match: BoolArray) -> TuningCorrection:
    values = np.column_stack(list(features.values()))
    mean, scale = values.mean(axis=0), np.maximum(values.std(axis=0), 0.2)
    design_matrix = np.column_stack([np.ones(len(match)), (values - mean) / scale])
    penalty = np.array([OFFSET_PENALTY] * 2 + [PENALTY] * (len(features) - 1))
    # As in the built-in model, agreement features have non-negative coefficients.
    lower_bounds = [
        -np.inf,
        (MIN_BUILT_IN_WEIGHT - 1) * scale[0],
        *(-np.inf if name in CONTEXT_FEATURES else 0 for name in list(features)[1:]),
    ]

    def compute_loss(weights: FloatArray) -> tuple[float, FloatArray]:
        log_odds = features[BUILT_IN_FEATURE] + design_matrix @ weights
        total = np.logaddexp(0, np.where(match, -log_odds, log_odds)).sum() + penalty @ weights**2
        return total, (sigmoid(log_odds) - match) @ design_matrix + 2 * penalty * weights

    # NumPy and SciPy each have a BLAS, whose idle threads would compete for the cores.
    with threadpool_limits(1, "blas"):
        bounds = Bounds(lower_bounds)
        weights = minimize(compute_loss, np.zeros(len(penalty)), jac=True, method="L-BFGS-B", bounds=bounds).x
    coefficients = (weights[1:] / scale).round(3)
    nonzero_coefficients = {name: value for name, value in zip(features, coefficients.tolist(), strict=True) if value}
    return TuningCorrection(offset=round(float(weights[0] - mean @ coefficients), 3), coefficients=nonzero_coefficients)
