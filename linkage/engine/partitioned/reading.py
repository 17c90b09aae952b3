"""Reads input files into partitions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath

import polars as pl

from linkage.engine.data.sources import SourceCollection, compute_canonical_order
from linkage.engine.errors import InputError
from linkage.engine.io.readers import ParsedTable, ReadOptions, compute_content_hashes, extract_record_ids
from linkage.engine.io.readers.ids import find_id_column, number_content_hashes
from linkage.engine.io.readers.parquet_directories import check_same_columns
from linkage.engine.partitioned.runner import TaskRunner
from linkage.engine.partitioned.sources import (
    Partition,
    PartitionedSource,
    PartitionedSources,
    assign_record_indices,
    write_partitions,
)
from linkage.engine.partitioned.splits import Split, list_splits
from linkage.engine.partitioned.workspace import Workspace, concatenate_frames


@dataclass(frozen=True)
class StoredSplit:
    key_file_name: str
    """The file has each record's `id` or content hash, its `line`, and the `hash` of its other cells."""
    partitions: list[Partition]
    empty_table: ParsedTable


def read_sources(
    runner: TaskRunner,
    urls: Sequence[str],
    source_names: tuple[str, ...],
    id_columns: Sequence[str | None],
    options: ReadOptions,
    show_note: Callable[[str, str], None],
) -> PartitionedSources:
    """`show_note` receives a file's name and each of the reader's notes on it."""
    sources, column_names, partitions = [], [], []
    for source_index, (url, id_column) in enumerate(zip(urls, id_columns, strict=True)):
        splits = list_splits(runner, url, name := PurePosixPath(url).name, options)
        # A split is about one partition, and is not divided for exceeding that slightly.
        store_split = partial(_store_split, runner.workspace, 2 * runner.partition_bytes, source_index, id_column)
        stored_splits = runner.run_tasks(store_split, range(len(splits)), splits)
        tables = [split.empty_table for split in stored_splits]
        check_same_columns(tables)
        for note in dict.fromkeys(note for table in tables for note in table.notes):
            show_note(name, note)
        sources.append(_build_source(runner.workspace, stored_splits, id_column))
        column_names.append(_drop_id_column(tables[0], id_column).columns)
        partitions += [partition for split in stored_splits for partition in split.partitions]
    collection = SourceCollection(tuple(sources), source_names)
    return PartitionedSources(runner.workspace, collection, column_names, assign_record_indices(partitions))


def _drop_id_column(table: ParsedTable, id_column: str | None) -> pl.DataFrame:
    return table.values.drop([] if id_column is None else find_id_column(table, id_column))


def _store_split(
    workspace: Workspace, max_bytes: int, source_index: int, id_column: str | None, split_index: int, split: Split
) -> StoredSplit:
    table, name = split.read_table(), f"{source_index}.{split_index}"
    if not (cells := _drop_id_column(table, id_column)).width:
        raise InputError(f"{table.name} has no column with values to compare.")
    ids = compute_content_hashes(cells) if id_column is None else table.frame[find_id_column(table, id_column)]
    workspace.write_frame(f"keys-{name}", pl.DataFrame({"id": ids, "line": table.lines, "hash": cells.hash_rows()}))
    partitions = list(write_partitions(workspace, name, source_index, cells, max_bytes))
    empty_table = replace(table, frame=table.frame.clear(), lines=table.lines.clear(), dates=pl.DataFrame())
    return StoredSplit(f"keys-{name}", partitions, empty_table)


def _build_source(workspace: Workspace, splits: list[StoredSplit], id_column: str | None) -> PartitionedSource:
    keys, table = (
        concatenate_frames(workspace.read_frame(split.key_file_name) for split in splits),
        splits[0].empty_table,
    )
    if id_column is None:
        ids = number_content_hashes(keys["id"])
    else:
        frame = keys["id"].to_frame(find_id_column(table, id_column))
        ids = extract_record_ids(replace(table, frame=frame, lines=keys["line"]), id_column)
    return PartitionedSource(table.name, pl.DataFrame(), ids, compute_canonical_order(keys["hash"], ids))
