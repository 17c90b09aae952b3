"""From raw cells to `EncodedRecords`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import polars as pl

from linkage.engine.arrays import IntArray, factorize_series, remap_codes
from linkage.engine.data.columns import EncodedColumn
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.records import EncodedRecords
from linkage.engine.data.schema import FieldSchema
from linkage.engine.data.sources import SourceCollection
from linkage.engine.data.versions import mark_changed_records
from linkage.engine.parallel import parallel_map
from linkage.engine.preprocessing.date_order import ParsedDates, parse_date_columns
from linkage.engine.preprocessing.normalizers import complete_dates, normalize_values
from linkage.engine.preprocessing.raw_values import RawValues, get_raw_cells, read_raw_values
from linkage.engine.text.name_parts import extract_name_part
from linkage.engine.text.words import normalize_words

# Parsing a value of these types depends on the other values in its column.
CONTEXT_DEPENDENT_TYPES = ("date", "number")


@dataclass(frozen=True)
class PreviousEncoding:
    """The encoded columns of a previous version of the sources."""

    columns: dict[str, EncodedColumn]
    index_mapping: IntArray
    """Each previous record's present index, or -1 if it was changed or removed."""


def encode_records(
    sources: SourceCollection, fields: Sequence[FieldSchema], pair_space: PairSpace | None = None
) -> EncodedRecords:
    return _build_records(
        sources, pair_space or sources.get_pair_space(), fields, lambda field: encode_field(sources, field)
    )


def encode_changed_records(
    sources: SourceCollection, fields: Sequence[FieldSchema], pair_space: PairSpace, previous: PreviousEncoding
) -> EncodedRecords:
    """Encode as `encode_records` does, but normalize only the records that `previous` lacks."""
    is_changed = mark_changed_records(previous.index_mapping, sources.record_count)
    changed_sources, retained_indices = sources.filter_records(is_changed), np.flatnonzero(previous.index_mapping >= 0)
    code_indices = np.empty(sources.record_count, np.int32)
    code_indices[previous.index_mapping[retained_indices]] = retained_indices
    code_indices[is_changed] = len(previous.index_mapping) + np.arange(changed_sources.record_count)

    def encode_column(field: FieldSchema) -> EncodedColumn:
        if field.type in CONTEXT_DEPENDENT_TYPES:
            return encode_field(sources, field)
        old, new = unify_values(previous.columns[field.name], encode_field(changed_sources, field))
        return EncodedColumn(np.append(old.codes, new.codes)[code_indices], old.values)

    return _build_records(sources, pair_space, fields, encode_column)


def normalize_columns(sources: SourceCollection, columns: list[EncodedColumn], field: FieldSchema) -> list[pl.Series]:
    """Normalize each source separately, since date and number formats may differ between sources."""
    if field.type == "date":
        parsed_columns = zip(_parse_dates(sources, columns), columns, strict=True)
        return [complete_dates(dates.values, column.values) for dates, column in parsed_columns]
    raw_values = (
        column.values if field.part == "whole" else extract_name_part(column.values, field.part) for column in columns
    )
    return [normalize_values(values, field.type) for values in raw_values]


def concatenate_columns(columns: Sequence[EncodedColumn]) -> EncodedColumn:
    """Merge equal values, and make null and empty ones missing."""
    offsets = accumulate((len(column.values) for column in columns), initial=0)
    codes = [
        np.where(column.codes < 0, -1, column.codes + offset) for column, offset in zip(columns, offsets, strict=False)
    ]
    values = pl.concat((column.values for column in columns), rechunk=True)
    return EncodedColumn(np.concatenate(codes), values).replace_values(values)


def encode_field(
    sources: SourceCollection, field: FieldSchema, normalize: Callable[..., list[pl.Series]] = normalize_columns
) -> EncodedColumn:
    raw_values = _read_sources(sources, field)
    raw_columns = _encode_raw_columns(raw_values)
    column = concatenate_columns(
        [
            EncodedColumn(raw.codes, _remove_missing_markers(raw.values, normalized, field).alias(field.name))
            for raw, normalized in zip(raw_columns, normalize(sources, raw_columns, field), strict=True)
        ]
    )
    if all(raw.row_indices is None for raw in raw_values):
        return column
    record_indices = [
        np.arange(records.start, records.stop) if raw.row_indices is None else records.start + raw.row_indices
        for raw, records in zip(raw_values, sources.get_pair_space().record_ranges, strict=True)
    ]
    return column.group_by_record(np.concatenate(record_indices), sources.record_count)


def normalize_field_values(raw_values: pl.Series, field: FieldSchema) -> pl.Series:
    """Normalize a few whole values without the context of their sources."""
    return _remove_missing_markers(raw_values, normalize_values(raw_values, field.type), field)


def _remove_missing_markers(raw_values: pl.Series, normalized: pl.Series, field: FieldSchema) -> pl.Series:
    if not field.missing:
        return normalized
    markers = pl.Series(field.missing)
    is_missing = normalize_words(raw_values).is_in(normalize_words(markers).to_list())
    is_missing |= normalized.is_in(normalize_values(markers, field.type).to_list())
    return normalized.set(is_missing.fill_null(False), None)


def select_fields(records: EncodedRecords, fields: Sequence[FieldSchema]) -> EncodedRecords:
    """Return the columns of `fields` only, with each two swappable fields coded into one list of values."""
    columns = {field.name: records[field.name] for field in fields}
    swaps = [(field.name, field.swap_with) for field in fields if field.swap_with]
    for first, second in swaps:
        columns[first], columns[second] = unify_values(columns[first], columns[second])
    return EncodedRecords(records.pair_space, columns, frozenset(map(frozenset, swaps)), records.record_ranks)


def unify_values(first: EncodedColumn, second: EncodedColumn) -> tuple[EncodedColumn, EncodedColumn]:
    """Recode both columns into one list of values, so that their codes are comparable."""
    mapping, values = factorize_series(pl.concat([first.values, second.values.alias(first.values.name)]))
    return (
        EncodedColumn(remap_codes(first.codes, mapping), values),
        EncodedColumn(remap_codes(second.codes, mapping[len(first.values) :]), values),
    )


def find_date_warnings(sources: SourceCollection, fields: Sequence[FieldSchema]) -> list[str]:
    """Return a warning for each date column whose order of day and month is ambiguous."""
    return [
        warning
        for field in fields
        if field.type == "date" and not _is_year_first(sources, field)
        for warning in list_date_warnings(sources, _encode_raw_columns(_read_sources(sources, field)), field)
    ]


def list_date_warnings(sources: SourceCollection, raw_columns: list[EncodedColumn], field: FieldSchema) -> list[str]:
    return [
        warning
        for index, dates in enumerate(_parse_dates(sources, raw_columns))
        for warning in dates.warnings(sources.sources[index].name, " + ".join(field.get_source_columns(index)))
    ]


def _is_year_first(sources: SourceCollection, field: FieldSchema) -> bool:
    """A fast path that avoids parsing the most common format a second time."""
    columns = (get_raw_cells(source, field, index) for index, source in enumerate(sources.sources))
    return all(cells.str.contains(r"^[0-9]{4}[^0-9]").all() for cells in columns)


def _read_sources(sources: SourceCollection, field: FieldSchema) -> list[RawValues]:
    return [read_raw_values(source, field, index) for index, source in enumerate(sources.sources)]


def _encode_raw_columns(raw_values: list[RawValues]) -> list[EncodedColumn]:
    return [EncodedColumn.from_cells(raw.values) for raw in raw_values]


def _parse_dates(sources: SourceCollection, columns: list[EncodedColumn]) -> list[ParsedDates]:
    return parse_date_columns(columns, [source.frame.lazy() for source in sources.sources])


def _build_records(
    sources: SourceCollection,
    pair_space: PairSpace,
    fields: Sequence[FieldSchema],
    encode_column: Callable[[FieldSchema], EncodedColumn],
) -> EncodedRecords:
    columns = zip((field.name for field in fields), parallel_map(encode_column, fields), strict=True)
    return select_fields(EncodedRecords(pair_space, dict(columns), record_ranks=sources.record_ranks), fields)
