"""The constraints on whole clusters: duplicate-free sources and distinct rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from linkage.engine.arrays import BoolArray, IntArray, concatenate_ranges, mark_run_starts, sort_distinct
from linkage.engine.data.encoded_rules import EncodedRule
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Pairs


@dataclass(frozen=True)
class ClusterConstraints:
    pair_space: PairSpace
    distinct_rules: Sequence[EncodedRule] = ()

    def mark_blocked_edges(self, cluster_ids: IntArray, edges: Pairs) -> BoolArray:
        """Mark the pairs of cluster ids whose merge would violate a constraint."""
        is_blocked = np.zeros(len(edges), bool)
        for source_cluster_ids in self._split_duplicate_free(cluster_ids):
            has_record = np.zeros(len(cluster_ids), bool)
            has_record[source_cluster_ids] = True
            is_blocked |= has_record[edges.left] & has_record[edges.right]
        for rule in self.distinct_rules:
            is_blocked |= mark_distinct_clusters(rule, cluster_ids, edges)
        return is_blocked

    def mark_violating_records(self, cluster_ids: IntArray, cannot_link: Pairs) -> BoolArray:
        """Mark the records of each cluster that violates a constraint or holds a pair of `cannot_link`."""
        is_violating = np.zeros(len(cluster_ids), bool)
        for source_cluster_ids in map(np.sort, self._split_duplicate_free(cluster_ids)):
            is_violating[source_cluster_ids[~mark_run_starts(source_cluster_ids)]] = True
        for pairs in (cannot_link, *(find_violating_pairs(rule, cluster_ids) for rule in self.distinct_rules)):
            edges = pairs.remap_records(cluster_ids)
            is_violating[edges.left[edges.left == edges.right]] = True
        return is_violating[cluster_ids]

    def _split_duplicate_free(self, cluster_ids: IntArray) -> list[IntArray]:
        return list(compress(self.pair_space.split_by_source(cluster_ids), self.pair_space.is_duplicate_free))


def mark_distinct_clusters(rule: EncodedRule, cluster_ids: IntArray, edges: Pairs) -> BoolArray:
    """Mark the pairs of cluster ids between which `rule` applies to two records.

    Values that both clusters hold are skipped. So where a label has joined two different values, further records with
    either value can join too.
    """
    entries = _list_cluster_values(rule, cluster_ids, np.append(edges.left, edges.right))
    edge_indices, left = _gather_values(entries, edges.left)
    indices, right = _gather_values(entries, edges.right[edge_indices])
    edge_indices, left = edge_indices[indices], left[indices]
    is_distinct = rule.mark_pairs(Pairs(left, right))
    for cluster_id, representative in ((edges.right, left), (edges.left, right)):
        is_distinct &= entries.find_indices(Pairs(cluster_id[edge_indices], representative)) < 0
    return np.bincount(edge_indices[is_distinct], minlength=len(edges)) > 0


def find_violating_pairs(rule: EncodedRule, cluster_ids: IntArray) -> Pairs:
    """Return at least one pair that `rule` applies to from each cluster that holds any."""
    record_indices = np.flatnonzero(rule.representatives >= 0)
    keys = Pairs(cluster_ids[record_indices], rule.representatives[record_indices]).packed
    record_indices = record_indices[np.unique(keys, return_index=True)[1]]
    parts = [Pairs()]
    # Each iteration compares the first remaining record of each cluster with the others, and drops it.
    while len(record_indices):
        is_first = mark_run_starts(cluster_ids[record_indices])
        first_indices = record_indices[is_first][np.cumsum(is_first) - 1][~is_first]
        record_indices = record_indices[~is_first]
        pairs = Pairs.from_unordered(first_indices, record_indices)
        parts.append(pairs[rule.mark_pairs(pairs)])
        record_indices = record_indices[~np.isin(cluster_ids[record_indices], cluster_ids[parts[-1].left])]
    return Pairs.union(parts)


def _list_cluster_values(rule: EncodedRule, cluster_ids: IntArray, requested_ids: IntArray) -> Pairs:
    """Return the sorted, distinct (cluster id, representative) entries of the requested clusters."""
    is_requested = np.zeros(len(cluster_ids), bool)
    is_requested[requested_ids] = True
    entries = Pairs(cluster_ids, rule.representatives)[is_requested[cluster_ids] & (rule.representatives >= 0)]
    return Pairs.from_packed(sort_distinct(entries.packed))


def _gather_values(entries: Pairs, requested_ids: IntArray) -> tuple[IntArray, IntArray]:
    """Return, for each entry of each requested cluster, the index into `requested_ids` and the representative."""
    starts = np.searchsorted(entries.left, requested_ids)
    counts = np.searchsorted(entries.left, requested_ids, "right") - starts
    return np.repeat(np.arange(len(requested_ids)), counts), entries.right[concatenate_ranges(starts, counts)]
