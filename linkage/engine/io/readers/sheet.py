"""The result of reading a file, and the options that control reading."""

import re
from dataclasses import dataclass, field

import polars as pl

from linkage.engine.errors import InputError

SEPARATORS = {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Vertical bar"}
ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "utf-16": "Unicode (UTF-16)",
    "cp1252": "Western European (Windows-1252)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp1253": "Greek (Windows-1253)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "cp1257": "Baltic (Windows-1257)",
    "cp850": "Western European (DOS)",
    "mac-roman": "Western European (Mac)",
    "cp932": "Japanese (Shift JIS)",
    "cp949": "Korean (Windows-949)",
    "gb18030": "Chinese, simplified (GB 18030)",
    "big5": "Chinese, traditional (Big5)",
}


class SheetError(InputError):
    """One sheet of a workbook cannot be read. Another of `sheet_names` may be readable."""

    def __init__(self, message: str, sheet_names: tuple[str, ...]) -> None:
        super().__init__(message)
        self.sheet_names = sheet_names


def normalize_column_name(column: str) -> str:
    return re.sub(r"[\s_-]", "", column.casefold())


@dataclass(frozen=True)
class ReadOptions:
    """An option that is None is detected from the file."""

    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    """The line that holds the column names, counted from 1. With 0 there is none, and columns are numbered."""
    sheet: str | None = None


@dataclass(frozen=True)
class ParsedTable:
    name: str
    frame: pl.DataFrame
    """Every column is String, with surrounding whitespace removed. An empty cell is null."""
    lines: pl.Series
    """The line of the file, or the row of the workbook, on which each row starts."""
    options: ReadOptions
    notes: tuple[str, ...] = ()
    sheet_names: tuple[str, ...] = ()
    unit: str = "line"
    dates: pl.DataFrame = field(default_factory=pl.DataFrame)
    """A workbook's dates in ISO format, where `frame` displays them otherwise. A format can hide the century."""

    @property
    def values(self) -> pl.DataFrame:
        """The cells to compare: `frame`, with `dates` substituted."""
        return self.frame.with_columns(iso_dates.fill_null(self.frame[iso_dates.name]) for iso_dates in self.dates)

    def find_column(self, requested_name: str) -> str | None:
        """The column of this name, ignoring letter case, spaces, hyphens and underscores."""
        if requested_name in self.frame.columns:
            return requested_name
        return next(
            (
                name
                for name in self.frame.columns
                if normalize_column_name(name) == normalize_column_name(requested_name)
            ),
            None,
        )

    def describe_row(self, row_index: int) -> str:
        return f"{self.unit} {self.lines[row_index]}"

    def build_error(self, row_index: int, cause: str) -> InputError:
        return InputError(f"{self.name}, {self.describe_row(row_index)}: {cause}")
