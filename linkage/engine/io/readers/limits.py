"""Size limits of input files. docs/files.md states each of these."""

from linkage.engine.errors import InputError, SizeLimitError

GIGABYTE = 1024**3
MAX_FILE_BYTES = 4 * GIGABYTE
MAX_UNCOMPRESSED_BYTES = 4 * GIGABYTE
MAX_COMPRESSION_RATIO = 200
# A ZIP member may exceed MAX_COMPRESSION_RATIO by this much, so that a small file is never rejected for it.
COMPRESSION_ALLOWANCE_BYTES = 32 * 1024**2
# The same allowance for a loaded sheet. It admits a stray value in the last row of a sheet with 30 columns.
SHEET_ALLOWANCE_BYTES = GIGABYTE
MAX_ROWS = 20_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 300_000_000
MAX_CELL_CHARACTERS = 100_000
MAX_LINE_BYTES = 16 * 1024**2


def check_file_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise SizeLimitError(f"{name} is over {MAX_FILE_BYTES // GIGABYTE} GB, the most that Tailor reads. Split it.")


def check_uncompressed_size(name: str, size: int) -> None:
    if size > MAX_UNCOMPRESSED_BYTES:
        raise SizeLimitError(
            f"{name} unpacks to over {MAX_UNCOMPRESSED_BYTES // GIGABYTE} GB, the most that Tailor reads."
        )


def check_compression_ratio(name: str, size: int, compressed_size: int) -> None:
    if size > COMPRESSION_ALLOWANCE_BYTES + MAX_COMPRESSION_RATIO * compressed_size:
        raise InputError(f"{name} unpacks to over {MAX_COMPRESSION_RATIO} times its size. Save the table as CSV.")


def check_shape(name: str, row_count: int, column_count: int) -> None:
    if row_count > MAX_ROWS:
        raise SizeLimitError(f"{name} has more than {MAX_ROWS:,} rows, the most that Tailor reads. Split it.")
    if column_count > MAX_COLUMNS:
        raise InputError(f"{name} has more than {MAX_COLUMNS:,} columns. Keep only those that help to match records.")
    if row_count * column_count > MAX_CELLS:
        raise SizeLimitError(
            f"{name} has more than {MAX_CELLS:,} cells. Keep only the columns that help to match records."
        )
