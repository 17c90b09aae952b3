"""Converts the typed cells that calamine returns to String columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import batched
from typing import Any

import polars as pl
from python_calamine import CalamineSheet, CellError

from linkage.engine.io.readers import limits
from linkage.engine.io.readers.workbooks.numbers import apply_format, format_general

_CELLS_PER_BATCH = 200_000
_EPOCHS = {1900: datetime(1899, 12, 30), 1904: datetime(1904, 1, 1)}
_COMMON_TYPES = {str, float, type(None)}


@dataclass(frozen=True)
class Cells:
    """The non-empty rows and columns of a sheet. Rows and columns are counted from 1."""

    row_numbers: pl.Series
    columns: dict[int, pl.DataFrame]
    """`text` holds each cell that is not a number, and `number` each number and the serial number of each date."""


def read_cells(sheet: CalamineSheet, name: str, epoch_year: int) -> Cells:
    first_column = sheet.start[1] + 1 if sheet.start else 1
    frames, row_count, column_numbers = [pl.DataFrame(schema={"row": pl.Int64})], 0, set()
    for batch in batched(_iterate_rows(sheet), _CELLS_PER_BATCH // max(sheet.width, 1), strict=False):
        row_numbers, rows = zip(*batch, strict=True)
        series = [pl.Series("row", row_numbers)]
        for column_number, values in enumerate(zip(*rows, strict=True), first_column):
            if values.count(None) < len(values):
                column_numbers.add(column_number)
                texts, numbers = _split_values(values, _EPOCHS[epoch_year])
                series.append(pl.Series(f"text {column_number}", texts, pl.String))
                series.append(pl.Series(f"number {column_number}", numbers, pl.Float64))
        row_count += len(rows)
        limits.check_shape(name, row_count, len(column_numbers))
        frames.append(pl.DataFrame(series))
    frame = pl.concat(frames, how="diagonal", rechunk=True)
    columns = {index: frame.select(text=f"text {index}", number=f"number {index}") for index in sorted(column_numbers)}
    return Cells(frame["row"], columns)


def format_column(
    cells: Cells, column_number: int, formats: pl.DataFrame, epoch_year: int
) -> tuple[pl.Series, pl.Series]:
    """A column as displayed, and its dates in ISO format where they are displayed otherwise.

    `formats` has the row, column and format of each cell with an applied number format.
    """
    column = cells.columns[column_number]
    displayed, iso_dates = column["text"].clear(len(column)), column["text"].clear(len(column))
    formatted = (
        column.select("number", row=cells.row_numbers)
        .with_row_index()
        .drop_nulls()
        .join(formats.filter(column=column_number).unique("row"), on="row")
    )
    for (code,), group in formatted.group_by("format"):
        displayed_values, iso_values = apply_format(group["number"], str(code), epoch_year)
        displayed.scatter(group["index"], displayed_values)
        iso_dates.scatter(group["index"], iso_values)
    displayed = displayed.fill_null(column["text"]).fill_null(format_general(column["number"]))
    return displayed, iso_dates.set((iso_dates == displayed).fill_null(False), None)


def _iterate_rows(sheet: CalamineSheet) -> Iterator[tuple[int, list[Any]]]:
    for row_number, row in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True), 1):
        if row.count(None) < len(row):
            yield row_number, row


def _split_values(values: Sequence[Any], epoch: datetime) -> tuple[Sequence[str | None], Sequence[float | None]]:
    if set(map(type, values)) <= _COMMON_TYPES:  # Several times faster than a call per cell.
        texts = [value if type(value) is str else None for value in values]
        return texts, [value if type(value) is float else None for value in values]
    converted = [_convert_value(value, epoch) for value in values]
    return [text for text, _ in converted], [number for _, number in converted]


def _convert_value(value: Any, epoch: datetime) -> tuple[str | None, float | None]:
    """The text and the number of a cell."""
    match value:
        case bool():
            return str(value).upper(), None
        case int() | float():
            return None, float(value)
        case datetime():
            text = value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
            return text, (value - epoch) / timedelta(days=1)
        case date():
            return _convert_value(datetime.combine(value, time()), epoch)
        case time():
            return _convert_value(datetime.combine(epoch, value) - epoch, epoch)
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            sign = "-" if value < timedelta() else ""
            return f"{sign}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}", value / timedelta(days=1)
        case CellError():
            return value.value, None
    return value, None
