"""Reads a field's raw values from a source: one per record, or several."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from linkage.engine.arrays import IntArray
from linkage.engine.data.schema import FieldSchema
from linkage.engine.data.sources import Source
from linkage.engine.errors import InputError
from linkage.engine.text import value_lists

# Bounds the cost of a pair, which grows with the product of both records' value counts.
MAX_VALUES_PER_CELL = 50
# An address such as ann.lee62@example.org. A single word or an initial says too little about its holder.
EMAIL_NAME_PATTERN = r"^\s*(?<given_name>[\p{L}'-]{2,})[._](?<surname>[\p{L}'-]{2,})[0-9]*@"


@dataclass(frozen=True)
class RawValues:
    values: pl.Series
    row_indices: IntArray | None
    """The row of each value. None: there is exactly one value per row."""


def read_raw_values(source: Source, field: FieldSchema, source_index: int) -> RawValues:
    alternatives = field.get_alternative_columns(source_index, source.frame.columns)
    cells = pl.concat([get_raw_cells(source, field, source_index), *map(source.frame.get_column, alternatives)])
    values, cell_indices = split_values(cells, field)
    if cell_indices is None and not alternatives:
        return RawValues(values, None)
    return RawValues(values, (np.arange(len(cells)) if cell_indices is None else cell_indices) % len(source.frame))


def split_values(cells: pl.Series, field: FieldSchema) -> tuple[pl.Series, IntArray | None]:
    """Return the values in `cells`, and the index of each one's cell, or None if no cell is a list."""
    if field.separators:
        is_list = value_lists.mark_separated_lists(cells, field.separators)
        lists = value_lists.split_cells(cells.filter(is_list), field.separators)
    elif field.type == "phone":
        is_list = value_lists.mark_phone_lists(cells)
        lists = value_lists.split_phones(cells.filter(is_list))
    elif field.type == "email":
        is_list = value_lists.mark_email_lists(cells)
        lists = value_lists.split_emails(cells.filter(is_list))
    else:
        return cells, None
    if lists.is_empty():
        return cells, None
    items = pl.DataFrame({"index": is_list.arg_true(), "value": lists.list.head(MAX_VALUES_PER_CELL)}).explode("value")
    values = pl.concat([cells.filter(~is_list), items["value"]])
    return values, pl.concat([(~is_list).arg_true(), items["index"]]).cast(pl.Int64).to_numpy()


def get_raw_cells(source: Source, field: FieldSchema, source_index: int) -> pl.Series:
    """Return a field's raw cells in one source, with its columns joined."""
    column_names = field.get_source_columns(source_index)
    if missing_names := [name for name in column_names if name not in source.frame.columns]:
        raise InputError(
            f"The field “{field.name}” needs the column “{missing_names[0]}”, which {source.name} does not have."
        )
    if not column_names:
        return _extract_names_from_emails(source, field)
    if len(column_names) == 1:
        return source.frame[column_names[0]]
    parts = [pl.lit(source.frame[name]) for name in column_names]
    if field.type == "date":
        return pl.select(pl.concat_str(parts, separator="-")).to_series()
    return pl.select(pl.concat_str(parts, separator=" ", ignore_nulls=True)).to_series()


def _extract_names_from_emails(source: Source, field: FieldSchema) -> pl.Series:
    """Return the name in the first of `field.email_columns` that has one, or null."""
    is_name_part = field.part == "whole" and field.type in ("given_name", "surname")
    parts = [field.type] if is_name_part else ["given_name", "surname"]
    names = [
        pl.concat_str(pl.col(column).str.extract_groups(EMAIL_NAME_PATTERN).struct.field(*parts), separator=" ")
        for column in field.email_columns
        if column in source.frame.columns
    ]
    return source.frame.select(pl.coalesce(*names, pl.repeat(None, pl.len(), dtype=pl.String))).to_series()
