"""Selects the pairs to label first: uncertain ones that decide many others, each unlike those before it."""

import numpy as np

from linkage.engine.arrays import FloatArray, IntArray, concatenate_ranges, logit, mark_run_starts, sigmoid
from linkage.engine.assignment import condition_on_labels
from linkage.engine.clustering.resolution import Clustering
from linkage.engine.comparing.comparison_data import ComparisonData
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.data.graph import find_connected_components
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.deciding.model import Fitted

MAX_QUERY_PAIRS, POOL_SIZE = 200, 3000
# No cluster recurs within this many consecutive queries, and one query of as many is a non-candidate.
QUERY_BATCH_SIZE = 10
# Models are overconfident, so uncertainty is computed from log odds divided by this.
TEMPERATURE = 2
# Below this uncertainty a label is more likely to be wrong than the model. The first few pairs are queried anyway.
MIN_UNCERTAINTY, MIN_QUERY_COUNT = 0.05, 20
MIN_CANDIDATE_PROBABILITY, MIN_NON_CANDIDATE_PROBABILITY = 1e-6, 0.1
# A non-candidate is scored only if it agrees this closely in some field.
MAX_AGREEMENT_DISTANCE = 0.3


def select_query_pairs(
    comparisons: ComparisonData,
    fitted_model: Fitted,
    match_probability: FloatArray,
    clustering: Clustering,
    labels: Labels,
) -> Pairs:
    """Return up to MAX_QUERY_PAIRS unlabelled candidates, best first, interleaved with likely missed matches."""
    candidates, core_ids = comparisons.candidates, clustering.core_cluster_ids
    probability = condition_on_labels(candidates.pairs, match_probability, labels, comparisons.pair_space)
    cluster_ids = find_connected_components(len(core_ids), labels.must_link.remap_records(core_ids))[core_ids]
    pool_indices, utility, cluster_pairs = _build_query_pool(candidates.pairs, probability, cluster_ids, labels)
    labelled_features = _build_features(candidates[candidates.pairs.find_indices(labels.pairs)])
    order = _select_diverse_queries(
        _build_features(candidates[pool_indices]), labelled_features, utility, cluster_pairs
    )
    queries = candidates.pairs[pool_indices[order]].packed
    missed = _find_missed_matches(comparisons, fitted_model, clustering.cluster_ids)
    missed = missed[candidates.pairs.find_indices(missed) < 0][: MAX_QUERY_PAIRS // QUERY_BATCH_SIZE]
    insertion_indices = np.minimum(np.arange(1, len(missed) + 1) * (QUERY_BATCH_SIZE - 1), len(queries))
    return Pairs.from_packed(np.insert(queries, insertion_indices, missed.packed))


def _build_query_pool(
    pairs: Pairs, probability: FloatArray, cluster_ids: IntArray, labels: Labels
) -> tuple[IntArray, FloatArray, Pairs]:
    """For each two clusters with no label between them, return a pair's index, its utility and the two clusters."""
    labelled_cluster_pairs = Pairs.union([labels.pairs.remap_records(cluster_ids)])
    indices = np.flatnonzero(probability > MIN_CANDIDATE_PROBABILITY)
    indices = indices[cluster_ids[pairs.left[indices]] != cluster_ids[pairs.right[indices]]]
    cluster_pairs = pairs[indices].remap_records(cluster_ids)
    order = np.argsort(cluster_pairs.packed, kind="stable")
    indices, cluster_pairs = indices[order], cluster_pairs[order]
    starts = np.flatnonzero(mark_run_starts(cluster_pairs.packed))
    pair_counts = np.diff(starts, append=len(indices))
    mean_probability = np.add.reduceat(sigmoid(logit(probability[indices]) / TEMPERATURE), starts) / pair_counts
    uncertainty = np.minimum(mean_probability, 1 - mean_probability)
    utility = uncertainty**2 * pair_counts * (labelled_cluster_pairs.find_indices(cluster_pairs[starts]) < 0)
    required_queries = np.sort(uncertainty[utility > 0])[::-1][: max(MIN_QUERY_COUNT - len(labels), 0)]
    utility[uncertainty < required_queries.min(initial=MIN_UNCERTAINTY)] = 0
    best = np.argsort(-utility, kind="stable")[: min(POOL_SIZE, np.count_nonzero(utility))]
    best_indices = indices[concatenate_ranges(starts[best], pair_counts[best])]
    return _find_median_pairs(best_indices, pair_counts[best], probability), utility[best], cluster_pairs[starts[best]]


def _find_median_pairs(indices: IntArray, group_sizes: IntArray, probability: FloatArray) -> IntArray:
    """Return the index with the median probability in each consecutive group of `indices`."""
    order = np.lexsort((-probability[indices], np.repeat(np.arange(len(group_sizes)), group_sizes)))
    return indices[order[np.cumsum(group_sizes) - group_sizes + (group_sizes - 1) // 2]]


def _build_features(vectors: ComparisonVectors) -> FloatArray:
    is_present = ~np.isnan(vectors.distances)
    return np.vstack([np.ones(len(vectors)), np.nan_to_num(1 - 2 * vectors.distances), is_present / 2]).T


def _select_diverse_queries(
    features: FloatArray, labelled_features: FloatArray, utility: FloatArray, cluster_pairs: Pairs
) -> list[int]:
    """Greedy Bayesian experimental design: rank by utility times predictive variance given the previous queries."""
    covariance = np.linalg.inv(np.eye(features.shape[1]) + labelled_features.T @ labelled_features / 4)
    variance = ((features @ covariance) * features).sum(axis=1)
    earliest_ranks, selected_indices = np.zeros(len(features)), list[int]()
    for rank in range(min(MAX_QUERY_PAIRS, len(features))):
        scores = utility * variance * np.where(earliest_ranks > rank, 1e-9, 1)
        scores[selected_indices] = -np.inf
        selected_indices.append(best := int(np.argmax(scores)))
        direction = covariance @ features[best]
        gain = 1 / (4 + features[best] @ direction)
        covariance -= gain * np.outer(direction, direction)
        variance -= gain * (features @ direction) ** 2
        for cluster_id in (cluster_pairs.left[best], cluster_pairs.right[best]):
            shares_cluster = (cluster_pairs.left == cluster_id) | (cluster_pairs.right == cluster_id)
            earliest_ranks[shares_cluster] = rank + QUERY_BATCH_SIZE
    return selected_indices


def _find_missed_matches(comparisons: ComparisonData, fitted_model: Fitted, cluster_ids: IntArray) -> Pairs:
    """Return the plausible sampled non-candidates between clusters that may still merge, most probable first."""
    sample, pair_space = comparisons.non_candidate_sample, comparisons.pair_space
    sample = sample[(sample.distances <= MAX_AGREEMENT_DISTANCE).any(axis=0)]
    pairs, probability = sample.pairs, fitted_model.predict(sample)
    is_plausible = (probability >= MIN_NON_CANDIDATE_PROBABILITY) & (
        cluster_ids[pairs.left] != cluster_ids[pairs.right]
    )
    cluster_sizes = np.bincount(cluster_ids)
    for records, partners in ((pairs.left, pairs.right), (pairs.right, pairs.left)):
        is_constrained = pair_space.is_duplicate_free[pair_space.get_source_indices(partners)]
        is_plausible &= ~is_constrained | (cluster_sizes[cluster_ids[records]] == 1)
    return pairs[is_plausible][np.argsort(-probability[is_plausible], kind="stable")]
