"""Adapts the pretrained networks to a table: first without labels, and then to any labels."""

from typing import Literal

import numpy as np

from linkage.engine.arrays import FloatArray, sigmoid
from linkage.engine.comparing.comparison_data import ComparisonData
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.data.pairs import Pairs
from linkage.engine.deciding.automatic.cascade import Cascade
from linkage.engine.deciding.automatic.correction import (
    build_context_regressors,
    build_pair_regressors,
    estimate_selection_bias,
    fit_coefficients,
)
from linkage.engine.deciding.automatic.fitted import NETWORK_BATCH_SIZE, AutomaticFit, map_batches
from linkage.engine.deciding.automatic.match_weights import estimate_parameters
from linkage.engine.deciding.automatic.network import apply_ensemble, limit_blas_threads
from linkage.engine.deciding.automatic.pair_features import TableStatistics, build_pair_features
from linkage.engine.deciding.automatic.review_band import estimate_thresholds
from linkage.engine.deciding.automatic.sampling import RecordSample, draw_record_sample
from linkage.engine.deciding.automatic.score_distribution import estimate_score_distributions
from linkage.engine.deciding.automatic.self_training import fit_ranking_coefficients
from linkage.engine.deciding.automatic.transitivity import THRESHOLDS, estimate_offset
from linkage.engine.deciding.model import Model, TrainingData

MAX_LABEL_COUNT = 10_000
MIN_CASCADE_CANDIDATE_COUNT = 300_000
# The evidence is weak if at least MIN_UNCERTAIN_COUNT pairs are within this distance of probability 0.5, and they are
# more than this fraction of the pairs above it. RECOMMENDED_LABEL_COUNT labels end the warning.
UNCERTAIN_MARGIN, MIN_UNCERTAIN_COUNT, MAX_UNCERTAIN_RATIO, RECOMMENDED_LABEL_COUNT = 0.3, 10, 0.3, 20
WEAK_EVIDENCE_WARNING = (
    "The evidence in this data is weak: many pairs could go either way. "
    f"Label {RECOMMENDED_LABEL_COUNT} of the suggested pairs and run again."
)


class Automatic(Model):
    """Automatic: a model trained on many kinds of data, which adapts to yours and learns from any labels."""

    method: Literal["automatic"] = "automatic"

    def fit(self, training: TrainingData) -> AutomaticFit:
        return _fit_and_score(training)[0]

    def fit_and_predict(self, training: TrainingData, candidates: ComparisonVectors) -> tuple[AutomaticFit, FloatArray]:
        fitted, scored_pairs, scores = _fit_and_score(training)
        network_log_odds = _expand_scores(candidates.pairs, scored_pairs, scores)
        return fitted, sigmoid(fitted.compute_log_odds(candidates, network_log_odds))


def _expand_scores(pairs: Pairs, scored_pairs: Pairs, scores: FloatArray) -> FloatArray:
    """Return an element for each of `pairs`: its score if it is in `scored_pairs`, and otherwise NaN."""
    expanded = np.full(len(pairs), np.nan)
    expanded[pairs.find_indices(scored_pairs)] = scores
    return expanded


@limit_blas_threads()
def _fit_and_score(training: TrainingData) -> tuple[AutomaticFit, Pairs, FloatArray]:
    """Return the fit, the candidates that the networks scored for it, and those network log odds."""
    comparisons, sample = training.comparisons, draw_record_sample(training.comparisons, training.seed)
    fitted, initial_log_odds = estimate_table_parameters(sample)
    network_log_odds = fitted.compute_network_log_odds(sample.candidates, initial_log_odds)
    fitted = adjust_offset(fitted, comparisons, sample, network_log_odds)
    is_large = comparisons.searched_count >= MIN_CASCADE_CANDIDATE_COUNT
    scored_pairs, scores = sample.candidates.pairs, network_log_odds
    if not is_large:
        fitted, scored_pairs, scores = _learn_from_entities(fitted, comparisons, sample, network_log_odds)
    fitted, log_odds = _describe_scores(fitted, sample, network_log_odds)
    if len(training.labels):
        fitted, log_odds = _learn_from_labels(fitted, sample, training, network_log_odds)
    probability = fitted.apply_context(sample.candidates.pairs, sigmoid(log_odds), sample.pair_space)
    thresholds = estimate_thresholds(probability, sample.candidate_weight, sample.pair_space)
    fitted = fitted.model_copy(update={"thresholds": thresholds})
    if len(training.labels) < RECOMMENDED_LABEL_COUNT and _is_evidence_weak(probability):
        fitted = fitted.model_copy(update={"is_uncertain": True, "warnings": [WEAK_EVIDENCE_WARNING]})
    if is_large:
        cascade = Cascade.from_scores(fitted.compute_cheap_log_odds(sample.candidates), log_odds)
        fitted = fitted.model_copy(update={"cascade": cascade})
    return fitted, scored_pairs, scores


def compute_initial_log_odds(vectors: ComparisonVectors, table: TableStatistics) -> FloatArray:
    """Score pairs without any estimate of what matches look like in this table."""

    def apply_network(batch: slice) -> FloatArray:
        return apply_ensemble("initial", build_pair_features(vectors[batch], table))

    return map_batches(apply_network, len(vectors), NETWORK_BATCH_SIZE)


def estimate_table_parameters(sample: RecordSample) -> tuple[AutomaticFit, FloatArray]:
    """Return a fit that has what the pair network needs to know of the table, and the candidates' initial log odds."""
    table = TableStatistics.from_sample(sample)
    initial_log_odds = compute_initial_log_odds(sample.candidates, table)
    fitted = AutomaticFit(
        table=table,
        fellegi_sunter=estimate_parameters(sample, initial_log_odds),
        has_single_field=bool((sample.vectors.distances > 0).any(axis=1).sum() <= 1),
    )
    return fitted, initial_log_odds


def adjust_offset(
    fitted: AutomaticFit, comparisons: ComparisonData, sample: RecordSample, network_log_odds: FloatArray | None = None
) -> AutomaticFit:
    log_odds = fitted.compute_log_odds(sample.candidates, network_log_odds)
    cascade = None
    if comparisons.searched_count >= MIN_CASCADE_CANDIDATE_COUNT:
        # No offset changes the decision on a pair beyond this margin.
        cascade = Cascade.from_scores(fitted.compute_cheap_log_odds(sample.candidates), log_odds, abs(THRESHOLDS).max())
    compute_log_odds = fitted.model_copy(update={"cascade": cascade}).compute_log_odds
    return fitted.model_copy(update={"offset": estimate_offset(comparisons, sample, log_odds, compute_log_odds)})


def _describe_scores(
    fitted: AutomaticFit, sample: RecordSample, network_log_odds: FloatArray
) -> tuple[AutomaticFit, FloatArray]:
    """Return `fitted` with the distributions of the sampled candidates' log odds, and those log odds."""
    pairs, log_odds = sample.candidates.pairs, fitted.compute_log_odds(sample.candidates, network_log_odds)
    distributions = estimate_score_distributions(sample.pair_space, pairs, log_odds, sample.is_sampled_record)
    return fitted.model_copy(update={"score_distributions": distributions}), log_odds


def _learn_from_entities(
    fitted: AutomaticFit, comparisons: ComparisonData, sample: RecordSample, network_log_odds: FloatArray
) -> tuple[AutomaticFit, Pairs, FloatArray]:
    """Return `fitted` with its ranking coefficients, all searched candidates, and their network log odds."""
    searched = comparisons.select_candidates(np.flatnonzero(comparisons.is_from_searching))
    scores = _expand_scores(searched.candidates.pairs, sample.candidates.pairs, network_log_odds)
    indices = np.flatnonzero(np.isnan(scores))
    scores[indices] = fitted.compute_network_log_odds(searched.candidates[indices])
    fitted, _ = _describe_scores(fitted, sample, network_log_odds)
    coefficients = fit_ranking_coefficients(fitted, searched, fitted.compute_log_odds(searched.candidates, scores))
    return fitted.model_copy(update={"ranking_coefficients": coefficients}), searched.candidates.pairs, scores


def _learn_from_labels(
    fitted: AutomaticFit, sample: RecordSample, training: TrainingData, network_log_odds: FloatArray
) -> tuple[AutomaticFit, FloatArray]:
    """Correct the pairwise log odds, which also changes every context; then correct what remains in context."""
    selected = np.random.default_rng(training.seed).permutation(len(training.labels))[:MAX_LABEL_COUNT]
    labelled_pairs, is_match = training.labels.pairs[selected], training.labels.is_match[selected]
    pair_space, candidates = sample.pair_space, training.comparisons.candidates
    is_labelled_record = np.zeros(pair_space.record_count, bool)
    is_labelled_record[labelled_pairs.left] = is_labelled_record[labelled_pairs.right] = True
    vectors = candidates[is_labelled_record[candidates.pairs.left] | is_labelled_record[candidates.pairs.right]]
    label_indices = vectors.pairs.find_indices(labelled_pairs)

    log_odds = fitted.compute_log_odds(vectors)
    sample_log_odds = fitted.compute_log_odds(sample.candidates, network_log_odds)
    selection_bias = estimate_selection_bias(
        log_odds[label_indices], is_match, sample_log_odds, sample.candidate_weight
    )
    labelled_vectors = vectors[label_indices]
    match_weights = fitted.fellegi_sunter.compute_weights(labelled_vectors)
    regressors = build_pair_regressors(labelled_vectors, log_odds[label_indices], match_weights)
    rescored_indices, _, rescored = fitted.rescore_in_context(vectors.pairs, log_odds, pair_space)
    log_odds[rescored_indices] = rescored
    coefficients = fit_coefficients(regressors, log_odds[label_indices] + selection_bias, is_match)
    fitted = fitted.model_copy(update={"pair_coefficients": coefficients})
    fitted, sample_log_odds = _describe_scores(fitted, sample, network_log_odds)

    rescored_indices, features, rescored = fitted.rescore_in_context(
        vectors.pairs, fitted.compute_log_odds(vectors), pair_space
    )
    _, rows, label_rows = np.intersect1d(rescored_indices, label_indices, return_indices=True)
    regressors = build_context_regressors(features.select_pairs(rows), rescored[rows])
    coefficients = fit_coefficients(regressors, rescored[rows] + selection_bias, is_match[label_rows])
    return fitted.model_copy(update={"context_coefficients": coefficients}), sample_log_odds


def _is_evidence_weak(probability: FloatArray) -> bool:
    uncertain_count = np.count_nonzero(np.abs(probability - 0.5) < UNCERTAIN_MARGIN)
    confident_count = np.count_nonzero(probability >= 0.5 + UNCERTAIN_MARGIN)
    return bool(uncertain_count >= max(MIN_UNCERTAIN_COUNT, MAX_UNCERTAIN_RATIO * confident_count))
