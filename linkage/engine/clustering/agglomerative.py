"""Average-linkage clustering under constraints, so that one false match cannot chain two entities."""

from dataclasses import dataclass

import numpy as np

from linkage.engine.arrays import BoolArray, FloatArray, IntArray, mark_run_starts
from linkage.engine.clustering.constraints import ClusterConstraints
from linkage.engine.data.encoded_rules import NO_RULES, EncodedRules
from linkage.engine.data.graph import find_connected_components
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Labels, Pairs

# Two clusters merge if one pair between them is a match and all pairs between them reach this on average. It is well
# below 0.5 because a non-candidate counts as 0, though it may only have missing values.
MIN_AVERAGE_PROBABILITY = 0.25
# A compared pair below this probability counts against a merge, by up to the penalty. So a thin record that matches
# two different entities cannot join them.
MAX_PENALIZED_PROBABILITY, NON_MATCH_PENALTY = 0.05, 0.6
CORE_PROBABILITY = 0.95
# Searching pairs a record with about this many members of a cluster, whatever the cluster's size.
MAX_EXPECTED_DEGREE = 10
# A cluster merges into one that is this many times its size without being that one's best neighbour.
ABSORPTION_SIZE_RATIO = 10


@dataclass(frozen=True)
class ClusterGraph:
    """One edge per two clusters with candidates between them, with the count, sum and maximum of their scores."""

    constraints: ClusterConstraints
    cluster_ids: IntArray
    edges: Pairs
    pair_counts: IntArray
    score_sums: FloatArray
    """-inf for an edge that holds a cannot-link constraint."""
    max_scores: FloatArray
    record_ranks: IntArray | None = None
    """Ties are broken by these, or else by record index."""

    @classmethod
    def from_pairs(
        cls,
        constraints: ClusterConstraints,
        pairs: Pairs,
        scores: FloatArray,
        cannot_link: Pairs,
        record_ranks: IntArray | None,
    ) -> ClusterGraph:
        """Return the graph in which each record is a cluster."""
        edges, scores = Pairs.concatenate([pairs, cannot_link]), np.append(scores, np.full(len(cannot_link), -np.inf))
        cluster_ids = np.arange(constraints.pair_space.record_count, dtype=np.int32)
        return cls(constraints, cluster_ids, edges, np.ones(len(edges), np.int32), scores, scores, record_ranks)

    def contract_edges(self, cluster_ids: IntArray) -> ClusterGraph:
        """Return the graph of `cluster_ids`, which may merge the present clusters but not split them."""
        edges = self.edges.remap_records(cluster_ids)
        indices = np.flatnonzero(edges.left != edges.right)
        packed = edges[indices].packed
        order = np.argsort(packed, kind="stable")
        indices, starts = indices[order], np.flatnonzero(mark_run_starts(packed[order]))
        return ClusterGraph(
            self.constraints,
            cluster_ids,
            edges[indices[starts]],
            np.add.reduceat(self.pair_counts[indices], starts),
            np.add.reduceat(self.score_sums[indices], starts),
            np.maximum.reduceat(self.max_scores[indices], starts),
            self.record_ranks,
        )

    def compute_average_scores(self, sizes: IntArray) -> FloatArray:
        """Average over all pairs between two clusters, or for large ones over as many as searching would generate."""
        comparable_counts = self.constraints.pair_space.count_cluster_pairs(self.cluster_ids, self.edges)
        expected_counts = MAX_EXPECTED_DEGREE * np.minimum(sizes[self.edges.left], sizes[self.edges.right])
        return self.score_sums / np.maximum(self.pair_counts, np.minimum(comparable_counts, expected_counts))

    def merge_clusters(self, threshold: float, min_average: float) -> ClusterGraph:
        """Merge, best average first, while an edge has a pair at `threshold` and an average of `min_average`."""
        graph = self
        while True:
            sizes = np.bincount(graph.cluster_ids, minlength=len(graph.cluster_ids))
            averages = graph.compute_average_scores(sizes)
            indices = np.flatnonzero((graph.max_scores >= threshold) & (averages >= min_average))
            indices = indices[~self.constraints.mark_blocked_edges(graph.cluster_ids, graph.edges[indices])]
            if not len(indices):
                return graph
            graph = graph.contract_edges(graph._merge_best_edges(graph.edges[indices], averages[indices], sizes))

    def _merge_best_edges(self, edges: Pairs, averages: FloatArray, sizes: IntArray) -> IntArray:
        """Return the cluster ids after merging mutually best neighbours, and absorbing small clusters in large ones."""
        record_count, cannot_link = len(self.cluster_ids), self.edges[np.isneginf(self.score_sums)]
        tie_breakers = (edges if self.record_ranks is None else edges.remap_records(self.record_ranks)).compute_hashes()
        is_best_of_left, is_best_of_right = mark_best_edges(record_count, edges, averages, tie_breakers)
        is_mutual = is_best_of_left & is_best_of_right
        # A large cluster absorbs all its small neighbours in one iteration, except those with a constraint.
        absorbing_sizes = sizes * ABSORPTION_SIZE_RATIO
        absorbing_sizes[cannot_link.left] = absorbing_sizes[cannot_link.right] = record_count + 1
        is_left_absorbed = is_best_of_left & (absorbing_sizes[edges.left] <= sizes[edges.right])
        is_right_absorbed = is_best_of_right & (absorbing_sizes[edges.right] <= sizes[edges.left])
        is_merged = is_mutual | is_left_absorbed | is_right_absorbed
        cluster_ids = merge_along_edges(self.cluster_ids, edges[is_merged])
        if np.array_equal(is_merged, is_mutual):
            return cluster_ids
        # The absorbed clusters may conflict with each other.
        is_violating = self.constraints.mark_violating_records(cluster_ids, Pairs())
        if is_violating.any():
            cluster_ids = np.where(is_violating, merge_along_edges(self.cluster_ids, edges[is_mutual]), cluster_ids)
        return cluster_ids


def merge_along_edges(cluster_ids: IntArray, edges: Pairs) -> IntArray:
    """Return the cluster ids after merging the clusters of each edge's two records."""
    return find_connected_components(len(cluster_ids), edges.remap_records(cluster_ids))[cluster_ids]


def mark_best_edges(
    node_count: int, edges: Pairs, scores: FloatArray, tie_breakers: IntArray
) -> tuple[BoolArray, BoolArray]:
    """Mark each node's best edge, for left and for right nodes. A hash breaks ties, so that many merge at a time."""
    ranks = (scores * 2**30).astype(np.int64) << 32 | tie_breakers
    max_ranks = np.zeros(node_count, np.int64)
    np.maximum.at(max_ranks, edges.left, ranks)
    np.maximum.at(max_ranks, edges.right, ranks)
    return max_ranks[edges.left] == ranks, max_ranks[edges.right] == ranks


def find_cliques(constraints: ClusterConstraints, edges: Pairs, cannot_link: Pairs) -> IntArray:
    """Return cluster ids for the complete components; other records stay singletons. Most entities are cliques."""
    record_count = constraints.pair_space.record_count
    component_ids = find_connected_components(record_count, edges)
    pair_counts = constraints.pair_space.count_cluster_pairs(component_ids)
    is_clique = np.bincount(component_ids[edges.left], minlength=record_count) == pair_counts
    is_clustered = is_clique[component_ids] & ~constraints.mark_violating_records(component_ids, cannot_link)
    singleton_ids: IntArray = np.arange(record_count, dtype=np.int32)
    return np.where(is_clustered, component_ids, singleton_ids)


def cluster_records(
    pair_space: PairSpace,
    pairs: Pairs,
    probability: FloatArray,
    labels: Labels,
    threshold: float = 0.5,
    rules: EncodedRules = NO_RULES,
    record_ranks: IntArray | None = None,
) -> tuple[IntArray, IntArray]:
    """Return the cluster id and the core cluster id of each record: the lowest record index in each.

    In order of precedence: match labels; non-match labels, distinct rules and duplicate-free sources; match rules;
    the probabilities. A match label or rule merges two whole clusters where that violates no constraint.
    """
    record_count, must_link, cannot_link = pair_space.record_count, labels.must_link, labels.cannot_link
    constraints, is_rule_match = (
        ClusterConstraints(pair_space, rules.distinct_rules),
        rules.mark_decided_pairs(pairs)[0],
    )
    forced_pairs = Pairs.concatenate([must_link, pairs[is_rule_match]])
    core_threshold, min_average = max(CORE_PROBABILITY, threshold), min(MIN_AVERAGE_PROBABILITY, threshold / 2)
    component_ids = find_connected_components(
        record_count, Pairs.union([pairs[probability >= threshold], forced_pairs])
    )
    indices = np.flatnonzero(component_ids[pairs.left] == component_ids[pairs.right])
    penalties = NON_MATCH_PENALTY * (1 - probability[indices] / min(MAX_PENALIZED_PROBABILITY, threshold)).clip(0)
    singletons = ClusterGraph.from_pairs(
        constraints, pairs[indices], probability[indices] - penalties, cannot_link, record_ranks
    )
    clique_ids = find_cliques(constraints, pairs[probability >= core_threshold], cannot_link)
    cores = singletons.contract_edges(clique_ids).merge_clusters(core_threshold, CORE_PROBABILITY)
    cluster_ids = cores.merge_clusters(threshold, min_average).cluster_ids
    if (cluster_ids[forced_pairs.left] != cluster_ids[forced_pairs.right]).any():
        merged_ids = merge_along_edges(cluster_ids, forced_pairs)
        # Where merging whole clusters violates a constraint, they are rebuilt in order of precedence.
        is_violating = constraints.mark_violating_records(merged_ids, cannot_link)
        initial_ids = np.where(is_violating, find_connected_components(record_count, must_link), merged_ids)
        rule_scores = (1 + probability[is_rule_match]) / 3
        rule_graph = ClusterGraph.from_pairs(constraints, pairs[is_rule_match], rule_scores, cannot_link, record_ranks)
        initial_ids = rule_graph.contract_edges(initial_ids).merge_clusters(0, 0).cluster_ids
        cluster_ids = singletons.contract_edges(initial_ids).merge_clusters(threshold, min_average).cluster_ids
    return cluster_ids, cores.cluster_ids
