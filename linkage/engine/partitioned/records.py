"""The encoded records in partitions. Each has a list of values of its own, so codes are not comparable between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from linkage.engine.arrays import IntArray
from linkage.engine.comparing.fields import Field
from linkage.engine.data.columns import EncodedColumn
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.record_sample import SampledRecords
from linkage.engine.data.records import EncodedRecords
from linkage.engine.partitioned.runner import TaskRunner
from linkage.engine.partitioned.sources import Partition
from linkage.engine.partitioned.workspace import Workspace, concatenate_frames
from linkage.engine.preprocessing.encoding import concatenate_columns, select_fields


@dataclass(frozen=True)
class PartitionedRecords:
    workspace: Workspace
    pair_space: PairSpace
    partitions: list[Partition]
    stored_names: list[str]
    """The fields that were encoded. Their indices name the files."""
    fields: Sequence[Field]
    bytes_per_record: float

    def select_fields(self, fields: Sequence[Field]) -> PartitionedRecords:
        return replace(self, fields=fields)

    def write_column(self, partition: Partition, name: str, column: EncodedColumn) -> None:
        suffix = f"{partition.name}-{self.stored_names.index(name)}"
        self.workspace.write_array(f"codes-{suffix}", column.codes)
        self.workspace.write_frame(f"values-{suffix}", column.values.to_frame("value"))

    def read_column(self, partition: Partition, name: str) -> EncodedColumn:
        suffix = f"{partition.name}-{self.stored_names.index(name)}"
        values = self.workspace.read_frame(f"values-{suffix}").to_series().rechunk()
        return EncodedColumn(self.workspace.read_array(f"codes-{suffix}"), values.alias(name))

    def read_partition(self, partition: Partition) -> EncodedRecords:
        pair_space = self.pair_space.select_records(partition.start + np.arange(partition.record_count))
        columns = {field.name: self.read_column(partition, field.name) for field in self.fields}
        return select_fields(EncodedRecords(pair_space, columns), self.fields)

    def read_all(self, record_ranks: IntArray) -> EncodedRecords:
        columns = {
            field.name: concatenate_columns([self.read_column(partition, field.name) for partition in self.partitions])
            for field in self.fields
        }
        return select_fields(EncodedRecords(self.pair_space, columns, record_ranks=record_ranks), self.fields)

    def encode_cells(self, cells: pl.DataFrame, record_indices: IntArray) -> EncodedRecords:
        """Encode the records that `decode_rows` gave. `record_indices` are sorted by source, at least."""
        columns = {field.name: EncodedColumn.from_cells(cells[field.name]) for field in self.fields}
        return select_fields(
            EncodedRecords(self.pair_space.select_records(np.sort(record_indices)), columns), self.fields
        )

    def load_sample(self, runner: TaskRunner, record_indices: IntArray) -> SampledRecords:
        sorted_indices = np.sort(record_indices)
        selections = [partition.select_rows(sorted_indices) for partition in self.partitions]
        cells = concatenate_frames(runner.run_tasks(partial(_read_rows, self), self.partitions, selections))
        records = self.encode_cells(cells[np.searchsorted(sorted_indices, record_indices)], record_indices)
        return SampledRecords(records, record_indices, self.pair_space)


def decode_rows(records: EncodedRecords, row_indices: IntArray) -> pl.DataFrame:
    columns = records.columns.items()
    return pl.DataFrame(
        {name: replace(column, codes=column.codes[row_indices]).decode_cells() for name, column in columns}
    )


def _read_rows(records: PartitionedRecords, partition: Partition, row_indices: IntArray) -> pl.DataFrame:
    return decode_rows(records.read_partition(partition), row_indices)
