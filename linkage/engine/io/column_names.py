"""Combines a user's columns with Tailor's own in one output table."""

from collections.abc import Iterable

import polars as pl


def append_columns(columns: Iterable[pl.Series], added_columns: Iterable[pl.Series]) -> pl.DataFrame:
    """`columns` retain their names. An added column whose name is taken gets a numeric suffix."""
    columns_by_name: dict[str, pl.Series] = {}
    for column in (*columns, *added_columns):
        name, suffix = column.name, 1
        while name.casefold() in map(str.casefold, columns_by_name):
            suffix += 1
            name = f"{column.name}_{suffix}"
        columns_by_name[name] = column
    return pl.DataFrame(columns_by_name)
