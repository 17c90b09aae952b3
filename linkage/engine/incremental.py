"""Updates a result for a new version of its sources, recomputing only what the changed records can affect.

The fields, blocking rules, model and thresholds are retained, so a pair of unchanged records keeps its pairwise
probability.
"""

import logging
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from linkage.engine.arrays import BoolArray, FloatArray, IntArray
from linkage.engine.clustering.resolution import Clustering, resolve_entities
from linkage.engine.comparing.computation import compute_vectors
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.data.encoded_rules import NO_RULE, NO_RULES, EncodedRules
from linkage.engine.data.graph import find_connected_components
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.data.records import EncodedRecords
from linkage.engine.data.scored_pairs import ScoredPairs
from linkage.engine.data.versions import mark_changed_records
from linkage.engine.deciding.context import compute_match_probability, get_plausibility_threshold
from linkage.engine.pipeline import list_required_pairs
from linkage.engine.progress import StageTracker
from linkage.engine.result import LinkageResult
from linkage.engine.searching.candidates import generate_candidates

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class IncrementalUpdate:
    result: LinkageResult
    new_candidates: ComparisonVectors
    """The candidates that searching generated for the added and changed records."""
    is_affected: BoolArray
    """Marks the records that were clustered again."""


def update_result(
    records: EncodedRecords,
    previous: LinkageResult,
    index_mapping: IntArray,
    labels: Labels,
    stages: StageTracker,
    rules: EncodedRules = NO_RULES,
) -> IncrementalUpdate:
    """`index_mapping` has each previous record's present index, or -1 if it was changed or removed."""
    config, pair_space = previous.config, records.pair_space
    is_changed = mark_changed_records(index_mapping, pair_space.record_count)
    # A change propagates along labels and plausible pairs. A label can make a competing pair ten times as probable.
    min_probability = min(get_plausibility_threshold(pair_space.record_count), previous.thresholds.lower / 10)
    with stages("preparing"):
        retained, invalidated_records = _retain_scored_pairs(previous, index_mapping, min_probability)
    with stages("searching"):
        searched = generate_candidates(records, config.searching, config.pair_budget, is_changed)
    with stages("comparing") as progress:
        new_candidates = compute_vectors(records, searched, config.fields, progress).drop_uninformative()
        required = list_required_pairs(pair_space, config, labels, rules)
        unsearched = required[~_is_in(required, new_candidates.pairs) & ~_is_in(required, retained.pairs)]
        unsearched_vectors = compute_vectors(records, unsearched, config.fields)
        vectors = ComparisonVectors.concatenate([new_candidates, unsearched_vectors])
    with stages("deciding"):
        new_probability = previous.fitted_model.predict(vectors)
    with stages("resolving"):
        pairs = Pairs.concatenate([retained.pairs, vectors.pairs])
        probability = np.append(retained.pairwise_probability, new_probability)
        is_affected = _mark_reachable(
            pair_space.record_count,
            Pairs.concatenate([pairs[probability >= min_probability], labels.pairs]),
            np.concatenate([np.flatnonzero(is_changed), invalidated_records, labels.pairs.left]),
        )
        # New records can make a value a placeholder, which changes the rules' effect on any record.
        is_affected |= bool(rules)
        is_stale = is_affected[retained.pairs.left] & is_affected[retained.pairs.right]
        is_rescored = np.append(is_stale, np.ones(len(vectors), bool))
        rescored, clustering = _resolve_subset(
            previous, records, pairs[is_rescored], probability[is_rescored], labels, rules
        )
        query_pairs = previous.query_pairs.remap_records(index_mapping)
        result = replace(
            previous,
            pair_space=pair_space,
            scored_pairs=ScoredPairs.concatenate([retained[~is_stale], rescored]),
            clustering=_combine_clusterings(previous.clustering, clustering, index_mapping, is_affected),
            query_pairs=query_pairs[(query_pairs.left >= 0) & ~_is_in(query_pairs, labels.pairs)],
            unsearched_vectors=unsearched_vectors,
            rules=rules,
        )
    logger.debug("%d changed records affected %d records", is_changed.sum(), is_affected.sum())
    return IncrementalUpdate(result, new_candidates, is_affected)


def _retain_scored_pairs(
    previous: LinkageResult, index_mapping: IntArray, min_probability: float
) -> tuple[ScoredPairs, IntArray]:
    """Return the searched pairs of unchanged records, and the records that had a label or lost a probable pair."""
    scored = previous.scored_pairs
    pairs = scored.pairs.remap_records(index_mapping)
    is_dropped = pairs.left < 0
    indices = np.flatnonzero(scored.is_labelled | (previous.rules.find_deciding_rules(scored.pairs) != NO_RULE))
    is_dropped[indices[_is_in(scored.pairs[indices], previous.unsearched_vectors.pairs)]] = True
    invalidated = pairs[scored.is_labelled | (is_dropped & (scored.pairwise_probability >= min_probability))]
    record_indices = np.append(invalidated.left, invalidated.right)
    return replace(scored, pairs=pairs)[~is_dropped], record_indices[record_indices >= 0]


def _is_in(requested_pairs: Pairs, pairs: Pairs) -> BoolArray:
    """Mark the requested pairs that occur in `pairs`, which may be large and unsorted."""
    has_requested_left = pl.Series(pairs.left).is_in(pl.Series(requested_pairs.left).implode()).to_numpy()
    return Pairs.union([pairs[has_requested_left]]).find_indices(requested_pairs) >= 0


def _mark_reachable(node_count: int, edges: Pairs, start_nodes: IntArray) -> BoolArray:
    component_ids, has_start_node = find_connected_components(node_count, edges), np.zeros(node_count, bool)
    has_start_node[component_ids[start_nodes]] = True
    return has_start_node[component_ids]


def _resolve_subset(
    previous: LinkageResult,
    records: EncodedRecords,
    pairs: Pairs,
    pairwise_probability: FloatArray,
    labels: Labels,
    rules: EncodedRules,
) -> tuple[ScoredPairs, Clustering]:
    """Resolve only `pairs`. Their records are reindexed meanwhile, so the cost does not grow with the sources."""
    pair_space = records.pair_space
    order = np.argsort(pairs.packed)
    pairs, pairwise_probability = pairs[order], pairwise_probability[order]
    record_indices, local_pairs = pairs.reindex_records()
    local_space = pair_space.select_records(record_indices)
    scored_pairs, clustering = resolve_entities(
        local_space,
        local_pairs,
        pairwise_probability,
        compute_match_probability(
            previous.fitted_model, local_space, local_pairs, pairwise_probability, pair_space.record_count
        ),
        Labels(local_pairs[pairs.find_indices(labels.pairs)], labels.is_match),
        previous.thresholds,
        previous.config.review,
        None if records.record_ranks is None else records.record_ranks[record_indices],
        rules.select_records(record_indices),
    )

    def expand_ids(local_ids: IntArray) -> IntArray:
        cluster_ids = np.arange(pair_space.record_count, dtype=np.int32)
        cluster_ids[record_indices] = record_indices[local_ids]
        return cluster_ids

    return replace(scored_pairs, pairs=pairs), Clustering(
        expand_ids(clustering.cluster_ids),
        expand_ids(clustering.core_cluster_ids),
        clustering.label_conflicts.remap_records(record_indices),
    )


def _combine_clusterings(
    previous: Clustering, recomputed: Clustering, index_mapping: IntArray, is_affected: BoolArray
) -> Clustering:
    """Take `recomputed` for the affected records, and the previous clusters under their new ids for the others."""
    retained_indices = np.flatnonzero((index_mapping >= 0) & ~is_affected[index_mapping])
    new_indices = index_mapping[retained_indices]

    def combine_ids(previous_ids: IntArray, recomputed_ids: IntArray) -> IntArray:
        lowest_indices, cluster_ids = np.full(len(previous_ids), len(is_affected), np.int32), recomputed_ids.copy()
        np.minimum.at(lowest_indices, previous_ids[retained_indices], new_indices)
        cluster_ids[new_indices] = lowest_indices[previous_ids[retained_indices]]
        return cluster_ids

    return Clustering(
        combine_ids(previous.cluster_ids, recomputed.cluster_ids),
        combine_ids(previous.core_cluster_ids, recomputed.core_cluster_ids),
        recomputed.label_conflicts,
    )
