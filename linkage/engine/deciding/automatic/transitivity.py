"""Finds the level of a table's scores at which its pairs agree best with the entities that they form.

On a new kind of data the networks rank pairs well, but all scores may be several log odds too high or too low.
If too high, entities chain and hold pairs that are no matches. If too low, they hold pairs that fall just short. Both
are visible without labels.
"""

from collections.abc import Callable
from functools import partial
from math import sqrt

import numpy as np

from linkage.engine.arrays import BoolArray, FloatArray, IntArray, sigmoid
from linkage.engine.clustering.agglomerative import cluster_records
from linkage.engine.comparing.comparison_data import ComparisonData
from linkage.engine.comparing.training_sample import MAX_SUBGRAPH_PAIR_COUNT
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.deciding.automatic.sampling import MAX_COUNTED_ENTITY_SIZE, RecordSample
from linkage.engine.parallel import parallel_map

THRESHOLDS = np.arange(-5.0, 4)
# The log posterior of a threshold rewards a low inconsistency and many matches, under a Gaussian prior around 0.
INCONSISTENCY_WEIGHT, MIN_INCONSISTENCY, MATCH_COUNT_WEIGHT, PRIOR_WEIGHT = 8, 0.1, 2, 0.3
# They keep a table with few matches near the prior.
PSEUDO_MATCH_COUNT, PSEUDO_PAIR_COUNT = 30, 3
# Households, and the invoices of one vendor, are transitive too. So scores rise only as far as many records have a
# match already, and as far as those matches are inconsistent.
MAX_OFFSET_PER_MATCHED_FRACTION, MAX_OFFSET_PER_INCONSISTENCY = 8, 15


def estimate_offset(
    comparisons: ComparisonData,
    sample: RecordSample,
    sample_log_odds: FloatArray,
    compute_log_odds: Callable[[ComparisonVectors], FloatArray],
) -> float:
    """Return the log odds to add to every pair. Linking two sources has no transitivity, and gets 0."""
    if comparisons.pair_space.is_bipartite:
        return 0.0
    if sample.is_sampled_record.all():
        pairs, log_odds = sample.candidates.pairs, sample_log_odds
    else:
        vectors = comparisons.candidates[np.flatnonzero(_select_subgraph(comparisons, sample.seed))]
        pairs, log_odds = vectors.pairs, compute_log_odds(vectors)
    if comparisons.record_ranks is not None:
        pairs = pairs.remap_records(comparisons.record_ranks)
    matches, is_matched = sample.candidates.pairs[sample_log_odds > 0], np.zeros_like(sample.is_sampled_record)
    is_matched[matches.left] = is_matched[matches.right] = True
    matched_fraction = float(is_matched[sample.is_sampled_record].sum()) / max(int(sample.is_sampled_record.sum()), 1)
    return round(min(_estimate_graph_offset(pairs, log_odds), MAX_OFFSET_PER_MATCHED_FRACTION * matched_fraction), 2)


def _estimate_graph_offset(pairs: Pairs, log_odds: FloatArray) -> float:
    edges = pairs[log_odds > THRESHOLDS[0]]
    is_linked = np.bincount(np.append(edges.left, edges.right), minlength=pairs.right.max(initial=0) + 1) > 0
    indices = np.flatnonzero(is_linked[pairs.left] & is_linked[pairs.right])
    if not len(indices):
        return 0.0
    pairs, log_odds = pairs[indices].remap_records(np.cumsum(is_linked) - 1), log_odds[indices]
    pair_space = PairSpace.from_record_counts([int(is_linked.sum())])
    measure = partial(_measure_inconsistency, pair_space, pairs)
    discounted, undiscounted = np.transpose(list(parallel_map(measure, log_odds - THRESHOLDS[:, None])))
    match_counts = (log_odds > THRESHOLDS[:, None]).sum(axis=1)
    # A large inconsistent cluster may be a chain, and lowers the scores. It must not raise those of all other pairs.
    return min(_select_offset(values, match_counts) for values in (discounted, np.maximum(discounted, undiscounted)))


def _select_offset(inconsistencies: FloatArray, match_counts: IntArray) -> float:
    """Return the negated posterior mean of the threshold. The arrays have an element for each of THRESHOLDS."""
    log_posterior = (
        MATCH_COUNT_WEIGHT * np.log(match_counts + PSEUDO_MATCH_COUNT)
        - INCONSISTENCY_WEIGHT * np.log(inconsistencies + MIN_INCONSISTENCY)
        - PRIOR_WEIGHT * THRESHOLDS**2
    )
    offset = -np.average(THRESHOLDS, weights=np.exp(log_posterior - log_posterior.max()))
    return float(min(offset, MAX_OFFSET_PER_INCONSISTENCY * np.interp(0, THRESHOLDS, inconsistencies)))


def _measure_inconsistency(pair_space: PairSpace, pairs: Pairs, log_odds: FloatArray) -> FloatArray:
    """Return one minus the F1 between the pairs above 0 and the pairs inside the clusters that they form.

    The first of the two values discounts large clusters, so that a consistent one cannot hide the errors of the others.
    """
    cluster_ids, _ = cluster_records(pair_space, pairs, sigmoid(log_odds), Labels())
    is_match, is_inner = log_odds > 0, cluster_ids[pairs.left] == cluster_ids[pairs.right]
    sizes = np.bincount(cluster_ids)[cluster_ids]
    discounts = np.minimum(MAX_COUNTED_ENTITY_SIZE / np.maximum(sizes[pairs.left], sizes[pairs.right]), 1) ** 2
    weights = np.array([discounts, np.ones(len(pairs))])
    error_counts, pair_counts = weights @ (is_match != is_inner), weights @ is_match + weights @ is_inner
    return (error_counts + PSEUDO_PAIR_COUNT) / (pair_counts + 2 * PSEUDO_PAIR_COUNT)


def _select_subgraph(comparisons: ComparisonData, seed: int) -> BoolArray:
    """Mark about MAX_SUBGRAPH_PAIR_COUNT candidates: all those among a uniform sample of the records."""
    pairs, is_searched = comparisons.candidates.pairs, comparisons.is_from_searching
    is_member = comparisons.select_records(sqrt(MAX_SUBGRAPH_PAIR_COUNT / comparisons.searched_count), seed)
    return is_member[pairs.left] & is_member[pairs.right] & is_searched
