"""Measures the sheets of XLS and XLSB workbooks from their records, as [MS-XLS] and [MS-XLSB] define them."""

import io
from collections.abc import Iterator
from struct import unpack_from
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile

from olefile import OleFileIO

from linkage.engine.io.readers.workbooks.sheet_size import SheetSize

XLS_EOF, XLS_CONTINUE, XLS_BOUND_SHEET, XLS_DIMENSIONS = 0x0A, 0x3C, 0x85, 0x200
XLS_STRING_TABLE, XLS_SHARED_STRING, XLS_NUMBER_RUN = 0xFC, 0xFD, 0xBD
# Formula, RString, Number, Label, BoolErr and RK, besides the two above. Each starts with its row and column.
XLS_CELL_TYPES = frozenset([0x06, 0xD6, 0x203, 0x204, 0x205, 0x27E, XLS_SHARED_STRING, XLS_NUMBER_RUN])
XLS_MAX_ROWS, XLS_MAX_COLUMNS = 65_536, 256

XLSB_WORKBOOK_PATH = "xl/workbook.bin"
XLSB_ROW, XLSB_SHARED_STRING, XLSB_STRING_ITEM = 0, 7, 19
XLSB_CELL_TYPES = range(2, 12)


def measure_xls_sheets(data: bytes) -> list[SheetSize]:
    """Calamine loads all sheets of an XLS file together. A damaged file raises ValueError or another parse error."""
    with OleFileIO(io.BytesIO(data)) as container:
        stream = container.openstream("Workbook" if container.exists("Workbook") else "Book").read()
    sheet_offsets: list[int] = []
    string_records: list[bytes] = []
    previous_type = 0
    for record_type, body in _iterate_xls_records(stream, 0):
        if record_type == XLS_BOUND_SHEET:
            sheet_offsets += unpack_from("<I", body)
        record_type = previous_type if record_type == XLS_CONTINUE else record_type
        if (previous_type := record_type) == XLS_STRING_TABLE:
            string_records.append(body)
    string_sizes, sizes, total_bytes = list(_iterate_string_sizes(string_records)), [], 0
    for offset in sheet_offsets:
        size = SheetSize()
        for record_type, body in _iterate_xls_records(stream, offset):
            total_bytes += 4 + len(body)
            _measure_xls_record(size, record_type, body, string_sizes)
        if total_bytes > len(stream):
            raise ValueError(f"the sheet at offset {offset} overlaps another")
        sizes.append(size)
    return sizes


def _measure_xls_record(size: SheetSize, record_type: int, body: bytes, string_sizes: list[int]) -> None:
    if record_type in XLS_CELL_TYPES:
        row, column = unpack_from("<HH", body)
        size.include_cell(row, column)
        if record_type == XLS_NUMBER_RUN:
            size.include_cell(row, *unpack_from("<H", body, len(body) - 2))
        elif record_type == XLS_SHARED_STRING:
            size.text_bytes += string_sizes[unpack_from("<I", body, 6)[0]]
    elif record_type == XLS_DIMENSIONS and len(body) == 14:
        # Calamine reserves memory for the declared dimensions.
        row_count, column_count = unpack_from("<4xI2xH", body)
        if row_count > XLS_MAX_ROWS or column_count > XLS_MAX_COLUMNS + 1:
            raise ValueError(f"a sheet declares {row_count} rows and {column_count} columns")


def _iterate_xls_records(stream: bytes, offset: int) -> Iterator[tuple[int, bytes]]:
    """Yield the type and body of each record from `offset` to the next end-of-file record."""
    while offset < len(stream):
        record_type, length = unpack_from("<HH", stream, offset)
        if record_type == XLS_EOF:
            return
        yield record_type, stream[offset + 4 : (offset := offset + 4 + length)]


def _iterate_string_sizes(records: list[bytes]) -> Iterator[int]:
    """Yield the stored size of each shared string. A string's characters may continue in the next record."""
    remaining_records = iter(records)
    body, offset = next(remaining_records, b""), 8
    while True:
        while offset >= len(body):
            offset -= len(body)
            if not (body := next(remaining_records, b"")):
                return
        character_count, flags = unpack_from("<HB", body, offset)
        offset, trailer_bytes, size = offset + 3, 0, 0
        if flags & 8:
            trailer_bytes, offset = 4 * unpack_from("<H", body, offset)[0], offset + 2
        if flags & 4:
            trailer_bytes, offset = trailer_bytes + unpack_from("<I", body, offset)[0], offset + 4
        while True:
            character_bytes = 1 + (flags & 1)
            count = min(character_count, (len(body) - offset) // character_bytes)
            size, offset = size + count * character_bytes, offset + count * character_bytes
            if not (character_count := character_count - count):
                break
            body = next(remaining_records, b"")
            flags, offset = body[0], 1
        offset += trailer_bytes
        yield size


def measure_xlsb_sheets(archive: ZipFile) -> Iterator[SheetSize]:
    string_sizes: list[int] = []
    for path in archive.namelist():
        if path.lower() == "xl/sharedstrings.bin":
            with archive.open(path) as part:
                records = _iterate_xlsb_records(part)
                string_sizes = [len(body) for record_type, body in records if record_type == XLSB_STRING_ITEM]
    relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.bin.rels"))
    targets = {f"xl/{element.get('Target')}".lower() for element in relationships.iter()}
    for path in archive.namelist():
        if path.lower() in targets and "sheets/" in path.lower():
            with archive.open(path) as part:
                yield _measure_xlsb_sheet(part, string_sizes)


def _measure_xlsb_sheet(part: IO[bytes], string_sizes: list[int]) -> SheetSize:
    size, row = SheetSize(), 0
    for record_type, body in _iterate_xlsb_records(part):
        if record_type == XLSB_ROW:
            (row,) = unpack_from("<I", body)
        elif record_type in XLSB_CELL_TYPES:
            size.include_cell(row, *unpack_from("<I", body))
            if record_type == XLSB_SHARED_STRING:
                size.text_bytes += string_sizes[unpack_from("<I", body, 8)[0]]
    return size


def _iterate_xlsb_records(part: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    stream = io.BufferedReader(part)  # type: ignore[type-var]
    while stream.peek(1):
        record_type = _read_variable_integer(stream, max_bytes=2)
        yield record_type, stream.read(_read_variable_integer(stream, max_bytes=4))


def _read_variable_integer(stream: IO[bytes], max_bytes: int) -> int:
    """Each byte has seven bits of the value, lowest first. Its high bit is set if another byte follows."""
    value = 0
    for index in range(max_bytes):
        byte = stream.read(1)[0]
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            break
    return value
