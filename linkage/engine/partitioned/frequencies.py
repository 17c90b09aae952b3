"""The frequencies of values, words and terms among all records, in tables that are keyed by hash."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from linkage.engine.arrays import IntArray, hash_values
from linkage.engine.comparing.fields import Field
from linkage.engine.comparing.strings import Tokens
from linkage.engine.comparing.vectors import list_word_feature_blocks
from linkage.engine.data.columns import TERM_SETTINGS, count_words
from linkage.engine.partitioned.records import PartitionedRecords
from linkage.engine.partitioned.runner import TaskRunner
from linkage.engine.partitioned.sources import Partition
from linkage.engine.partitioned.workspace import Exchange, Workspace

# SciPy is slow to import, and only text needs it.
lazy from linkage.engine.text.tfidf import count_terms

# The other tables belong to one field: values-N, words-N and terms-N.
RECORD_WORD_TABLE = "record-words"


@dataclass(frozen=True)
class FrequencyTables:
    """Each table is sorted by hash, and has a file per range of hashes. It omits the count 1."""

    workspace: Workspace
    bucket_count: int
    distinct_counts: Sequence[int] = ()
    """Per field."""

    def assign_buckets(self, hashes: IntArray) -> IntArray:
        return (hashes >> 31) * self.bucket_count >> 32

    def write_bucket(self, table_name: str, bucket_index: int, counts: pl.DataFrame) -> None:
        frequent = counts.select("hash", "count").filter(pl.col("count") > 1).sort("hash")
        self.workspace.write_frame(f"frequencies-{table_name}-{bucket_index}", frequent)

    def look_up_counts(self, table_name: str, values: pl.Series) -> IntArray:
        hashes, counts = hash_values(values), np.ones(len(values), np.int64)
        order = np.argsort(hashes)
        bounds = np.searchsorted(self.assign_buckets(hashes[order]), np.arange(1, self.bucket_count))
        for bucket_index, indices in enumerate(np.split(order, bounds)):
            table = self.workspace.read_frame(f"frequencies-{table_name}-{bucket_index}")
            stored_hashes, stored_counts = (column.to_numpy() for column in table)
            if len(table):
                rows = np.searchsorted(stored_hashes, hashes[indices]).clip(max=len(table) - 1)
                counts[indices] = np.where(stored_hashes[rows] == hashes[indices], stored_counts[rows], 1)
        return counts


def list_text_tables(fields: Sequence[Field]) -> list[tuple[str, int]]:
    """Return the name of each word or term table, with each index of a field that it counts."""
    blocks, indexed_fields = list_word_feature_blocks(fields), list(enumerate(fields))
    return [
        *((f"words-{index}", index) for index in blocks if index is not None),
        *((f"terms-{index}", index) for index, field in indexed_fields if isinstance(field.comparator, Tokens)),
        *((RECORD_WORD_TABLE, index) for index, field in indexed_fields if None in blocks and field.part == "whole"),
    ]


def count_frequencies(runner: TaskRunner, records: PartitionedRecords, surplus_indices: IntArray) -> FrequencyTables:
    """`surplus_indices` are the sorted records that value frequencies leave out."""
    partitions, bucket_count = (
        records.partitions,
        runner.count_tasks(records.pair_space.record_count * records.bytes_per_record),
    )
    tables, buckets = FrequencyTables(runner.workspace, bucket_count), range(bucket_count)
    values = Exchange(runner.workspace, "value-counts", len(partitions), bucket_count)
    tokens = Exchange(runner.workspace, "token-counts", bucket_count, bucket_count)
    surplus_rows = [partition.select_rows(surplus_indices) for partition in partitions]
    runner.run_tasks(partial(_count_values, records, tables, values), range(len(partitions)), partitions, surplus_rows)
    distinct_counts = runner.run_tasks(partial(_sum_value_counts, records.fields, tables, values, tokens), buckets)
    values.delete()
    if table_names := {name for name, _ in list_text_tables(records.fields)}:
        runner.run_tasks(partial(_sum_token_counts, table_names, tables, tokens), buckets)
        tokens.delete()
    return replace(tables, distinct_counts=np.sum(distinct_counts, axis=0).tolist())


def _count_values(
    records: PartitionedRecords,
    tables: FrequencyTables,
    values: Exchange,
    writer_index: int,
    partition: Partition,
    surplus_rows: IntArray,
) -> None:
    text_indices, frames = {index for _, index in list_text_tables(records.fields)}, []
    for index, field in enumerate(records.fields):
        column = records.read_column(partition, field.name)
        singles, surplus = column.single_values, replace(column, codes=column.codes[surplus_rows])
        surplus_counts = surplus.single_values.value_frequencies if len(surplus_rows) else 0
        counts = pl.DataFrame(
            {
                "hash": hash_values(singles.values),
                "count": (singles.value_frequencies - surplus_counts).astype(np.int32),
                "total_count": singles.value_frequencies.astype(np.int32),
                "text": singles.values if index in text_indices else singles.values.clear(len(singles.values)),
            }
        )
        frames.append(counts.with_columns(field=pl.lit(index, pl.Int16)))
    counts = pl.concat(frames)
    values.scatter_rows(writer_index, counts, tables.assign_buckets(counts["hash"].to_numpy()))


def _sum_value_counts(
    fields: Sequence[Field], tables: FrequencyTables, values: Exchange, tokens: Exchange, bucket_index: int
) -> list[int]:
    """Return each field's number of distinct values. A word counts once per distinct value, so words are found here."""
    rows, distinct_counts, token_frames = values.read_bucket(bucket_index), [], []
    for index in range(len(fields)):
        sums = pl.col("count", "total_count").sum(), pl.col("text").first()
        counts = rows.filter(field=index).group_by("hash").agg(*sums)
        tables.write_bucket(f"values-{index}", bucket_index, counts)
        distinct_counts.append(len(counts))
        table_names = [name for name, field_index in list_text_tables(fields) if field_index == index]
        token_frames += [_count_tokens(name, counts["text"], counts["total_count"].to_numpy()) for name in table_names]
    if token_frames:
        counts = pl.concat(token_frames)
        tokens.scatter_rows(bucket_index, counts, tables.assign_buckets(counts["hash"].to_numpy()))
    return distinct_counts


def _count_tokens(table_name: str, values: pl.Series, value_frequencies: IntArray) -> pl.DataFrame:
    if table_name.startswith("terms"):
        matrix, tokens = count_terms(values, *TERM_SETTINGS)
        counts = np.bincount(matrix.indices, minlength=len(tokens))
    else:
        words = count_words(values, value_frequencies)
        tokens, counts = (
            words["word"],
            words["record_count" if table_name == RECORD_WORD_TABLE else "value_count"].to_numpy(),
        )
    frame = pl.DataFrame({"hash": hash_values(tokens), "count": counts.astype(np.int64)})
    return frame.with_columns(table=pl.lit(table_name))


def _sum_token_counts(table_names: Iterable[str], tables: FrequencyTables, tokens: Exchange, bucket_index: int) -> None:
    rows = tokens.read_bucket(bucket_index)
    for name in table_names:
        tables.write_bucket(name, bucket_index, rows.filter(table=name).group_by("hash").agg(pl.col("count").sum()))
