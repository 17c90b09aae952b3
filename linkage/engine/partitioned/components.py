"""Scores the candidates, and groups them so that each connected component of plausible pairs is in one group."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from linkage.engine.arrays import FloatArray, IntArray
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.data.graph import find_connected_components
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Pairs
from linkage.engine.deciding.context import compute_match_probability, get_plausibility_threshold
from linkage.engine.deciding.model import Fitted
from linkage.engine.partitioned.comparing import PartitionedComparisons, read_candidates
from linkage.engine.partitioned.records import PartitionedRecords
from linkage.engine.partitioned.runner import TaskRunner
from linkage.engine.partitioned.workspace import Exchange, Workspace, concatenate_frames

# The context features of a pair take as much memory as this much text does.
SCORED_PAIR_BYTES = 50


@dataclass(frozen=True)
class PairGroups:
    """Each group has a file of sorted pairs with both probabilities, and a file of their sorted record indices.

    A pair between two components is in the group of its left record.
    """

    workspace: Workspace
    pair_space: PairSpace
    group_count: int

    def read_pairs(self, group_index: int) -> pl.DataFrame:
        return self.workspace.read_frame(f"group-pairs-{group_index}")

    def read_record_indices(self, group_index: int) -> IntArray:
        return self.workspace.read_array(f"group-records-{group_index}")

    def load_match_probabilities(self) -> FloatArray:
        frames = (self.read_pairs(index).select("match_probability") for index in range(self.group_count))
        return concatenate_frames(frames).to_series().to_numpy()


def score_candidates(runner: TaskRunner, comparisons: PartitionedComparisons, fitted_model: Fitted) -> PairGroups:
    records, buckets = comparisons.records, range(comparisons.bucket_count)
    runner.run_tasks(partial(_score_bucket, records, fitted_model), buckets)
    groups = PairGroups(
        runner.workspace, records.pair_space, runner.count_tasks(comparisons.searched_count * SCORED_PAIR_BYTES)
    )
    edges = Pairs.from_frame(concatenate_frames(runner.workspace.read_frame(f"edges-{index}") for index in buckets))
    group_indices = find_connected_components(records.pair_space.record_count, edges) % groups.group_count
    exchange = Exchange(runner.workspace, "scored-pairs", len(buckets), groups.group_count)
    # A bucket's left records are those that equal its index modulo the bucket count.
    runner.run_tasks(
        partial(_scatter_bucket, exchange), buckets, (group_indices[i :: len(buckets)].copy() for i in buckets)
    )
    runner.run_tasks(partial(_apply_context, groups, exchange, fitted_model), range(groups.group_count))
    exchange.delete()
    return groups


def _score_bucket(records: PartitionedRecords, fitted_model: Fitted, bucket_index: int) -> None:
    candidates = read_candidates(records, bucket_index)
    probability = fitted_model.predict(ComparisonVectors.from_frame(candidates, records.fields))
    is_plausible = probability >= get_plausibility_threshold(records.pair_space.record_count)
    pairs, is_required = candidates.select("left", "right"), candidates["is_required"].to_numpy()
    records.workspace.write_frame(f"scores-{bucket_index}", pairs.with_columns(pairwise_probability=probability))
    records.workspace.write_frame(f"edges-{bucket_index}", pairs.filter(is_plausible | is_required))


def _scatter_bucket(exchange: Exchange, bucket_index: int, left_group_indices: IntArray) -> None:
    scores = exchange.workspace.read_frame(f"scores-{bucket_index}")
    exchange.scatter_rows(bucket_index, scores, left_group_indices[scores["left"].to_numpy() // exchange.writer_count])


def _apply_context(groups: PairGroups, exchange: Exchange, fitted_model: Fitted, group_index: int) -> None:
    scores = exchange.read_bucket(group_index)
    scores = scores[np.argsort(Pairs.from_frame(scores).packed)]
    record_indices, local_pairs = Pairs.from_frame(scores).reindex_records()
    local_space, pairwise_probability = groups.pair_space.select_records(record_indices), scores["pairwise_probability"]
    probability = compute_match_probability(
        fitted_model, local_space, local_pairs, pairwise_probability.to_numpy(), groups.pair_space.record_count
    )
    groups.workspace.write_frame(f"group-pairs-{group_index}", scores.with_columns(match_probability=probability))
    groups.workspace.write_array(f"group-records-{group_index}", record_indices)
