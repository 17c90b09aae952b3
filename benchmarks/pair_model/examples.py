"""The training examples of each network, from one compared dataset."""

from dataclasses import dataclass, replace

import numpy as np

from benchmarks.pair_model.corpus import ComparedDataset
from benchmarks.pair_model.optimizer import Examples
from linkage.engine.arrays import BoolArray, FloatArray, IntArray, sigmoid
from linkage.engine.data.pairs import Pairs
from linkage.engine.deciding.automatic.competitors import MAX_LOG_ODDS, MIN_LOG_ODDS
from linkage.engine.deciding.automatic.context_features import build_context_features
from linkage.engine.deciding.automatic.fitted import AutomaticFit
from linkage.engine.deciding.automatic.model import estimate_table_parameters
from linkage.engine.deciding.automatic.pair_features import (
    TOTAL_FEATURES,
    TableStatistics,
    add_fellegi_sunter_features,
    build_pair_features,
)
from linkage.engine.deciding.automatic.sampling import draw_record_sample
from linkage.engine.deciding.automatic.score_distribution import estimate_score_distributions

# A pair whose records each match or resemble n others has the weight n ** -ENTITY_SIZE_EXPONENT.
ENTITY_SIZE_EXPONENT = 0.6


@dataclass(frozen=True)
class AdaptedDataset:
    fitted: AutomaticFit
    examples: Examples


def build_initial_examples(dataset: ComparedDataset, example_count: int) -> Examples:
    sample = draw_record_sample(dataset.comparisons, 0)
    features = build_pair_features(sample.candidates, TableStatistics.from_sample(sample))
    is_match = dataset.ground_truth.find_indices(sample.candidates.pairs) >= 0
    # The first total is the information in the pair's agreement, a rough score.
    errors = np.abs(is_match - sigmoid(5 * features.shared[:, TOTAL_FEATURES.start] - 1.5))
    weights = _weight_pairs(sample.candidates.pairs, is_match | (errors > 0.5), sample.is_sampled_record)
    indices, weights = _sample_by_error(is_match, errors, weights, example_count)
    return Examples.from_features(features.select_pairs(indices), is_match[indices], weights)


def adapt_to_dataset(dataset: ComparedDataset, example_count: int) -> AdaptedDataset:
    """Fit the table's parameters as a run does, and build the examples of the pair network."""
    sample = draw_record_sample(dataset.comparisons, 0)
    candidates, (fitted, initial_log_odds) = sample.candidates, estimate_table_parameters(sample)
    scores = np.array([initial_log_odds, fitted.compute_cheap_log_odds(candidates)])
    is_match = dataset.ground_truth.find_indices(candidates.pairs) >= 0
    errors = np.abs(is_match - sigmoid(scores / 1.5)).max(axis=0)
    weights = _weight_pairs(candidates.pairs, is_match | (errors > 0.5), sample.is_sampled_record)
    indices, weights = _sample_by_error(is_match, errors, weights, example_count)
    features = build_pair_features(candidates[indices], fitted.table)
    weights_by_field = fitted.fellegi_sunter.compute_weights(candidates[indices])
    features = add_fellegi_sunter_features(features, candidates[indices], fitted.fellegi_sunter, weights_by_field)
    return AdaptedDataset(fitted, Examples.from_features(features, is_match[indices], weights))


def distort_scores(log_odds: FloatArray, is_bipartite: bool, rng: np.random.Generator) -> FloatArray:
    """Imitate scores on a new kind of data: compressed, noisy, and shifted unless transitivity corrects that."""
    shift = rng.normal(-0.5, 1) if is_bipartite else rng.normal(0, 0.4)
    noise = rng.normal(shift, rng.uniform(0, 1.3), len(log_odds))
    return np.where(log_odds > MIN_LOG_ODDS, log_odds * rng.uniform(0.65, 1.05) + noise, log_odds)


def build_context_examples(dataset: ComparedDataset, log_odds: FloatArray, example_count: int) -> Examples:
    """A dataset with duplicate-free sources gives half of its weight to examples in which that is not declared."""
    declared_space, pairs = dataset.comparisons.pair_space, dataset.comparisons.candidates.pairs
    is_match, is_sampled = dataset.ground_truth.find_indices(pairs) >= 0, np.ones(declared_space.record_count, bool)
    distributions = estimate_score_distributions(declared_space, pairs, log_odds, is_sampled)
    pair_spaces, parts = [declared_space], []
    if declared_space.has_duplicate_free_source:
        pair_spaces.append(replace(declared_space, is_duplicate_free=np.zeros(declared_space.source_count, bool)))
    for pair_space in pair_spaces:
        indices, features = build_context_features(pair_space, pairs, log_odds, distributions)
        weights = _weight_pairs(pairs, is_match | (log_odds > 0), is_sampled)[indices] / len(pair_spaces)
        errors = np.abs(is_match[indices] - sigmoid(log_odds[indices] / 2))
        rows, weights = _sample_by_error(is_match[indices], errors, weights, example_count)
        offsets = np.minimum(log_odds[indices[rows]], MAX_LOG_ODDS)
        parts.append(Examples.from_features(features.select_pairs(rows), is_match[indices[rows]], weights, offsets))
    return Examples.concatenate(parts)


def _weight_pairs(pairs: Pairs, is_similar: BoolArray, is_sampled_record: BoolArray) -> FloatArray:
    """Weight the pairs such that the matches and hard negatives, which `is_similar` marks, sum to about 1.

    Neither a large entity nor a large group of similar entities dominates that sum.
    """
    similar_pairs = pairs[is_similar]
    degrees = np.bincount(np.append(similar_pairs.left, similar_pairs.right), minlength=len(is_sampled_record))
    weights = np.minimum(degrees[pairs.left], degrees[pairs.right]).clip(1) ** -ENTITY_SIZE_EXPONENT
    return weights / (weights @ is_similar + 0.05 * is_sampled_record.sum() + 15)


def _sample_by_error(
    is_match: BoolArray, errors: FloatArray, weights: FloatArray, example_count: int
) -> tuple[IntArray, FloatArray]:
    """Return an importance sample that favours hard pairs, and weights that leave the loss unbiased."""
    probability = weights * (errors**0.7 + np.where(is_match, 0.1, 0.004))
    for _ in range(6):
        probability = np.minimum(1, probability * example_count / max(probability.sum(), 1e-9))
    indices = np.flatnonzero(np.random.default_rng(0).random(len(weights)) < probability)
    return indices, weights[indices] / probability[indices]
