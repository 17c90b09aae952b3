"""The automatic model after its adaptation to one table."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from linkage.engine.arrays import BoolArray, FloatArray, IntArray, logit, sigmoid
from linkage.engine.assignment import normalize_competing_pairs
from linkage.engine.comparing.fields import Field
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.data.decisions import DEFAULT_THRESHOLDS, Thresholds
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Pairs
from linkage.engine.deciding.automatic.cascade import Cascade
from linkage.engine.deciding.automatic.competitors import MAX_LOG_ODDS
from linkage.engine.deciding.automatic.conflicts import MAX_CONFLICT_LOG_ODDS, mark_conflicts
from linkage.engine.deciding.automatic.context_features import build_context_features
from linkage.engine.deciding.automatic.correction import (
    apply_coefficients,
    build_context_regressors,
    build_pair_regressors,
)
from linkage.engine.deciding.automatic.match_weights import FellegiSunterParameters
from linkage.engine.deciding.automatic.network import apply_ensemble, limit_blas_threads
from linkage.engine.deciding.automatic.pair_features import (
    TableStatistics,
    add_fellegi_sunter_features,
    build_pair_features,
)
from linkage.engine.deciding.automatic.score_distribution import ScoreDistribution
from linkage.engine.deciding.automatic.set_features import SetFeatures
from linkage.engine.deciding.diagnostics import MatchWeights, ModelDiagnostic
from linkage.engine.deciding.explanation import explain_by_field
from linkage.engine.deciding.model import Fitted, ScoreContribution
from linkage.engine.parallel import parallel_map

# Smaller batches spend their time in the interpreter, and larger ones outside the cache.
NETWORK_BATCH_SIZE, CASCADE_BATCH_SIZE = 12_000, 65_536
EXACT_DUPLICATE_LOG_ODDS, NO_VALUES_LOG_ODDS = 7.0, -9.0
# The pair networks, the initial network and Fellegi-Sunter err on different kinds of table, so a pair's score is their
# weighted mean. Where the last two are both below the minimum, the initial network stands in for the pair networks.
MIN_PLAUSIBLE_LOG_ODDS = -7
# The weights for at most the first of these field counts, and for at least the second. EM needs several fields.
FIELD_COUNTS, SCORE_WEIGHTS = (3, 5), ((0.6, 0.3, 0.1), (0.45, 0.15, 0.4))
# Common neighbours carry over to a new kind of table less well than competitors do, and clustering uses them again.
TRANSITIVE_CONTEXT_WEIGHT = 0.5
# With many fields, a low score shows a real disagreement, as between namesakes, even without a competitor.
# So an increase is weighted by the pair's probability, or by this minimum.
MIN_INCREASE_WEIGHT = 0.25


def map_batches(function: Callable[[slice], FloatArray], count: int, batch_size: int) -> FloatArray:
    if count <= batch_size:
        return function(slice(None)) if count else np.empty(0)
    batches = [slice(start, start + batch_size) for start in range(0, count, batch_size)]
    return np.concatenate(list(parallel_map(function, batches)))


class AutomaticFit(Fitted):
    """The networks are not stored here, so a change to their features needs a new `method`."""

    method: Literal["set_network"] = "set_network"
    table: TableStatistics
    fellegi_sunter: FellegiSunterParameters
    has_single_field: bool = False
    """At most one field varies, so equal records match however frequent their value is."""
    offset: float = 0
    """Added to the log odds of every pair. See `transitivity`."""
    ranking_coefficients: list[float] = []
    """See `self_training`."""
    score_distributions: list[ScoreDistribution] = []
    cascade: Cascade | None = None
    pair_coefficients: list[float] = []
    """Learned from labels, as are `context_coefficients`."""
    context_coefficients: list[float] = []
    is_uncertain: bool = False
    thresholds: Thresholds = DEFAULT_THRESHOLDS

    @property
    def has_weak_evidence(self) -> bool:
        return self.is_uncertain

    @property
    def suggested_thresholds(self) -> Thresholds:
        return self.thresholds

    def predict(self, vectors: ComparisonVectors) -> FloatArray:
        return sigmoid(self.compute_log_odds(vectors))

    @limit_blas_threads()
    def compute_log_odds(self, vectors: ComparisonVectors, network_log_odds: FloatArray | None = None) -> FloatArray:
        """`network_log_odds` has what is known of `compute_network_log_odds(vectors)`, and NaN elsewhere."""
        log_odds = np.full(len(vectors), np.nan)
        if self.cascade:
            log_odds = map_batches(
                lambda batch: self._decide_clear_pairs(vectors[batch]), len(vectors), CASCADE_BATCH_SIZE
            )
        indices = np.flatnonzero(np.isnan(log_odds))
        scores = log_odds[indices] if network_log_odds is None else network_log_odds[indices]
        vectors, unknown_indices = vectors[indices], np.flatnonzero(np.isnan(scores))
        scores[unknown_indices] = self.compute_network_log_odds(vectors[unknown_indices])
        log_odds[indices] = map_batches(
            lambda batch: self._correct_log_odds(vectors[batch], scores[batch]), len(indices), CASCADE_BATCH_SIZE
        )
        return log_odds

    @limit_blas_threads()
    def compute_network_log_odds(self, vectors: ComparisonVectors, initial: FloatArray | None = None) -> FloatArray:
        """Return the scores before the offset and the regressions. `initial` has the initial network's, if known."""

        def score_batch(batch: slice) -> FloatArray:
            return self._apply_networks(vectors[batch], None if initial is None else initial[batch])

        return map_batches(score_batch, len(vectors), NETWORK_BATCH_SIZE)

    def compute_cheap_log_odds(self, vectors: ComparisonVectors) -> FloatArray:
        return self.fellegi_sunter.sum_weights(self.fellegi_sunter.compute_weights(vectors))

    def _decide_clear_pairs(self, vectors: ComparisonVectors) -> FloatArray:
        """Return NaN for the pairs that need the networks."""
        assert self.cascade
        log_odds = self.cascade.decide_clear_pairs(self.compute_cheap_log_odds(vectors))
        accepted = np.flatnonzero(log_odds > 0)
        log_odds[accepted[mark_conflicts(vectors[accepted], self.table)]] = np.nan
        return log_odds

    def _apply_networks(self, vectors: ComparisonVectors, initial: FloatArray | None) -> FloatArray:
        features, parameters = build_pair_features(vectors, self.table), self.fellegi_sunter
        initial, weights = (
            apply_ensemble("initial", features) if initial is None else initial,
            parameters.compute_weights(vectors),
        )
        calibrated = parameters.calibration.calibrate_log_odds(parameters.sum_weights(weights))
        indices, adapted = np.flatnonzero(np.maximum(initial, calibrated) > MIN_PLAUSIBLE_LOG_ODDS), initial.copy()
        features = add_fellegi_sunter_features(
            features.select_pairs(indices), vectors[indices], parameters, weights[:, indices]
        )
        adapted[indices] = apply_ensemble("pair", features)
        score_weights = [np.interp(len(vectors.fields), FIELD_COUNTS, ends) for ends in np.transpose(SCORE_WEIGHTS)]
        return np.average([adapted, initial, calibrated], axis=0, weights=score_weights)

    def _correct_log_odds(self, vectors: ComparisonVectors, network_log_odds: FloatArray) -> FloatArray:
        log_odds = network_log_odds + self.offset
        if self.ranking_coefficients:
            indices = np.flatnonzero(log_odds > MIN_PLAUSIBLE_LOG_ODDS)
            log_odds[indices] += self._apply_regression(self.ranking_coefficients, vectors[indices], log_odds[indices])
        log_odds = self._apply_bounds(vectors, log_odds)
        if self.pair_coefficients:
            log_odds += self._apply_regression(self.pair_coefficients, vectors, log_odds)
        return np.where(np.isnan(vectors.distances).all(axis=0), np.minimum(log_odds, NO_VALUES_LOG_ODDS), log_odds)

    def _apply_regression(
        self, coefficients: list[float], vectors: ComparisonVectors, log_odds: FloatArray
    ) -> FloatArray:
        regressors = build_pair_regressors(vectors, log_odds, self.fellegi_sunter.compute_weights(vectors))
        return apply_coefficients(coefficients, regressors)

    def _apply_bounds(self, vectors: ComparisonVectors, log_odds: FloatArray) -> FloatArray:
        """Cap the log odds of conflicting records, and fix those of equal ones where there is a single field."""
        log_odds = np.where(mark_conflicts(vectors, self.table), np.minimum(log_odds, MAX_CONFLICT_LOG_ODDS), log_odds)
        is_exact_duplicate = self.has_single_field & (vectors.distances == 0).all(axis=0)
        return np.where(is_exact_duplicate, EXACT_DUPLICATE_LOG_ODDS, log_odds)

    def apply_context(self, pairs: Pairs, pairwise_probability: FloatArray, pair_space: PairSpace) -> FloatArray:
        indices, _, log_odds = self.rescore_in_context(pairs, logit(pairwise_probability), pair_space)
        probability = pairwise_probability.copy()
        probability[indices] = sigmoid(log_odds)
        return normalize_competing_pairs(pairs, probability, pair_space)

    @limit_blas_threads()
    def rescore_in_context(
        self, pairs: Pairs, log_odds: FloatArray, pair_space: PairSpace
    ) -> tuple[IntArray, SetFeatures, FloatArray]:
        """Return the indices of the rescored pairs, their context features and their new log odds."""
        indices, features = build_context_features(pair_space, pairs, log_odds, self.score_distributions)

        def apply_network(batch: slice) -> FloatArray:
            return apply_ensemble("context", features.select_pairs(batch))

        rescored = np.minimum(log_odds[indices], MAX_LOG_ODDS)
        changes = map_batches(apply_network, len(indices), NETWORK_BATCH_SIZE)
        if not pair_space.is_bipartite:
            changes *= TRANSITIVE_CONTEXT_WEIGHT
        elif len(self.table.fields) >= FIELD_COUNTS[-1]:
            changes *= np.where(changes > 0, np.maximum(sigmoid(rescored), MIN_INCREASE_WEIGHT), 1)
        rescored += changes
        if self.context_coefficients:
            rescored += apply_coefficients(self.context_coefficients, build_context_regressors(features, rescored))
        return indices, features, rescored

    def explain(self, vectors: ComparisonVectors) -> list[ScoreContribution]:
        def compute_partial_log_odds(is_included: BoolArray) -> FloatArray:
            copies = vectors[np.zeros(is_included.shape[1], int)]
            return self.compute_log_odds(copies.mask_fields(is_included))

        return explain_by_field(vectors, compute_partial_log_odds)

    def drawings(self, fields: Sequence[Field]) -> list[ModelDiagnostic]:
        parameters = self.fellegi_sunter.fields
        return [MatchWeights(fields, [field.marginal_m for field in parameters], [field.u[0] for field in parameters])]
