"""The fast path for CSV: polars reads a file whose quoting and row widths are regular."""

import io
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import batched, islice
from typing import IO

import polars as pl

from linkage.engine.arrays import count_byte
from linkage.engine.io.csv_escaping import INNER_ESCAPES, unescape_formulas
from linkage.engine.io.readers import limits
from linkage.engine.io.readers.cell_cleanup import INVISIBLE_CHARACTERS, build_numbered_schema, trim_cells
from linkage.engine.parallel import CPU_COUNT

_BLOCK_BYTES = 2 * 1024**2
# An alternation of literals, which is searched ten times faster than a character class.
_NEEDS_CLEANUP = "|".join(map(pl.escape_regex, [*INVISIBLE_CHARACTERS, *INNER_ESCAPES]))


def read_regular_csv(
    data: bytes, name: str, separator: str, first_line: int, width: int
) -> tuple[pl.DataFrame, pl.Series] | None:
    """The rows from `first_line` on and their lines, or None unless each is blank or has `width` well-quoted cells."""
    stream, frames, lines, row_count = io.BytesIO(data), [], [], 0
    if any(b"\r" in line.rstrip() for line in islice(stream, first_line - 1)):
        return None
    if b'"' not in data:  # Then lines are rows, and the row limit is checked before parsing.
        limits.check_shape(name, count_byte(data, b"\n") - first_line, 1)
    blocks, read = iterate_blocks(stream, _BLOCK_BYTES), partial(_read_block, separator=separator, width=width)
    with ThreadPoolExecutor(CPU_COUNT) as pool:
        for batch in batched(blocks, 8 * CPU_COUNT, strict=False):
            for parsed_block in pool.map(read, batch):
                if parsed_block is None:
                    return None
                cells, spans = parsed_block
                row_count += cells.height
                limits.check_shape(name, row_count, width)
                frames.append(cells)
                lines.append(spans)
    spans = pl.concat(lines)
    return pl.concat(frames), spans.cum_sum() - spans + first_line


def clean_csv_cells(cells: pl.DataFrame) -> pl.DataFrame:
    # Exports write ="0033" to stop a spreadsheet from dropping the zeros.
    formula_columns = [column.name for column in cells if column.str.starts_with('="').any()]
    cells = cells.with_columns(pl.col(column).str.replace(r'^="([^"]*)"$', "${1}") for column in formula_columns)
    escaped_columns = [column.name for column in cells if column.str.contains(r"(?:^|[;\t\r\n])'").any()]
    return trim_cells(cells.with_columns(unescape_formulas(pl.col(column)).alias(column) for column in escaped_columns))


def _read_block(block: bytes, separator: str, width: int) -> tuple[pl.DataFrame, pl.Series] | None:
    """The block's rows, and the number of lines that each spans."""
    # Polars silently pads short rows and accepts stray quotes, so it only gets text that has neither.
    # The same pass shows that most lines need no cleaning, which saves looking at each cell.
    text, separator_pattern = pl.Series([block]).cast(pl.String), rf"\x{ord(separator):02x}"
    inner, last = rf'[^"\r\n\x00{separator_pattern}]', rf'[^"\s\x00{separator_pattern}]'
    first = rf"""(?:[^"'=\s\x00{separator_pattern}]|'[A-Za-z])"""
    clean_cell = rf'(?:{first}(?:{inner}*{last})?|"{first}(?:(?:[^"\x00]|"")*{last})?")?'
    any_cell = rf'(?:"(?:[^"]|"")*"|[^"\r\n{separator_pattern}]*)'
    clean_row, any_row = (
        rf"(?:{cell}(?:{separator_pattern}{cell}){{{width - 1}}})?\r?" for cell in (clean_cell, any_cell)
    )
    if count_byte(block, b"\n") * width > 2 * len(block):  # Each blank line would become a whole row of nulls.
        return None
    try:
        lines = text.str.split("\n").explode()[:-1]
        is_dirty = ~lines.str.contains(rf"\A{clean_row}\z")
        has_single_line_rows = lines.filter(is_dirty).str.contains(rf"\A{any_row}\z").all()
        if not has_single_line_rows and not text.str.contains(rf"\A(?:{any_row}\n)*\z").item():
            return None
        # The leading line gives polars the width even if the block starts with a blank line.
        block_with_header = separator.join(build_numbered_schema(width)).encode() + b"\n" + block
        cells = pl.read_csv(block_with_header, separator=separator, schema=build_numbered_schema(width))
    except pl.exceptions.PolarsError:
        return None
    spans = pl.ones(cells.height, pl.UInt32, eager=True)
    if not has_single_line_rows:
        spans += cells.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))).to_series()
    if len(lines) != cells.height or text.str.contains(_NEEDS_CLEANUP).item():
        return clean_csv_cells(cells), spans
    return _clean_rows(cells, is_dirty.arg_true()), spans


def _clean_rows(cells: pl.DataFrame, row_indices: pl.Series) -> pl.DataFrame:
    if row_indices.is_empty():
        return cells
    columns = zip(cells, clean_csv_cells(cells[row_indices]), strict=True)
    return pl.DataFrame([column.scatter(row_indices, cleaned) for column, cleaned in columns])


def iterate_blocks(stream: IO[bytes], min_bytes: int) -> Iterator[bytes]:
    """Blocks that end at a row boundary."""
    while block := stream.read(min_bytes):
        parts, quote_count = [block], count_byte(block, b'"')
        for line in islice(stream, limits.MAX_CELL_CHARACTERS):
            parts.append(line)
            quote_count += line.count(b'"')
            if quote_count % 2 == 0:
                break
        yield b"".join(parts if parts[-1].endswith(b"\n") else [*parts, b"\n"])
