"""Reads files of record id pairs: labels and ground truth."""

from pathlib import Path

import polars as pl

from linkage.engine.errors import InputError
from linkage.engine.io.readers.sheet import ParsedTable
from linkage.engine.io.readers.table import read_table

MATCH_VALUES = dict.fromkeys(["y", "yes", "true", "1", "1.0"], True) | dict.fromkeys(
    ["n", "no", "false", "0", "0.0"], False
)


def read_id_pairs(source: Path | bytes, name: str, labelled: bool, with_sources: bool = False) -> pl.DataFrame:
    """The columns id_a and id_b and, if `labelled`, match. A pair whose answer is blank is not yet a label.

    Without `labelled` the file is ground truth, so pairs that it marks N are dropped. `with_sources` appends source_a
    and source_b, which are null where the file does not give them.
    """
    return extract_id_pairs(read_table(source, name, expected=get_pair_columns(labelled)), labelled, with_sources)


def get_pair_columns(labelled: bool) -> list[str]:
    return ["id_a", "id_b", "match"] if labelled else ["id_a", "id_b"]


def extract_id_pairs(table: ParsedTable, labelled: bool, with_sources: bool = False) -> pl.DataFrame:
    expected_columns = get_pair_columns(labelled)
    if missing_columns := [column for column in expected_columns if column not in table.frame.columns]:
        raise InputError(
            f"{table.name} has no column “{missing_columns[0]}”. It needs the columns {', '.join(expected_columns)}."
        )
    for ids in table.frame.select("id_a", "id_b"):
        if ids.has_nulls():
            raise table.build_error(ids.is_null().arg_true()[0], f"{ids.name} is blank.")
    source_columns = [
        (pl.col(column) if (column := table.find_column(name)) else pl.lit(None, pl.String)).alias(name)
        for name in ("source_a", "source_b")
        if with_sources
    ]
    column = table.find_column("match")
    if column is None:
        return table.frame.select(*expected_columns, *source_columns)
    raw_values = table.frame[column]
    match = raw_values.str.to_lowercase().replace_strict(MATCH_VALUES, default=None, return_dtype=pl.Boolean)
    if len(invalid_rows := (match.is_null() & raw_values.is_not_null()).arg_true()):
        raise table.build_error(invalid_rows[0], f"match is “{raw_values[invalid_rows[0]]}”, and should be Y or N.")
    pairs = table.frame.select("id_a", "id_b", match.alias("match"), *source_columns)
    return pairs.drop_nulls("match") if labelled else pairs.filter("match").drop("match")
