"""Detects a pair of stray quotes in delimited text. It is valid quoting, and turns the rows between into one value."""

import io
import re
from itertools import islice

import polars as pl

from linkage.engine.arrays import count_byte
from linkage.engine.errors import InputError

# A value of up to this many lines, such as an address, can have one row's worth of separators on each by chance.
MAX_AMBIGUOUS_LINES = 3


def check_multiline_rows(
    data: bytes, name: str, separator: str, start_lines: pl.Series, width: int, newline: str | None
) -> tuple[str, ...]:
    """Finds the rows that span several lines, each of which would be a complete row by itself.

    `start_lines` holds the first line of every row, as counted with `newline`, which is as in `open`. Raises
    InputError if the quotes are clearly stray. Otherwise returns a note on the first such row, if there is one.
    """
    if b'"' not in data or start_lines.is_empty():
        return ()
    # The last row is read to the end of the file.
    last_line = count_byte(data, b"\n") + (not data.endswith(b"\n")) if newline == "\n" else len(data)
    line_counts = start_lines.cast(pl.Int64).diff(-1).abs().fill_null(last_line + 1 - start_lines[-1])
    is_multiline = line_counts > 1
    stream, next_line = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline=newline), 1
    lone_quote = re.compile(rf'(?:^|{re.escape(separator)}) *" *(?:{re.escape(separator)}|\r?$)')
    notes: list[str] = []
    for start_line, line_count in zip(start_lines.filter(is_multiline), line_counts.filter(is_multiline), strict=True):
        offset = start_line - next_line
        lines = [line for line in islice(stream, offset, offset + line_count) if line.replace(separator, "").strip()]
        next_line = start_line + line_count
        if len(lines) < 2 or lines[0].count('"') % 2 == 0 or any(line.count(separator) < width - 1 for line in lines):
            continue
        description = f'a quote (") opens a value that takes in {len(lines)} lines, which look like separate rows'
        has_row_widths = all(line.count(separator) == width - 1 for line in lines)
        is_long = has_row_widths and width > 1 and len(lines) > MAX_AMBIGUOUS_LINES
        if is_long or (lone_quote.search(lines[0]) and lone_quote.search(lines[-1])):
            raise InputError(f'{name}, line {start_line}: {description}. Remove it, or write a lone quote as """".')
        if has_row_widths and not notes:
            notes.append(f"On line {start_line}, {description}. They were read as one row.")
    return tuple(notes)
