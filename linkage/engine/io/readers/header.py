"""Finds the row that names the columns, below any title rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from linkage.engine.errors import InputError
from linkage.engine.io.readers.sheet import normalize_column_name

SAMPLE_ROW_COUNT = 200
MAX_TITLE_ROWS = 30
# A column is categorical if each distinct value occurs this often on average.
MIN_CATEGORY_FREQUENCY = 10
_NUMERIC_CELL = re.compile(r"[\d\s.,/:+-]*\d")


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled_indices(self) -> list[int]:
        return [index for index, cell in enumerate(self.cells) if cell.strip()]

    def get_cell(self, index: int) -> str:
        return self.cells[index].strip() if index < len(self.cells) else ""


@dataclass(frozen=True)
class Header:
    line: int
    """The last line of the header, or 0 if the file has none."""
    names: list[str]
    notes: tuple[str, ...] = ()


def find_modal_width(rows: Sequence[Row]) -> tuple[int, int]:
    """The most frequent number of cells in a row, and how many rows have it."""
    return Counter(len(row.cells) for row in rows).most_common(1)[0]


def find_header(name: str, sample: Sequence[Row], header_row: int | None, expected: Sequence[str]) -> Header:
    rows = [row for row in sample if row.filled_indices]
    if not rows:
        raise InputError(f"{name} is empty.")
    width, _ = find_modal_width(rows)
    if header_row == 0:
        return Header(0, [""] * width)
    if header_row is not None:
        index = next((index for index, row in enumerate(rows) if row.line == header_row), None)
        if index is None:
            raise InputError(f"{name} has no column names on line {header_row}. Choose another header row.")
    elif expected:
        index = _find_expected_names(rows, expected)
        if index is None and width == len(expected):
            return Header(0, list(expected))
        index = _skip_title_rows(rows) if index is None else index
    else:
        index = _skip_title_rows(rows)
        if _is_record(rows[index], rows[index + 1 :]) and index == 0:
            note = (
                f"Line {rows[0].line} looks like a record, not like column names, so the columns are numbered. "
                "If it does name them, choose it as the header row."
            )
            return Header(0, [""] * width, (note,))
        if index + 1 < len(rows) and _join_header_rows(rows[index], rows[index + 1]):
            index += 1
    return _build_header(rows, index)


def _build_header(rows: Sequence[Row], index: int) -> Header:
    row = rows[index]
    names = _join_header_rows(rows[index - 1], row) if index else None
    location = f"lines {rows[index - 1].line} and {row.line}" if names else f"line {row.line}"
    note = f"The column names are on {location}."
    if index > (1 if names else 0):
        note += " What stands above them is left out."
    return Header(row.line, names or row.cells, (note,) if index else ())


def _find_expected_names(rows: Sequence[Row], expected: Sequence[str]) -> int | None:
    names = set(map(normalize_column_name, expected))
    match_counts = (len(names.intersection(map(normalize_column_name, row.cells))) for row in rows)
    return next((index for index, count in enumerate(match_counts) if count > 1), None)


def _join_header_rows(upper: Row, lower: Row) -> list[str] | None:
    """The column names of a two-row header with merged cells, or None if the rows do not have that layout.

    A merged cell has its value at the top left. So `lower` is filled exactly below the cells that span several columns.
    """
    starts = upper.filled_indices
    end = max(starts[-1], lower.filled_indices[-1]) + 1
    spans = [range(start, stop) for start, stop in pairwise([*starts, end])]
    wide_indices = [index for span in spans if len(span) > 1 for index in span]
    # Some programs repeat a value in every row that it spans.
    subheader_indices = [index for index in lower.filled_indices if lower.get_cell(index) != upper.get_cell(index)]
    has_single_column = any(len(span) == 1 for span in spans)
    if lower.line != upper.line + 1 or not has_single_column or not wide_indices or subheader_indices != wide_indices:
        return None
    names = [upper.get_cell(index) for index in range(max(len(upper.cells), len(lower.cells)))]
    for span in spans:
        for index in span if len(span) > 1 else ():
            names[index] = f"{upper.get_cell(span.start)} {lower.get_cell(index)}"
    return names


def _skip_title_rows(rows: Sequence[Row]) -> int:
    """The index of the first row that is not a title."""
    width, _ = find_modal_width(rows)
    table_indices = max((row.filled_indices for row in rows if len(row.cells) == width), key=len)
    for index, row in enumerate(rows[: min(MAX_TITLE_ROWS, len(rows) - 1)]):
        below = rows[index + 1 :]
        if _join_header_rows(row, below[0]):
            return index
        if not _is_title(row, below, table_indices):
            # Reaching a record means that a header with many unnamed columns was taken for a title.
            wide_row_indices = (previous for previous in range(index) if len(rows[previous].filled_indices) > 1)
            return next(wide_row_indices, index) if _is_record(row, below) else index
    return 0


def _is_title(row: Row, below: Sequence[Row], table_indices: list[int]) -> bool:
    filled_indices = row.filled_indices
    unnamed_indices = set(table_indices) - set(filled_indices)
    if unnamed_indices <= {table_indices[0]}:  # Data frames are saved with an unnamed index column.
        return False
    if len(filled_indices) <= len(table_indices) / 2:
        return True
    next_wide_row = next((later_row for later_row in below if len(later_row.filled_indices) > 2), None)
    is_above_blank_line = next_wide_row and next_wide_row.line - row.line > below.index(next_wide_row) + 1
    if len(filled_indices) == 2 and is_above_blank_line:
        return True
    # A row of group names has gaps, and is above a complete row of words.
    if below[0].filled_indices != table_indices or any(map(_is_numeric, below[0].cells)):
        return False
    gap_count = sum(index < filled_indices[-1] for index in unnamed_indices)
    return gap_count > 1 or any(_is_numeric_column(_get_column(below[1:], index)) for index in table_indices)


def _is_record(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row's cells resemble the values below them, which column names would not.

    A word above a numeric column makes the row a header. Otherwise the columns vote, and a tie means a header.
    """
    filled_indices = row.filled_indices
    # Concatenated files repeat their header.
    records = [
        later_row
        for later_row in below
        if any(later_row.get_cell(index) != row.get_cell(index) for index in filled_indices)
    ]
    balance = 0
    for index in filled_indices:
        cell, values = row.get_cell(index), _get_column(records, index)
        if cell in values:
            balance += 1
        elif _is_numeric_column(values):
            if not _is_numeric(cell):
                return False
            balance += 1
        elif len(values) >= MIN_CATEGORY_FREQUENCY * len(set(values)) > 0:
            balance -= 1  # The column is categorical, and the cell is none of its categories.
        elif _is_structured(cell):
            is_structured_column = sum(map(_is_structured, values)) > len(values) / 2
            balance += is_structured_column and _get_shape(cell) in map(_get_shape, values)
        elif values and all(map(_is_structured, values)):
            balance -= 1
    return balance > 0


def _get_column(rows: Sequence[Row], index: int) -> list[str]:
    return [cell for row in rows if (cell := row.get_cell(index))]


def _is_numeric(cell: str) -> bool:
    return bool(_NUMERIC_CELL.fullmatch(cell.strip()))


def _is_numeric_column(values: Sequence[str]) -> bool:
    return sum(map(_is_numeric, values)) > len(values) / 2


def _is_structured(cell: str) -> bool:
    """Codes, dates, street addresses and email addresses have a digit or an @."""
    return bool(re.search(r"[\d@]", cell))


def _get_shape(cell: str) -> str:
    """The pattern of character classes: P001 is A9, address1 is a9, and 4 Mar 1980 is 9 Aa 9."""
    classes = ("9" if char.isdigit() else "A" if char.isupper() else "a" if char.isalpha() else char for char in cell)
    return "@" if "@" in cell else re.sub(r"(.)\1+", r"\1", "".join(classes))
