"""Reads a file of names: a list to search in, or queries to search for."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from linkage.engine.errors import InputError
from linkage.engine.io.readers import ParsedTable, ReadOptions, read_table
from linkage.engine.names.config import EntityType
from linkage.engine.names.gold import MAX_NAME_LENGTH
from linkage.engine.names.languages import parse_language_code
from linkage.engine.names.name_columns import format_headers, get_header_types, infer_name_columns, resolve_name_columns

_MAX_TITLE_LINES = 3
_DELIMITED_ROW = r"[,;|]\S"
_SURNAME_FIRST = r"^[\p{L}\p{M} .'’-]+,[\p{L}\p{M} .'’-]+$"


@dataclass(frozen=True)
class NameFile:
    names: pl.DataFrame
    """line, name, lang ("" if blank) and expected (null if blank)."""
    other_cells: pl.DataFrame
    """For the same rows, the file's columns that `names` does not reproduce."""
    columns: list[str]
    """The columns that were joined to form each name."""
    has_expected_answers: bool
    notes: list[str]


def read_names(source: Path | bytes, file_name: str, entity_type: EntityType, column_spec: str = "") -> NameFile:
    """Read the columns in `column_spec`, separated by commas. If it is empty, infer them from the headers."""
    if column_spec:
        table = read_table(source, file_name)
        columns = resolve_name_columns(table, column_spec)
    else:
        table, columns = _read_with_inferred_columns(source, file_name, entity_type)
    blank = pl.Series([None] * len(table.frame), dtype=pl.String)
    language_column, expected_column = (
        table.find_column("lang") or table.find_column("name_lang"),
        table.find_column("expected"),
    )
    name = pl.concat_str([table.values[column] for column in columns], separator=" ", ignore_nulls=True)
    names = pl.select(
        line=table.lines,
        name=name,
        lang=_parse_language_codes(table, (table.frame[language_column] if language_column else blank).fill_null("")),
        expected=table.values[expected_column] if expected_column else blank,
    )
    if len(too_long := (names["name"].str.len_chars() > MAX_NAME_LENGTH).arg_true()):
        raise table.build_error(too_long[0], f"a name has at most {MAX_NAME_LENGTH:,} characters.")
    has_name = names["name"] != ""
    if not has_name.any():
        raise InputError(f"{file_name} has no names.")
    notes = list(table.notes)
    if blank_count := (~has_name).sum():
        notes.append(f"Rows left out because they have no name: {blank_count:,}.")
    reproduced_columns = {expected_column, *(columns if len(columns) == 1 else [])}
    other_cells = table.frame.filter(has_name).drop(filter(None, reproduced_columns))
    if table.options.header_row == 0 and not column_spec:
        columns = []
        notes.append("No header mentions a name, so each whole line was read as one.")
    return NameFile(names.filter(has_name), other_cells, columns, expected_column is not None, notes)


def _read_with_inferred_columns(
    source: Path | bytes, file_name: str, entity_type: EntityType
) -> tuple[ParsedTable, list[str]]:
    try:
        table = read_table(source, file_name)
        if columns := infer_name_columns(table, entity_type):
            return table, columns
        raise InputError(
            f"It is unclear which column of {file_name} holds the names. It has {format_headers(table)}. "
            "Add the file again, and type one or more of these under Column."
        )
    except InputError:
        if (lines := _read_plain_list(source, file_name)) is None:
            raise
        return lines, lines.frame.columns


def _read_plain_list(source: Path | bytes, file_name: str) -> ParsedTable | None:
    """Read each whole line as a name, commas included, below any header. Return None if the file is a table."""
    table = read_table(source, file_name, ReadOptions(separator="\t", header_row=0))
    lines = table.frame.to_series()
    if table.frame.width > 1 or _is_delimited(lines):
        return None
    first_lines = zip(table.lines, lines.head(_MAX_TITLE_LINES + 1), strict=False)
    header_row = next((line_number for line_number, text in first_lines if get_header_types(text)), None)
    return read_table(source, file_name, ReadOptions(separator="\t", header_row=header_row)) if header_row else table


def _is_delimited(lines: pl.Series) -> bool:
    first_cells = lines[0].split(",") if len(lines) else []
    if len(first_cells) > 1 and any(map(get_header_types, first_cells)):
        return True
    is_table_row = lines.str.contains(_DELIMITED_ROW) & ~lines.str.contains(_SURNAME_FIRST)
    return is_table_row.sum() >= lines.count() / 2


def _parse_language_codes(table: ParsedTable, raw_codes: pl.Series) -> pl.Series:
    codes = raw_codes.replace_strict(
        {text: parse_language_code(text) for text in raw_codes.unique()}, return_dtype=pl.String
    )
    if len(unknown := codes.is_null().arg_true()):
        raise table.build_error(
            unknown[0], f"“{raw_codes[unknown[0]]}” is an unknown language code. Use ISO 639-3, such as eng."
        )
    return codes
