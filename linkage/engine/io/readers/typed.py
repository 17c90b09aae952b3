"""Converts typed tables, from Parquet or from Python, to String columns."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from linkage.engine.errors import InputError
from linkage.engine.io.readers import limits
from linkage.engine.io.readers.cell_cleanup import build_numbered_schema, finalize_table, trim_cells
from linkage.engine.io.readers.sheet import ParsedTable, ReadOptions


@contextmanager
def report_damaged_parquet(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{name} is a damaged or incomplete Parquet file. Export it again.") from error


def read_parquet(data: bytes, name: str, expected: Sequence[str]) -> ParsedTable:
    with report_damaged_parquet(name):
        scan = pl.scan_parquet(data)
        limits.check_shape(name, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        size = pl.sum_horizontal(pl.lit(0), pl.col(pl.String).str.len_bytes().cast(pl.Int64).sum())
        limits.check_uncompressed_size(name, scan.select(size).collect(engine="streaming").item())
        frame = scan.collect()
    return read_frame(frame, name, expected)


def read_frame(frame: pl.DataFrame, name: str, expected: Sequence[str] = ()) -> ParsedTable:
    columns = [flat for column in frame for flat in _flatten_struct(column)]
    limits.check_shape(name, frame.height, len(columns))
    texts = {
        column_name: _cast_to_text(column, name)
        for column_name, column in zip(build_numbered_schema(len(columns)), columns, strict=True)
    }
    row_numbers = pl.int_range(1, frame.height + 1, eager=True)
    raw_table = ParsedTable(name, trim_cells(pl.DataFrame(texts)), row_numbers, ReadOptions(), unit="row")
    return finalize_table(raw_table, [column.name for column in columns], expected)


def _flatten_struct(column: pl.Series) -> list[pl.Series]:
    if column.dtype != pl.Struct:
        return [column]
    return [
        flat for part in column.struct.unnest() for flat in _flatten_struct(part.alias(f"{column.name}.{part.name}"))
    ]


def _cast_to_text(column: pl.Series, name: str) -> pl.Series:
    try:
        if column.dtype in (pl.List, pl.Array):
            return column.cast(pl.List(pl.String)).list.join("; ")
        if column.dtype == pl.Datetime:
            return column.dt.to_string("%Y-%m-%d %H:%M:%S").str.strip_suffix(" 00:00:00")
        if column.dtype == pl.Duration:
            return column.dt.to_string("polars")
        if column.dtype.is_float():
            # Whole numbers turn into floats in many tools as soon as one of them is missing.
            return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        return column.cast(pl.String)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{name}: the column “{column.name}” cannot be read as text. Leave it out.") from error
