"""Opens ZIP files: workbooks, and archives that hold one table."""

import io
import lzma
import struct
import zlib
from pathlib import PurePosixPath
from zipfile import BadZipFile, ZipFile

from linkage.engine.errors import InputError
from linkage.engine.io.readers import limits

ZIP_SIGNATURE = b"PK\x03\x04"
# RuntimeError is raised for an encrypted member or an unknown compression method.
ZIP_ERRORS = (BadZipFile, zlib.error, lzma.LZMAError, struct.error, EOFError, OSError, RuntimeError, ValueError)
# The main part of XLSX, of XLSB and of ODS
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


def open_zip(data: bytes, name: str) -> ZipFile:
    """Opens the archive after checking its uncompressed size against the limits."""
    archive = ZipFile(io.BytesIO(data))
    limits.check_uncompressed_size(name, sum(member.file_size for member in archive.infolist()))
    for member in archive.infolist():
        limits.check_compression_ratio(name, member.file_size, member.compress_size)
    return archive


def extract_table_file(data: bytes, name: str) -> bytes:
    """The only file of a ZIP archive, or `data` itself if the archive is a workbook."""
    try:
        archive = open_zip(data, name)
        if _WORKBOOK_PARTS.intersection(archive.namelist()):
            return data
        # macOS adds hidden metadata files such as __MACOSX/._a.csv.
        paths = [path for path in archive.namelist() if path[-1:] != "/" and PurePosixPath(path).name[:1] != "."]
        if len(paths) != 1:
            raise InputError(f"{name} is a ZIP archive of {len(paths)} files. Extract the one that holds the table.")
        return archive.read(paths[0])
    except ZIP_ERRORS as error:
        raise InputError(f"{name} is a damaged or password-protected workbook or ZIP file. Save it again.") from error
