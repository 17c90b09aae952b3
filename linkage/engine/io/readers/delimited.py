"""CSV and TSV. Polars reads a regular file; Python's reader takes the rest, and reports the line of an error."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import batched, islice

import polars as pl

from linkage.engine.errors import InputError
from linkage.engine.io.csv_escaping import unescape_formulas
from linkage.engine.io.readers import limits
from linkage.engine.io.readers.cell_cleanup import build_numbered_schema, finalize_table
from linkage.engine.io.readers.header import SAMPLE_ROW_COUNT, Header, Row, find_header, find_modal_width
from linkage.engine.io.readers.regular_csv import clean_csv_cells, read_regular_csv
from linkage.engine.io.readers.sheet import SEPARATORS, ParsedTable, ReadOptions
from linkage.engine.io.readers.stray_quotes import check_multiline_rows

_CELLS_PER_BATCH = 500_000
_SEPARATOR_DIRECTIVE = re.compile(rb'"?sep=([,;\t|])"?(?=[\r\n])', re.IGNORECASE)


def read_delimited(data: bytes, name: str, options: ReadOptions, expected: Sequence[str]) -> ParsedTable:
    directive = _SEPARATOR_DIRECTIVE.match(data)
    data = data[directive.end() :] if directive else data
    separator = options.separator or (directive[1].decode() if directive else _detect_separator(data, name))
    if len(separator.encode()) != 1 or separator in '"\r\n ':
        raise InputError("The separator must be one character, such as a comma, a semicolon or a tab.")
    sample = list(islice(_iterate_rows(data, name, separator), SAMPLE_ROW_COUNT + min(options.header_row or 0, 10_000)))
    header = find_header(name, sample, options.header_row, expected)
    first_line = next((row.line for row in sample if row.line > header.line), None)
    body = read_regular_csv(data, name, separator, first_line, len(header.names)) if first_line else None
    cells, lines = body or _read_irregular_rows(data, name, separator, header, bool(expected))
    newline = "\n" if body else None  # Polars does not count a lone CR as a line break.
    notes = header.notes + check_multiline_rows(data, name, separator, lines, len(header.names), newline)
    names = pl.select(unescape_formulas(pl.lit(pl.Series(header.names)))).to_series().to_list()
    used_options = ReadOptions(options.encoding, separator, header.line)
    return finalize_table(ParsedTable(name, cells, lines, used_options, notes), names, expected)


def _detect_separator(data: bytes, name: str) -> str:
    """The separator that gives the most rows of equal width."""
    scores = {}
    for separator in SEPARATORS:
        rows: list[Row] = []
        with suppress(InputError):  # Quoting that is invalid with one separator can be valid with another.
            rows.extend(
                row for row in islice(_iterate_rows(data, name, separator), SAMPLE_ROW_COUNT) if row.filled_indices
            )
        width, count = find_modal_width(rows) if rows else (1, 0)
        if width > 1 and not (separator == "," and _is_single_column_with_commas(rows)):
            scores[separator] = (count, width)
    # One column is read with tabs, so that a comma in a value stays in it.
    first_line = data[:10_000].lstrip().partition(b"\n")[0]
    return max(scores, key=scores.__getitem__, default="," if b"," in first_line else "\t")


def _is_single_column_with_commas(rows: list[Row]) -> bool:
    """Whether a one-word heading is directly above values such as “Smith, John”."""
    heading = rows[0].cells
    return len(heading) == 1 and len(heading[0].split()) == 1 and rows[1].line == 2 and find_modal_width(rows)[0] == 2


def _read_irregular_rows(
    data: bytes, name: str, separator: str, header: Header, is_last_value_optional: bool
) -> tuple[pl.DataFrame, pl.Series]:
    width = len(header.names)
    min_width = max(Row(header.line, header.names).filled_indices, default=width - 1) + 1
    min_width -= is_last_value_optional  # In a label file, a row that is not yet answered may end early.
    rows = (
        row for row in _iterate_rows(data, name, separator) if row.line > header.line and "".join(row.cells).strip()
    )
    frames, lines = [pl.DataFrame(schema=build_numbered_schema(width))], []
    for batch in batched(rows, _CELLS_PER_BATCH // width, strict=False):
        for line, cells in batch:
            if len(cells) != width:
                if len(cells) < min_width or "".join(cells[width:]).strip():
                    raise _build_row_width_error(name, line, len(cells), width, separator)
                cells[:] = (cells + [""] * width)[:width]
            lines.append(line)
        limits.check_shape(name, len(lines), width)
        frames.append(
            clean_csv_cells(pl.DataFrame([row.cells for row in batch], build_numbered_schema(width), orient="row"))
        )
    return pl.concat(frames), pl.Series(lines, dtype=pl.UInt32)


def _build_row_width_error(name: str, line: int, cell_count: int, width: int, separator: str) -> InputError:
    separator_name = SEPARATORS.get(separator, "separator").lower()
    advice = (
        f"Put quotes around a value that holds a {separator_name}"
        if cell_count > width
        else "Complete the row or remove it"
    )
    values = "1 value" if cell_count == 1 else f"{cell_count} values"
    return InputError(f"{name}, line {line}: this row has {values}, but the table has {width} columns. {advice}.")


def _iterate_rows(data: bytes, name: str, separator: str) -> Iterator[Row]:
    stream, line = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline=""), 1
    row_lines: list[str] = []

    def read_lines() -> Iterator[str]:
        while text := stream.readline(limits.MAX_LINE_BYTES):
            if len(text) == limits.MAX_LINE_BYTES:
                raise csv.Error
            row_lines.append(text)
            yield text

    try:
        for cells in csv.reader(read_lines(), delimiter=separator, skipinitialspace=True):
            if len(row_lines) > 1:
                # Stray quotes are harmless within a line, but across lines they swallow records.
                next(csv.reader(row_lines, delimiter=separator, skipinitialspace=True, strict=True))
            if len(cells) > limits.MAX_COLUMNS:
                limits.check_shape(name, 0, len(cells))
            yield Row(line, cells)
            line += len(row_lines)
            row_lines.clear()
    except csv.Error as error:
        too_long = f"a value is over {limits.MAX_CELL_CHARACTERS:,} characters long, or the line is over 16 MB"
        cause = 'a quote (") opens a value and is not closed' if len(row_lines) > 1 else too_long
        raise InputError(f"{name}, line {line}: {cause}.") from error
