"""Encodes each partition. Dates and numbers are parsed once per distinct value, since their format is inferred."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from linkage.engine.comparing.fields import Field
from linkage.engine.data.columns import EncodedColumn
from linkage.engine.data.sources import Source, SourceCollection
from linkage.engine.partitioned.records import PartitionedRecords
from linkage.engine.partitioned.runner import TaskRunner
from linkage.engine.partitioned.sources import Partition
from linkage.engine.partitioned.workspace import concatenate_frames
from linkage.engine.preprocessing.encoding import (
    CONTEXT_DEPENDENT_TYPES,
    encode_field,
    list_date_warnings,
    normalize_columns,
)
from linkage.engine.preprocessing.raw_values import read_raw_values


@dataclass(frozen=True)
class Encoder:
    records: PartitionedRecords
    heads: SourceCollection
    """The first rows of each source, whose other date columns may show the order of day and month."""

    def encode_partitions(self, runner: TaskRunner) -> dict[str, list[str]]:
        """Store the columns of `records`, and return the warnings about each field."""
        partitions = self.records.partitions
        fields = [field for field in self.records.fields if field.type in CONTEXT_DEPENDENT_TYPES]
        runner.run_tasks(partial(self._count_raw_values, fields), partitions if fields else [])
        warnings = runner.run_tasks(self._normalize_distinct_values, fields)
        runner.run_tasks(self._encode_partition, partitions)
        return {field.name: field_warnings for field, field_warnings in zip(fields, warnings, strict=True)}

    def _get_file_name(self, kind: str, field: Field, suffix: object) -> str:
        return f"{kind}-{self.records.stored_names.index(field.name)}-{suffix}"

    def _read_sources(self, partition: Partition) -> SourceCollection:
        """Return the partition as one of the sources. The others are empty."""
        frames = [head.frame.clear() for head in self.heads.sources]
        frames[partition.source_index] = self.records.workspace.read_frame(partition.cell_file_name)
        sources = zip(self.heads.sources, frames, strict=True)
        return SourceCollection(
            tuple(Source(head.name, frame, pl.int_range(frame.height, eager=True)) for head, frame in sources)
        )

    def _count_raw_values(self, fields: Sequence[Field], partition: Partition) -> None:
        source = self._read_sources(partition).sources[partition.source_index]
        for field in fields:
            values = read_raw_values(source, field, partition.source_index).values.drop_nulls()
            file_name = self._get_file_name("raw-values", field, partition.name)
            self.records.workspace.write_frame(file_name, values.alias("raw").value_counts())

    def _normalize_distinct_values(self, field: Field) -> list[str]:
        workspace, columns = self.records.workspace, []
        for source_index in range(len(self.heads.sources)):
            names = [partition.name for partition in self.records.partitions if partition.source_index == source_index]
            counts = concatenate_frames(
                workspace.read_frame(self._get_file_name("raw-values", field, n)) for n in names
            )
            counts = counts.group_by("raw").sum()
            codes = np.repeat(np.arange(len(counts), dtype=np.int32), counts["count"].to_numpy())
            columns.append(EncodedColumn(codes, counts["raw"]))
        for source_index, normalized in enumerate(normalize_columns(self.heads, columns, field)):
            mapping = pl.DataFrame({"raw": columns[source_index].values, "normalized": normalized})
            workspace.write_frame(self._get_file_name("normalized", field, source_index), mapping)
        return list_date_warnings(self.heads, columns, field) if field.type == "date" else []

    def _encode_partition(self, partition: Partition) -> None:
        def look_up_values(sources: SourceCollection, columns: list[EncodedColumn], field: Field) -> list[pl.Series]:
            mapping = self.records.workspace.read_frame(
                self._get_file_name("normalized", field, partition.source_index)
            )
            raw_values = (column.values.to_frame("raw") for column in columns)
            return [raw.join(mapping, "raw", "left", maintain_order="left")["normalized"] for raw in raw_values]

        sources = self._read_sources(partition)
        for field in self.records.fields:
            normalize = look_up_values if field.type in CONTEXT_DEPENDENT_TYPES else normalize_columns
            self.records.write_column(partition, field.name, encode_field(sources, field, normalize))
