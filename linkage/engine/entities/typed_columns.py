"""Parses a merged column as dates or as exact numbers, for the merge rules that compare or add values.

Whole columns are parsed even for one entity, since only they determine the date order and the decimal separator.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

import polars as pl

from linkage.engine.data.columns import EncodedColumn
from linkage.engine.preprocessing.date_order import parse_date_columns
from linkage.engine.preprocessing.normalizers import normalize_date
from linkage.engine.text.numbers import normalize_numerals

type ValueType = Literal["date", "number", "inferred"]


@dataclass(frozen=True)
class TypedColumn:
    """Both series are aligned with the record indices, and are null where a cell cannot be parsed."""

    numerals: pl.Series
    """Text that `Decimal` accepts. A date is YYYYMMDD, with zeros for an unknown month or day."""
    ranks: pl.Series
    """Integers in the order of the values."""
    warnings: list[str]


def parse_typed_column(
    source_names: Sequence[str], frames: Sequence[pl.LazyFrame], columns: Mapping[int, str], value_type: ValueType
) -> TypedColumn:
    """`columns` has the column of each source index that has one. An inferred type is the one that fits more cells."""
    if value_type == "inferred":
        candidates = (parse_typed_column(source_names, frames, columns, name) for name in ("number", "date"))
        return max(candidates, key=lambda candidate: candidate.numerals.count())
    encoded = [EncodedColumn.from_cells(load_cells(frame, columns.get(index))) for index, frame in enumerate(frames)]
    warnings = []
    if value_type == "number":
        parsed = [normalize_numerals(column.values) for column in encoded]
    else:
        dates = parse_date_columns(encoded, frames)
        parsed = [_pad_dates(date.values, column.values) for date, column in zip(dates, encoded, strict=True)]
        warnings = [
            text for index, name in columns.items() for text in dates[index].warnings(source_names[index], name)
        ]
    cells = [column.replace_values(values).decode_cells() for column, values in zip(encoded, parsed, strict=True)]
    for index, name in columns.items():
        if invalid_count := int(encoded[index].value_frequencies.sum()) - cells[index].count():
            warnings.append(
                f"{source_names[index]}: the merge rules pass over the values in “{name}” that are not "
                f"{value_type}s ({invalid_count:,})."
            )
    numerals = pl.concat(column.alias("") for column in cells)
    return TypedColumn(numerals, _rank_numerals(numerals), warnings)


def load_cells(frame: pl.LazyFrame, column: str | None) -> pl.Series:
    """Return nulls for a source without the column."""
    if column is None:
        return pl.Series(dtype=pl.String).clear(frame.select(pl.len()).collect().item())
    return frame.select(pl.nth(frame.collect_schema().names().index(column))).collect().to_series()


def _pad_dates(dates: pl.Series, raw_values: pl.Series) -> pl.Series:
    partial_dates = normalize_date(raw_values).str.extract(r"^([12][0-9]{3}(?:0[1-9]|1[0-2])?)$")
    return dates.fill_null(partial_dates).str.pad_end(8, "0")


def _rank_numerals(numerals: pl.Series) -> pl.Series:
    """Floats would tie numbers that differ only after 16 digits."""
    distinct_numerals = numerals.drop_nulls().unique()
    numbers = list(map(Decimal, distinct_numerals))
    ranks = {number: rank for rank, number in enumerate(sorted(set(numbers)))}
    distinct_ranks = pl.Series([ranks[number] for number in numbers], dtype=pl.Int32)
    return numerals.replace_strict(distinct_numerals, distinct_ranks, default=None).cast(pl.Int32)
