"""Cleanup shared by all formats: trims cells, names the columns, and drops blank rows and columns."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from linkage.engine.errors import InputError
from linkage.engine.io.readers.limits import MAX_CELL_CHARACTERS
from linkage.engine.io.readers.sheet import ParsedTable, normalize_column_name

MAX_NAME_CHARACTERS = 200
# The zero-width spaces and direction marks that come along when text is copied.
INVISIBLE_CHARACTERS = "\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufeff"
_SPACES = rf"\s\x00{INVISIBLE_CHARACTERS}"
_TOTALS_LABEL = re.compile(
    r"(grand |sub)?(tota+l[es]?|sum(me|a)?|gesamt(summe|ergebnis)?|ergebnis|итого|合计|合計):?", re.IGNORECASE
)


def build_numbered_schema(width: int) -> pl.Schema:
    return pl.Schema({f"column_{number}": pl.String for number in range(1, width + 1)})


def finalize_table(raw_table: ParsedTable, names: Sequence[str], expected: Sequence[str]) -> ParsedTable:
    """`raw_table` has numbered columns of trimmed cells, and `names` holds their raw headers."""
    names = [_clean_column_name(name, expected) for name in names]
    retained = [(name, column) for name, column in zip(names, raw_table.frame, strict=True) if name or column.count()]
    _check_distinct_names(raw_table, [name or column.name for name, column in retained])
    notes = list(raw_table.notes)
    if raw_table.options.header_row != 0 and (unnamed := [column.name for name, column in retained if not name]):
        notes.append(f"Columns without a name are called {', '.join(unnamed)}.")
    frame, lines = pl.DataFrame([column.alias(name or column.name) for name, column in retained]), raw_table.lines
    dates = pl.DataFrame(
        [
            raw_table.dates[column.name].alias(name or column.name)
            for name, column in retained
            if column.name in raw_table.dates
        ]
    )
    if frame.height:
        is_blank = frame.select(pl.all_horizontal(pl.all().is_null())).to_series()
        is_repeat = _find_repeated_headers(frame)
        if is_repeat.any():
            location = raw_table.describe_row(is_repeat.arg_true()[0])
            notes.append(f"The column names are repeated on {location}; repeats are left out.")
        if (is_blank | is_repeat).any():
            rows = ~(is_blank | is_repeat)
            frame, lines = frame.filter(rows), lines.filter(rows)
            dates = pl.DataFrame([column.filter(rows) for column in dates])
        if _starts_with_units(frame):
            notes.append(
                f"The first row, on {raw_table.unit} {lines[0]}, looks like units or a second header. "
                "Remove it unless it is a record."
            )
        if _ends_with_totals(frame):
            notes.append(
                f"The last row, on {raw_table.unit} {lines[-1]}, looks like totals. Remove it unless it is a record."
            )
    table = replace(raw_table, frame=frame, dates=dates, lines=lines, notes=tuple(notes))
    if not frame.height and not expected:
        raise InputError(" ".join([f"{raw_table.name} has column names but no records.", *raw_table.notes]))
    _check_cell_lengths(table)
    return table


def _clean_column_name(raw_name: str, expected: Sequence[str]) -> str:
    name = " ".join(raw_name.replace("\0", "").split())[:MAX_NAME_CHARACTERS]
    # Polars would take these two for patterns that select columns.
    name = f"({name})" if name == "*" or (name.startswith("^") and name.endswith("$")) else name
    return next(
        (candidate for candidate in expected if normalize_column_name(candidate) == normalize_column_name(name)), name
    )


def trim_cells(frame: pl.DataFrame) -> pl.DataFrame:
    # Most columns need nothing, and are then not copied. PostgreSQL cannot store NUL, which fixed-width exports leave.
    needs_trimming = frame.select((~pl.all().str.contains(rf"\A[^{_SPACES}](?:[^\x00]*[^{_SPACES}])?\z")).any())
    return frame.with_columns(
        pl.col(column.name).str.replace_all(rf"\A[{_SPACES}]+|[{_SPACES}]+\z|\x00", "").replace("", None)
        for column in needs_trimming
        if column.item()
    )


def _check_distinct_names(table: ParsedTable, names: list[str]) -> None:
    number_by_name: dict[str, int] = {}
    for number, name in enumerate(names, 1):
        first_number = number_by_name.setdefault(name.casefold(), number)
        if first_number != number:
            location = f", {table.unit} {table.options.header_row}" if table.options.header_row else ""
            raise InputError(
                f"{table.name}{location}: columns {first_number} and {number} are both called “{name}”. "
                "Rename one, or choose another header row if these are not the column names."
            )


def _find_repeated_headers(frame: pl.DataFrame) -> pl.Series:
    """Concatenated files have one header row each."""
    is_repeat = (frame.to_series() == frame.columns[0]).fill_null(False) & (frame.width > 1)
    if not is_repeat.any():
        return is_repeat
    return frame.select(pl.all_horizontal(pl.col(name).eq_missing(name) for name in frame.columns)).to_series()


def _starts_with_units(frame: pl.DataFrame) -> bool:
    """Whether the first row has no digit, although it fills a column whose next values are all numbers."""
    sample = frame.head(100)
    if sample.height < 3 or any(re.search(r"\d", cell or "") for cell in sample.row(0)):
        return False
    return any(column[0] and column[1:].str.contains(r"^[\d\s.,+-]+$").fill_null(False).all() for column in sample)


def _ends_with_totals(frame: pl.DataFrame) -> bool:
    """Such a row is still read, since Total is also a company."""
    cells = [cell for row in frame.tail(1).rows() for cell in row if cell]
    return bool(cells and _TOTALS_LABEL.fullmatch(cells[0])) and not any(
        re.search(r"[^\W\d]{4}", cell) for cell in cells[1:]
    )


def _check_cell_lengths(table: ParsedTable) -> None:
    for column in table.frame:
        if (column.str.len_bytes() > MAX_CELL_CHARACTERS).any():
            rows = (column.str.len_chars() > MAX_CELL_CHARACTERS).arg_true()
            if len(rows):
                raise table.build_error(
                    rows[0], f"the value in “{column.name}” is over {MAX_CELL_CHARACTERS:,} characters."
                )
