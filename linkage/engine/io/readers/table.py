"""Detects a file's format from its content, since names and extensions are often wrong."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from linkage.engine.errors import InputError
from linkage.engine.io.readers import limits
from linkage.engine.io.readers.delimited import read_delimited
from linkage.engine.io.readers.json_lines import read_json_lines
from linkage.engine.io.readers.parquet_directories import read_parquet_directory
from linkage.engine.io.readers.sheet import ENCODINGS, ParsedTable, ReadOptions
from linkage.engine.io.readers.text import convert_to_utf8
from linkage.engine.io.readers.typed import read_parquet
from linkage.engine.io.readers.zip_archives import ZIP_SIGNATURE, extract_table_file

# openpyxl and Babel are slow to import, and text files need neither.
lazy from linkage.engine.io.readers.workbooks.sheets import read_workbook

DETECT_OPTIONS = ReadOptions()
# A stray line above the objects is then reported, where as CSV it would pass for a title.
_JSON_NEAR_TOP = re.compile(rb'(?:[^\n]*\n){0,3}?\s*\{\s*["}]')
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
PARQUET_SIGNATURE = re.compile(rb"PAR1[\x00-\x1f]")
UNSUPPORTED_FORMATS = {
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "a picture",
    rb"\x1f\x8b|7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|\x28\xb5\x2f\xfd": "a compressed archive",
    rb"SQLite format 3": "a database",
    rb"(?i)\s*<(\?xml|!doctype|html|table)": "a web page or an XML document",
    rb"\s*\[\s*[{\[\]]": "a JSON list, where JSON Lines has one object on each line",
    rb"\{\\rtf": "a text document",
}


def read_table(
    source: Path | bytes, name: str, options: ReadOptions = DETECT_OPTIONS, expected: Sequence[str] = ()
) -> ParsedTable:
    """Read a table as text. `name` is what messages call the file.

    `expected` names the columns of a file whose layout is fixed. They are then found in any letter case and below any
    title, a file with just that many columns needs no header, and the table may have no rows.
    """
    if isinstance(source, Path) and source.is_dir():
        return read_parquet_directory(source, name, expected)
    limits.check_file_size(name, len(source) if isinstance(source, bytes) else source.stat().st_size)
    data = source if isinstance(source, bytes) else source.read_bytes()
    if data.startswith(ZIP_SIGNATURE):
        data = extract_table_file(data, name)
    if data.startswith((ZIP_SIGNATURE, _XLS_SIGNATURE)):
        return read_workbook(data, name, options, expected)
    if PARQUET_SIGNATURE.match(data):
        return read_parquet(data, name, expected)
    _reject_unsupported_formats(data, name)
    data, encoding = convert_to_utf8(data, name, options.encoding)
    _reject_unsupported_formats(data, name)
    read = read_json_lines if _JSON_NEAR_TOP.match(data, 0, 10_000) else read_delimited
    table = read(data, name, replace(options, encoding=encoding), expected)
    if encoding == "cp1252" and not options.encoding:
        note = f"The file was read as {ENCODINGS[encoding]}. If letters look wrong, choose another encoding."
        return replace(table, notes=(*table.notes, note))
    return table


def is_single_byte_text(head: bytes) -> bool:
    """Whether a file that starts with `head` is text in which a line feed is one byte, unlike in UTF-16."""
    return not head.startswith((ZIP_SIGNATURE, _XLS_SIGNATURE)) and b"\0" not in head


def _reject_unsupported_formats(data: bytes, name: str) -> None:
    for signature, description in UNSUPPORTED_FORMATS.items():
        if re.match(signature, data[:1000]):
            raise InputError(f"{name} is {description}. Save the table as CSV, TSV, XLSX, Parquet or JSON Lines.")
