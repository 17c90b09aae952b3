"""A directory of Parquet files as one table, as Spark and Dask write it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path, PurePosixPath
from typing import IO

import polars as pl

from linkage.engine.errors import InputError
from linkage.engine.io.readers import limits
from linkage.engine.io.readers.sheet import ParsedTable
from linkage.engine.io.readers.typed import read_parquet, report_damaged_parquet


def select_parquet_files(relative_paths: Iterable[str], name: str) -> list[str]:
    """Return the data files, sorted. Writers keep metadata and unfinished files under names that start with . or _."""
    paths = sorted(
        path
        for path in relative_paths
        if path.lower().endswith((".parquet", ".parq", ".pq"))
        and not any(part.startswith((".", "_")) for part in PurePosixPath(path).parts)
    )
    if not paths:
        raise InputError(
            f"{name} is a directory without a .parquet file. Name a file, or a directory of Parquet files."
        )
    return paths


def list_parquet_files(directory: Path) -> list[Path]:
    relative_paths = (path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file())
    return [directory / path for path in select_parquet_files(relative_paths, directory.name)]


def measure_parquet_file(file: Path | IO[bytes], name: str) -> tuple[int, int]:
    """Return the row count and the column count, from the metadata."""
    with report_damaged_parquet(name):
        scan = pl.scan_parquet(file, glob=False)
        return scan.select(pl.len()).collect().item(), len(scan.collect_schema())


def read_parquet_directory(directory: Path, name: str, expected: Sequence[str]) -> ParsedTable:
    shapes = {path: measure_parquet_file(path, path.name) for path in list_parquet_files(directory)}
    row_counts, column_counts = zip(*shapes.values(), strict=True)
    limits.check_shape(name, sum(row_counts), max(column_counts))
    paths = [path for path, (row_count, _) in shapes.items() if row_count] or list(shapes)[:1]
    tables = [read_parquet(path.read_bytes(), name, expected) for path in paths]
    return concatenate_tables(tables, [shapes[path][0] for path in paths])


def check_same_columns(tables: Sequence[ParsedTable]) -> None:
    for table in tables:
        if table.frame.columns != tables[0].frame.columns:
            raise InputError(
                f"One part of {table.name} has the columns {', '.join(tables[0].frame.columns)}, and another has "
                f"{', '.join(table.frame.columns)}. Give all parts the same named columns, in the same order."
            )


def concatenate_tables(tables: Sequence[ParsedTable], row_counts: Sequence[int]) -> ParsedTable:
    """Number the rows consecutively. `row_counts` include the blank rows that the tables have left out."""
    check_same_columns(tables)
    lines = (table.lines + offset for table, offset in zip(tables, accumulate(row_counts, initial=0), strict=False))
    return replace(tables[0], frame=pl.concat(table.frame for table in tables), lines=pl.concat(lines))
