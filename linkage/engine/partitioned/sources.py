"""The raw records in partitions. The coordinator holds only their ids and their canonical order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import numpy as np
import polars as pl

from linkage.engine.arrays import IntArray
from linkage.engine.data.sources import Source, SourceCollection
from linkage.engine.partitioned.runner import TaskRunner
from linkage.engine.partitioned.workspace import Workspace, concatenate_frames

# The memory of a short cell is mostly that of its reference.
MIN_CELL_BYTES = 8


@dataclass(frozen=True)
class Partition:
    """Consecutive records of one source."""

    name: str
    source_index: int
    record_count: int
    byte_count: int
    start: int = 0
    """The record index of its first record."""

    @property
    def cell_file_name(self) -> str:
        return f"cells-{self.name}"

    def select_rows(self, sorted_record_indices: IntArray) -> IntArray:
        """Return the row indices of those of the records that it holds."""
        start, stop = np.searchsorted(sorted_record_indices, [self.start, self.start + self.record_count])
        return sorted_record_indices[start:stop] - self.start


@dataclass(frozen=True)
class PartitionedSource(Source):
    """A source whose `frame` has some of its columns or none."""

    stored_order: IntArray

    @property
    def canonical_order(self) -> IntArray:
        return self.stored_order


@dataclass(frozen=True)
class PartitionedSources:
    workspace: Workspace
    sources: SourceCollection
    """Its frames may be empty."""
    column_names: list[list[str]]
    partitions: list[Partition]

    @property
    def bytes_per_record(self) -> float:
        return sum(partition.byte_count for partition in self.partitions) / self.sources.record_count

    def load_columns(self, column_names: Sequence[Sequence[str]]) -> SourceCollection:
        """Return the sources with the given columns of each, for all records."""
        sources = list(self.sources.sources)
        for index, names in enumerate(column_names):
            if names:
                file_names = [part.cell_file_name for part in self.partitions if part.source_index == index]
                frame = concatenate_frames(self.workspace.read_frame(name, names) for name in file_names)
                sources[index] = replace(sources[index], frame=frame)
        return replace(self.sources, sources=tuple(sources))

    def load_rows(self, runner: TaskRunner, row_indices: Sequence[IntArray]) -> SourceCollection:
        """Return the sources with only the given rows of each, in their present order."""
        row_indices, offsets = list(map(np.sort, row_indices)), self.sources.get_pair_space().source_offsets
        selections = [
            partition.select_rows(row_indices[partition.source_index] + offsets[partition.source_index])
            for partition in self.partitions
        ]
        frames = runner.run_tasks(partial(_read_rows, self.workspace), self.partitions, selections)
        sources = []
        for index, (source, rows) in enumerate(zip(self.sources.sources, row_indices, strict=True)):
            parts = (frame for frame, part in zip(frames, self.partitions, strict=True) if part.source_index == index)
            sources.append(Source(source.name, concatenate_frames(parts), source.record_ids[rows]))
        return replace(self.sources, sources=tuple(sources))


def _read_rows(workspace: Workspace, partition: Partition, row_indices: IntArray) -> pl.DataFrame:
    return workspace.read_frame(partition.cell_file_name)[row_indices]


def write_partitions(
    workspace: Workspace, name: str, source_index: int, frame: pl.DataFrame, max_bytes: int
) -> Iterator[Partition]:
    byte_count = max(int(frame.estimated_size()), MIN_CELL_BYTES * frame.height * frame.width)
    partition_count = ceil(byte_count / max_bytes)
    for index, cells in enumerate(frame.iter_slices(ceil(frame.height / partition_count))):
        partition = Partition(f"{name}.{index}", source_index, cells.height, byte_count // partition_count)
        workspace.write_frame(partition.cell_file_name, cells)
        yield partition


def assign_record_indices(partitions: Sequence[Partition]) -> list[Partition]:
    starts = np.cumsum([0, *(partition.record_count for partition in partitions)]).tolist()
    return [replace(partition, start=start) for partition, start in zip(partitions, starts, strict=False)]


def partition_sources(runner: TaskRunner, sources: SourceCollection) -> PartitionedSources:
    """Store sources that are in memory."""
    partitions = [
        partition
        for index, source in enumerate(sources.sources)
        for partition in write_partitions(runner.workspace, str(index), index, source.frame, runner.partition_bytes)
    ]
    column_names = [source.frame.columns for source in sources.sources]
    return PartitionedSources(runner.workspace, sources, column_names, assign_record_indices(partitions))
