"""Applies a model's context within each connected component of the plausible pairs, so that they are independent."""

from math import ceil

import numpy as np

from linkage.engine.arrays import FloatArray, IntArray
from linkage.engine.data.graph import find_connected_components
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Pairs
from linkage.engine.deciding.model import Fitted
from linkage.engine.parallel import parallel_map

# The least probability of a plausible pair, in a table of up to LARGE_RECORD_COUNT records, and in any.
MIN_PLAUSIBLE_PROBABILITY, MAX_PLAUSIBILITY_THRESHOLD, LARGE_RECORD_COUNT = 0.0003, 0.01, 1_000_000
PAIRS_PER_BATCH = 100_000
# The context of a component takes about 500 bytes a pair.
MAX_COMPONENT_EDGE_COUNT, SPLITTING_THRESHOLDS = 2_000_000, (0.01, 0.03, 0.1, 0.3)


def get_plausibility_threshold(record_count: int) -> float:
    """It grows with a large table, in which more chance resemblances would join most records into one component."""
    return min(MIN_PLAUSIBLE_PROBABILITY * max(record_count / LARGE_RECORD_COUNT, 1), MAX_PLAUSIBILITY_THRESHOLD)


def compute_match_probability(
    fitted_model: Fitted,
    pair_space: PairSpace,
    pairs: Pairs,
    pairwise_probability: FloatArray,
    total_record_count: int | None = None,
) -> FloatArray:
    """A pair between two components keeps its pairwise probability, and affects no other pair.

    `total_record_count` is that of the whole table, if `pair_space` is a part of it.
    """
    threshold = get_plausibility_threshold(total_record_count or pair_space.record_count)
    component_ids = _find_bounded_components(pair_space.record_count, pairs, pairwise_probability, threshold)
    indices = np.flatnonzero(component_ids[pairs.left] == component_ids[pairs.right])
    batch_count, probability = ceil(len(indices) / PAIRS_PER_BATCH), pairwise_probability.copy()
    batch_indices = component_ids[pairs.left[indices]] % max(batch_count, 1)

    def apply_to_batch(batch_index: int) -> None:
        batch = indices[batch_indices == batch_index]
        record_indices, local_pairs = pairs[batch].reindex_records()
        local_space = pair_space.select_records(record_indices)
        probability[batch] = fitted_model.apply_context(local_pairs, pairwise_probability[batch], local_space)

    list(parallel_map(apply_to_batch, np.flatnonzero(np.bincount(batch_indices)).tolist()))
    return probability


def _find_bounded_components(record_count: int, pairs: Pairs, probability: FloatArray, threshold: float) -> IntArray:
    """Split each component of more than MAX_COMPONENT_EDGE_COUNT edges, by dropping its least probable ones."""
    edges, probability = pairs[probability >= threshold], probability[probability >= threshold]
    component_ids = find_connected_components(record_count, edges)
    for splitting_threshold in SPLITTING_THRESHOLDS if len(edges) > MAX_COMPONENT_EDGE_COUNT else ():
        edge_components = component_ids[edges.left]
        is_oversized = np.bincount(edge_components)[edge_components] > MAX_COMPONENT_EDGE_COUNT
        if not is_oversized.any():
            break
        is_retained = ~is_oversized | (probability >= splitting_threshold)
        edges, probability = edges[is_retained], probability[is_retained]
        component_ids = find_connected_components(record_count, edges)
    return component_ids
