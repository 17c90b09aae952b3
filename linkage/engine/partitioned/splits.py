"""Divides an input into splits, which tasks read independently with the ordinary readers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from math import ceil
from typing import IO, Protocol

import fsspec
import polars as pl

from linkage.engine.arrays import count_byte
from linkage.engine.errors import InputError
from linkage.engine.io.readers import ParsedTable, ReadOptions, read_table
from linkage.engine.io.readers.parquet_directories import concatenate_tables, measure_parquet_file, select_parquet_files
from linkage.engine.io.readers.regular_csv import iterate_blocks
from linkage.engine.io.readers.table import PARQUET_SIGNATURE, is_single_byte_text
from linkage.engine.io.readers.typed import read_frame, report_damaged_parquet
from linkage.engine.partitioned.runner import TaskRunner
from linkage.engine.partitioned.workspace import resolve_url

HEAD_BYTES = 1024**2
# A Parquet file's size says little about its text, so a cell is assumed to have this size.
TYPICAL_CELL_BYTES = 12


class Split(Protocol):
    def read_table(self) -> ParsedTable:
        """Return the split's rows, with the line numbers of the whole input."""


@dataclass(frozen=True)
class WholeFile:
    url: str
    name: str
    options: ReadOptions

    def read_table(self) -> ParsedTable:
        file_system, path = fsspec.url_to_fs(self.url)
        return read_table(file_system.cat_file(path), self.name, self.options)


@dataclass(frozen=True)
class CsvRange(WholeFile):
    """Some whole rows of a file, which are read as if they followed its header."""

    header: bytes
    start: int
    stop: int
    skipped_line_count: int

    def read_table(self) -> ParsedTable:
        file_system, path = fsspec.url_to_fs(self.url)
        try:
            table = read_table(self.header + file_system.cat_file(path, self.start, self.stop), self.name, self.options)
        except InputError as error:
            raise InputError(self._correct_line_numbers(str(error))) from error
        notes = tuple(map(self._correct_line_numbers, table.notes))
        return replace(table, lines=table.lines + self.skipped_line_count, notes=notes)

    def _correct_line_numbers(self, message: str) -> str:
        def correct_number(match: re.Match[str]) -> str:
            line = int(match[0])
            return str(line + self.skipped_line_count if line > (self.options.header_row or 0) else line)

        return re.sub(r"(?<=\b[Ll]ine )\d+", correct_number, message)


@dataclass(frozen=True)
class ParquetRange:
    url: str
    start: int
    row_count: int


@dataclass(frozen=True)
class ParquetRanges:
    name: str
    ranges: list[ParquetRange]
    skipped_row_count: int

    def read_table(self) -> ParsedTable:
        tables = []
        for part in self.ranges:
            with _open_file(part.url) as file, report_damaged_parquet(part.url):
                frame = pl.scan_parquet(file).slice(part.start, part.row_count).collect()
            tables.append(read_frame(frame, self.name))
        table = concatenate_tables(tables, [part.row_count for part in self.ranges])
        return replace(table, lines=table.lines + self.skipped_row_count)


def list_splits(runner: TaskRunner, url: str, name: str, options: ReadOptions) -> list[Split]:
    """CSV and Parquet are divided. A file of any other format is one split."""
    file_system, path = resolve_url(url)
    if not file_system.exists(path):
        raise InputError(f"{url} does not exist.")
    url = file_system.unstrip_protocol(path)
    if file_system.isdir(path):
        relative_paths = (found.removeprefix(path).lstrip("/") for found in file_system.find(path))
        return _split_parquet_files(runner, [f"{url}/{p}" for p in select_parquet_files(relative_paths, name)], name)
    size, head = file_system.size(path), file_system.cat_file(path, 0, 1024)
    if PARQUET_SIGNATURE.match(head):
        return _split_parquet_files(runner, [url], name)
    task_count = runner.count_tasks(size)
    ranges = (
        list(_split_csv(url, name, options, size // task_count)) if task_count > 1 and is_single_byte_text(head) else []
    )
    return [*ranges] or [WholeFile(url, name, options)]


def _open_file(url: str) -> IO[bytes]:
    file_system, path = fsspec.url_to_fs(url)
    return file_system.open(path)


def _split_csv(url: str, name: str, options: ReadOptions, split_bytes: int) -> Iterator[CsvRange]:
    with _open_file(url) as file:
        detected = read_table(next(iterate_blocks(file, HEAD_BYTES)), name, options).options
        if detected.separator is None:
            return
        # The encoding is not fixed, since the first character beyond ASCII may come in any split.
        options = replace(detected, encoding=options.encoding)
        file.seek(0)
        header = b"".join(file.readline() for _ in range(options.header_row or 0))
        start, skipped_line_count = len(header), 0
        for block in iterate_blocks(file, split_bytes):
            if re.search(rb'[^\s,;|"]', block):
                yield CsvRange(url, name, options, header, start, start + len(block), skipped_line_count)
            start, skipped_line_count = start + len(block), skipped_line_count + count_byte(block, b"\n")


def _measure_parquet_file(url: str) -> tuple[int, int]:
    with _open_file(url) as file:
        return measure_parquet_file(file, url)


def _split_parquet_files(runner: TaskRunner, urls: list[str], name: str) -> list[Split]:
    """Return splits of equally many rows. One may span several files, or be a part of one."""
    row_counts, column_counts = zip(*runner.run_tasks(_measure_parquet_file, urls), strict=True)
    if not sum(row_counts):
        return [WholeFile(urls[0], name, ReadOptions())]
    split_size = ceil(sum(row_counts) / runner.count_tasks(sum(row_counts) * column_counts[0] * TYPICAL_CELL_BYTES))
    ranges, row_index = [], 0
    for url, row_count in zip(urls, row_counts, strict=True):
        start = 0
        while start < row_count:
            length = min(row_count - start, split_size - row_index % split_size)
            ranges.append((row_index // split_size, ParquetRange(url, start, length)))
            start, row_index = start + length, row_index + length
    return [
        ParquetRanges(name, [part for _, part in group], split_index * split_size)
        for split_index, group in groupby(ranges, key=lambda indexed_range: indexed_range[0])
    ]
