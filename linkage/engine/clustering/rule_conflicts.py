"""Finds the pairs for which a rule does not hold in the entities, because something outranks it."""

import numpy as np
import polars as pl

from linkage.engine.arrays import IntArray
from linkage.engine.clustering.constraints import find_violating_pairs, mark_distinct_clusters
from linkage.engine.data.encoded_rules import EncodedRule, EncodedRules
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Labels, Pairs

LABEL, DUPLICATE_FREE_SOURCE = "label", "duplicate-free source"
CONFLICT_SCHEMA = pl.Schema(
    {"left": pl.Int32, "right": pl.Int32, "rule_index": pl.Int16, "rule": pl.String, "overruled_by": pl.String}
)


def find_rule_conflicts(
    rules: EncodedRules, pair_space: PairSpace, labels: Labels, cluster_ids: IntArray
) -> pl.DataFrame:
    """Return rows of CONFLICT_SCHEMA. `overruled_by` is LABEL, DUPLICATE_FREE_SOURCE or a distinct rule's title.

    `cluster_ids` are below the record count.
    """
    match_pairs, frames = rules.generate_match_pairs(pair_space), [CONFLICT_SCHEMA.to_frame()]
    separated_pairs = match_pairs[cluster_ids[match_pairs.left] != cluster_ids[match_pairs.right]]
    for index, encoded in enumerate(rules):
        if encoded.rule.is_match:
            pairs = separated_pairs[encoded.mark_pairs(separated_pairs)]
            causes = _explain_separation(rules, labels, cluster_ids, pairs)
        else:
            pairs = _find_joined_pairs(encoded, labels, cluster_ids)
            causes = [LABEL] * len(pairs)
        columns = pairs.left, pairs.right, [index] * len(pairs), [encoded.rule.title] * len(pairs), causes
        frames.append(pl.DataFrame(columns, CONFLICT_SCHEMA, orient="col"))
    return pl.concat(frames)


def _explain_separation(rules: EncodedRules, labels: Labels, cluster_ids: IntArray, pairs: Pairs) -> list[str]:
    edges, causes = pairs.remap_records(cluster_ids), np.full(len(pairs), DUPLICATE_FREE_SOURCE, object)
    for encoded in reversed(rules.distinct_rules):
        causes[mark_distinct_clusters(encoded, cluster_ids, edges)] = encoded.rule.title
    causes[Pairs.union([labels.cannot_link.remap_records(cluster_ids)]).find_indices(edges) >= 0] = LABEL
    return list(causes)


def _find_joined_pairs(rule: EncodedRule, labels: Labels, cluster_ids: IntArray) -> Pairs:
    """Return the match labels that contradict a distinct rule, and pairs of the clusters where only a chain does."""
    labelled, chained = labels.must_link[rule.mark_pairs(labels.must_link)], find_violating_pairs(rule, cluster_ids)
    return Pairs.union([labelled, chained[~np.isin(cluster_ids[chained.left], cluster_ids[labelled.left])]])
