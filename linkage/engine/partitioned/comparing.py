"""Compares the pairs of each bucket. The partitions send it the records that it asks for."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from linkage.engine.arrays import IntArray, mark_run_starts
from linkage.engine.comparing.comparison_data import ComparisonData
from linkage.engine.comparing.computation import compute_vectors
from linkage.engine.comparing.sampling import WeightedPairs
from linkage.engine.comparing.training_sample import TrainingSample
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.data.pairs import Pairs
from linkage.engine.partitioned.frequencies import FrequencyTables
from linkage.engine.partitioned.record_subsets import PartialRecords
from linkage.engine.partitioned.records import PartitionedRecords, decode_rows
from linkage.engine.partitioned.runner import TaskRunner
from linkage.engine.partitioned.searching import PairOrigin
from linkage.engine.partitioned.workspace import Exchange, concatenate_frames


@dataclass(frozen=True)
class PartitionedComparisons:
    """Each bucket has a file of sorted candidates: their vectors, `is_searched` and `is_required`."""

    records: PartitionedRecords
    bucket_count: int
    searched_count: int
    non_candidate_sample: ComparisonVectors
    sample_weights: np.ndarray

    def load_candidates(self, record_ranks: IntArray) -> ComparisonData:
        """Return all searched candidates."""
        frames = (read_candidates(self.records, index).filter("is_searched") for index in range(self.bucket_count))
        return self._build_comparisons(concatenate_frames(frames), record_ranks)

    def load_sample(
        self, runner: TaskRunner, sample: TrainingSample, record_ranks: IntArray
    ) -> tuple[ComparisonData, ComparisonVectors]:
        """Return the candidates of `sample`, and all the required ones that searching did not generate."""
        for name, record_indices in vars(sample).items():
            runner.workspace.write_array(name, record_indices)
        frames = runner.run_tasks(partial(_select_sample, self.records), range(self.bucket_count))
        sampled, unsearched = (concatenate_frames(parts) for parts in zip(*frames, strict=True))
        unsearched_vectors = ComparisonVectors.from_frame(unsearched.sort("left", "right"), self.records.fields)
        return self._build_comparisons(sampled, record_ranks), unsearched_vectors

    def _build_comparisons(self, candidates: pl.DataFrame, record_ranks: IntArray) -> ComparisonData:
        candidates = candidates[np.argsort(Pairs.from_frame(candidates).packed)]
        return ComparisonData(
            self.records.pair_space,
            ComparisonVectors.from_frame(candidates, self.records.fields),
            candidates["is_searched"].to_numpy(),
            self.non_candidate_sample,
            self.sample_weights,
            record_ranks,
            self.searched_count - int(candidates["is_searched"].sum()),
        )


def read_candidates(records: PartitionedRecords, bucket_index: int) -> pl.DataFrame:
    return records.workspace.read_frame(f"candidates-{bucket_index}")


def compare_pairs(
    runner: TaskRunner, records: PartitionedRecords, tables: FrequencyTables, pairs: Exchange, sample: WeightedPairs
) -> PartitionedComparisons:
    """`pairs` is from `generate_pairs`, and includes those of `sample`."""
    buckets, partition_count = range(pairs.bucket_count), len(records.partitions)
    requests = Exchange(runner.workspace, "record-requests", len(buckets), partition_count)
    replies = Exchange(runner.workspace, "record-replies", partition_count, len(buckets))
    runner.run_tasks(partial(_request_records, records, pairs, requests), buckets)
    pairs.delete()
    runner.run_tasks(partial(_send_records, records, requests, replies), range(partition_count))
    requests.delete()
    searched_counts, frames = zip(
        *runner.run_tasks(partial(_compare_bucket, records, tables, replies), buckets), strict=True
    )
    replies.delete()
    vectors = ComparisonVectors.from_frame(concatenate_frames(frames).sort("left", "right"), records.fields)
    indices = vectors.pairs.find_indices(sample.pairs)
    return PartitionedComparisons(
        records, len(buckets), sum(searched_counts), vectors[indices[indices >= 0]], sample.weights[indices >= 0]
    )


def _request_records(records: PartitionedRecords, pairs: Exchange, requests: Exchange, bucket_index: int) -> None:
    """Store the bucket's distinct pairs, each with all of its origins."""
    rows = pairs.read_bucket(bucket_index)
    packed = Pairs.from_frame(rows).packed
    order = np.argsort(packed)
    starts = np.flatnonzero(mark_run_starts(packed[order]))
    distinct_pairs = Pairs.from_packed(packed[order[starts]])
    origins = np.bitwise_or.reduceat(rows["origin"].to_numpy()[order], starts)
    records.workspace.write_frame(
        f"distinct-pairs-{bucket_index}", distinct_pairs.to_frame().with_columns(origin=origins)
    )
    record_indices, _ = distinct_pairs.reindex_records()
    for index, partition in enumerate(records.partitions):
        requests.write_part(bucket_index, index, pl.DataFrame({"row": partition.select_rows(record_indices)}))


def _send_records(records: PartitionedRecords, requests: Exchange, replies: Exchange, partition_index: int) -> None:
    encoded = records.read_partition(records.partitions[partition_index])
    for bucket_index in range(replies.bucket_count):
        row_indices = requests.read_part(bucket_index, partition_index)["row"].to_numpy()
        replies.write_part(partition_index, bucket_index, decode_rows(encoded, row_indices))


def _compare_bucket(
    records: PartitionedRecords, tables: FrequencyTables, replies: Exchange, bucket_index: int
) -> tuple[int, pl.DataFrame]:
    """Store the candidates. Return the number of searched ones, and the vectors of the sampled non-candidates."""
    rows = records.workspace.read_frame(f"distinct-pairs-{bucket_index}")
    record_indices, local_pairs = (pairs := Pairs.from_frame(rows)).reindex_records()
    encoded = records.encode_cells(replies.read_bucket(bucket_index), record_indices)
    subset = PartialRecords.from_records(encoded, tables, records.pair_space.record_count)
    vectors = replace(compute_vectors(subset, local_pairs, records.fields), pairs=pairs)
    is_generated, is_required, is_sampled = (rows["origin"].to_numpy() & origin.value > 0 for origin in PairOrigin)
    is_searched = is_generated & vectors.mark_informative()
    frame = vectors.to_frame()
    candidates = frame.with_columns(is_searched=is_searched, is_required=is_required).filter(is_searched | is_required)
    records.workspace.write_frame(f"candidates-{bucket_index}", candidates)
    return int(is_searched.sum()), frame.filter(is_sampled & ~is_generated)


def _select_sample(records: PartitionedRecords, bucket_index: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    sample = TrainingSample(*map(records.workspace.read_array, TrainingSample.__dataclass_fields__))
    candidates = read_candidates(records, bucket_index)
    return candidates.filter(sample.mark_pairs(Pairs.from_frame(candidates))), candidates.filter(~pl.col("is_searched"))
