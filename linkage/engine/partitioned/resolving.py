"""Decides and clusters each group of pairs, and joins the results."""

from dataclasses import dataclass, fields

import numpy as np
import polars as pl

from linkage.engine.arrays import IntArray
from linkage.engine.clustering.label_conflicts import find_label_conflicts
from linkage.engine.clustering.resolution import Clustering, resolve_entities
from linkage.engine.config import Config
from linkage.engine.data.decisions import Decision, Thresholds
from linkage.engine.data.encoded_rules import EncodedRules
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.data.scored_pairs import ScoredPairs
from linkage.engine.deciding.context import get_plausibility_threshold
from linkage.engine.errors import InputError
from linkage.engine.partitioned.components import PairGroups
from linkage.engine.partitioned.runner import TaskRunner
from linkage.engine.partitioned.workspace import concatenate_frames

SCORE_COLUMNS = [field.name for field in fields(ScoredPairs)[1:]]


@dataclass(frozen=True)
class GroupResolver:
    groups: PairGroups
    config: Config
    labels: Labels
    thresholds: Thresholds

    def resolve_groups(self, runner: TaskRunner, record_ranks: IntArray, rules: EncodedRules) -> Clustering:
        if self.thresholds.upper < (min_threshold := get_plausibility_threshold(self.groups.pair_space.record_count)):
            raise InputError(
                f"With a scheduler, a match needs a probability of at least {min_threshold:g}, "
                f"but the cut gives {self.thresholds.upper:g}. Raise it."
            )
        workspace, pair_space, group_indices = (
            self.groups.workspace,
            self.groups.pair_space,
            range(self.groups.group_count),
        )
        for index in group_indices:
            record_indices = self.groups.read_record_indices(index)
            columns = [
                *rules.select_records(record_indices).to_frame(),
                pl.Series("rank", record_ranks[record_indices]),
            ]
            workspace.write_frame(f"group-attributes-{index}", pl.DataFrame(columns))
        runner.run_tasks(self._resolve_group, group_indices)
        cluster_ids, core_cluster_ids = np.tile(np.arange(pair_space.record_count, dtype=np.int32), (2, 1))
        for index in group_indices:
            record_indices, *ids = (column.to_numpy() for column in workspace.read_frame(f"clusters-{index}"))
            cluster_ids[record_indices], core_cluster_ids[record_indices] = ids
        return Clustering(cluster_ids, core_cluster_ids, find_label_conflicts(pair_space, self.labels))

    def load_scored_pairs(self, requested_pairs: Pairs | None) -> ScoredPairs:
        """Return all candidates or, with sorted `requested_pairs`, those and the labelled, possible and matched."""

        def read_group(index: int) -> pl.DataFrame:
            rows = self.groups.workspace.read_frame(f"decisions-{index}")
            if requested_pairs is None:
                return rows
            is_requested = pl.Series(requested_pairs.find_indices(Pairs.from_frame(rows)) >= 0)
            return rows.filter((pl.col("decision") != Decision.UNMATCHED) | pl.col("is_labelled") | is_requested)

        rows = concatenate_frames(map(read_group, range(self.groups.group_count)))
        pairs = Pairs.from_frame(rows)
        return ScoredPairs(pairs, *(rows[name].to_numpy() for name in SCORE_COLUMNS))[np.argsort(pairs.packed)]

    def _resolve_group(self, group_index: int) -> None:
        workspace, rows = self.groups.workspace, self.groups.read_pairs(group_index)
        record_indices, local_pairs = (pairs := Pairs.from_frame(rows)).reindex_records()
        attributes, label_indices = (
            workspace.read_frame(f"group-attributes-{group_index}"),
            pairs.find_indices(self.labels.pairs),
        )
        scored_pairs, clustering = resolve_entities(
            self.groups.pair_space.select_records(record_indices),
            local_pairs,
            rows["pairwise_probability"].to_numpy(),
            rows["match_probability"].to_numpy(),
            Labels(local_pairs[label_indices[label_indices >= 0]], self.labels.is_match[label_indices >= 0]),
            self.thresholds,
            self.config.review,
            attributes["rank"].to_numpy(),
            EncodedRules.from_frame(attributes, self.config.rules),
        )
        scores = {name: getattr(scored_pairs, name) for name in SCORE_COLUMNS}
        workspace.write_frame(f"decisions-{group_index}", pairs.to_frame().with_columns(**scores))
        # The right record of a pair between components is alone here, and its own group decides its cluster.
        clusters = {
            "record": record_indices,
            "cluster": record_indices[clustering.cluster_ids],
            "core": record_indices[clustering.core_cluster_ids],
        }
        workspace.write_frame(
            f"clusters-{group_index}", pl.DataFrame(clusters).filter(pl.col("record") != pl.col("cluster"))
        )
