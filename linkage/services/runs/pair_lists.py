"""Paginated lists of a run's pairs, with the raw values of their records."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from django.core.paginator import Page, Paginator

from linkage.engine.comparing.fields import Field
from linkage.engine.comparing.value_matching import match_values, split_at_spans
from linkage.models import Run
from linkage.services.datasets import records
from linkage.services.datasets.records import Record
from linkage.services.runs import outputs

PAGE_SIZE = 20
CELL_SEPARATOR = "; "


@dataclass(frozen=True)
class FieldValues:
    """The raw values of one field in the two records of a pair."""

    name: str
    left: str
    right: str
    left_segments: Sequence[tuple[str, bool]] = ()
    """If one of several values matches: the text in segments, each with whether it is such a value."""
    right_segments: Sequence[tuple[str, bool]] = ()
    has_equal_value: bool = False

    @property
    def is_different(self) -> bool:
        return bool(self.left and self.right) and self.left.casefold() != self.right.casefold()


@dataclass(frozen=True)
class LazyFrameRows:
    """Lets Django's paginator count and slice a lazy frame."""

    frame: pl.LazyFrame
    reverse: bool = False

    def __len__(self) -> int:
        return self.frame.select(pl.len()).collect().item()

    def __getitem__(self, rows: Any) -> list[dict[str, Any]]:
        start = -rows.stop if self.reverse else rows.start
        page_rows = self.frame.slice(start, rows.stop - rows.start).collect().to_dicts()
        return page_rows[::-1] if self.reverse else page_rows


def filter_scored_pairs(
    run: Run, decision: int | None, text: str, min_probability: float | None, max_probability: float | None
) -> pl.LazyFrame:
    pairs = outputs.scan_pairs(run)
    if decision is not None:
        pairs = pairs.filter(decision=decision)
    if min_probability is not None or max_probability is not None:
        pairs = pairs.filter(
            pl.col("probability").is_between(min_probability or 0, 1 if max_probability is None else max_probability)
        )
    if text:
        record_indices = records.search_records(run.datasets, text).implode()
        pairs = pairs.filter(pl.col("left").is_in(record_indices) | pl.col("right").is_in(record_indices))
    return pairs


def get_pair_page(run: Run, pairs: pl.LazyFrame, page_number: str | None, reverse: bool = False) -> Page:
    """Each item is a row of `pairs` with left_record, right_record, pair_key and field_values added."""
    page = Paginator(LazyFrameRows(pairs, reverse), PAGE_SIZE).get_page(page_number)
    records_by_index = records.load_records_by_index(
        run.datasets, (pair[column] for pair in page for column in outputs.RECORD_INDEX_COLUMNS)
    )
    fields = outputs.get_run_config(run).fields
    for pair in page:
        left, right = records_by_index[pair["left"]], records_by_index[pair["right"]]
        pair |= {
            "left_record": left,
            "right_record": right,
            "pair_key": records.get_pair_key(left, right),
            "field_values": get_field_values(fields, left, right),
        }
    return page


def get_field_values(fields: list[Field], left: Record, right: Record) -> list[FieldValues]:
    """Return the values in the column order of the left record's source."""
    values_by_columns: dict[tuple[str, ...], FieldValues] = {}
    column_indices = {column: index for index, column in enumerate(left.dataset.columns)}

    def get_column_index(field: Field) -> int:
        return next((column_indices[column] for column in _get_source_columns(field, left)), len(column_indices))

    for field in sorted(fields, key=lambda field: (get_column_index(field), field.part == "whole")):
        columns = (*_get_source_columns(field, left), *_get_source_columns(field, right))
        if not columns:
            continue
        # Two fields on the same columns, such as the parts of a full name, are displayed once.
        name = " + ".join(_get_source_columns(field, left) or columns) if columns in values_by_columns else field.name
        values_by_columns[columns] = _build_field_values(name, field, left, right)
    return list(values_by_columns.values())


def get_uncompared_values(fields: list[Field], left: Record, right: Record) -> list[FieldValues]:
    """Return the columns that no field reads and in which either record has a value."""
    left_values, right_values = (
        {
            name: value
            for name, value in record.values.items()
            if value
            and all(name not in field.get_all_columns(record.dataset.source_index, record.values) for field in fields)
        }
        for record in (left, right)
    )
    return [
        FieldValues(name, left_values.get(name) or "", right_values.get(name) or "")
        for name in left_values | right_values
    ]


def _get_source_columns(field: Field, record: Record) -> list[str]:
    return field.get_source_columns(record.dataset.source_index)


def _build_field_values(name: str, field: Field, left: Record, right: Record) -> FieldValues:
    left_cells, right_cells = _get_raw_cells(field, left), _get_raw_cells(field, right)
    left_text, right_text = (CELL_SEPARATOR.join(filter(None, cells)) for cells in (left_cells, right_cells))
    matches = field.may_be_multi_valued and left_text != right_text and match_values(field, left_cells, right_cells)
    if not matches or not matches.pairs:
        return FieldValues(name, left_text, right_text)

    def build_segments(member: int, cells: list[str]) -> list[tuple[str, bool]]:
        segments = []
        for index, cell in enumerate(cells):
            if cell:
                segments += [(CELL_SEPARATOR, False), *split_at_spans(cell, matches.get_spans(member, index))]
        return segments[1:]

    return FieldValues(
        name, left_text, right_text, build_segments(0, left_cells), build_segments(1, right_cells), matches.is_equal
    )


def _get_raw_cells(field: Field, record: Record) -> list[str]:
    """Return the field's joined columns, followed by each alternative column."""
    alternatives = field.get_alternative_columns(record.dataset.source_index, record.values)
    joined = " ".join(filter(None, (record.values[column] for column in _get_source_columns(field, record))))
    return [joined, *(record.values[column] or "" for column in alternatives)]
