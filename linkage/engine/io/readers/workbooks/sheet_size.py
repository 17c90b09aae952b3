"""The memory that calamine needs for a sheet, which a small file can make arbitrarily large."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from linkage.engine.errors import InputError
from linkage.engine.io.readers import limits

# Calamine allocates this much for each cell, filled or not, in the rectangle around a sheet's values.
BYTES_PER_CELL = 32


@dataclass(slots=True)
class SheetSize:
    text_bytes: int = 0
    """The size of the strings that are copied for each cell that uses them."""
    min_row: int = sys.maxsize
    max_row: int = 0
    min_column: int = sys.maxsize
    max_column: int = 0

    def include_cell(self, row: int, column: int) -> None:
        self.min_row, self.max_row = min(self.min_row, row), max(self.max_row, row)
        self.min_column, self.max_column = min(self.min_column, column), max(self.max_column, column)

    @property
    def cell_count(self) -> int:
        return max(self.max_row - self.min_row + 1, 0) * max(self.max_column - self.min_column + 1, 0)


def check_sheet_sizes(name: str, file_bytes: int, sizes: Sequence[SheetSize]) -> None:
    """Raise InputError if the sheets of `sizes` are too large to load together from a file of `file_bytes`."""
    text_bytes, cell_count = sum(size.text_bytes for size in sizes), sum(size.cell_count for size in sizes)
    limits.check_uncompressed_size(name, text_bytes)
    max_bytes = limits.SHEET_ALLOWANCE_BYTES + limits.MAX_COMPRESSION_RATIO * file_bytes
    if text_bytes > max_bytes:
        raise InputError(f"{name} repeats its text to {text_bytes:,} bytes, too much to read. Save the table as CSV.")
    if text_bytes + BYTES_PER_CELL * cell_count > max_bytes:
        raise InputError(
            f"{name} spans {cell_count:,} cells, too many to read. "
            "Delete any value far from the table, or save the table as CSV."
        )
