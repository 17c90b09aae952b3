"""Opening an untrusted archive of any supported version."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from zipfile import ZipFile

from django.core.exceptions import ValidationError
from django.db import DataError, IntegrityError

from linkage.engine.io.readers.limits import MAX_LINE_BYTES
from linkage.storage import files as storage
from tailor_web.archives.schema import ARCHIVE_FORMAT, Manifest, Row, get_rows_member_name, matches_schema

# What malformed rows raise between parsing and insertion.
MALFORMED_ARCHIVE_ERRORS = (
    DataError,
    FileExistsError,
    IntegrityError,
    KeyError,
    NotADirectoryError,
    OverflowError,
    RecursionError,
    TypeError,
    ValidationError,
    ValueError,
)


@contextmanager
def open_archive(path: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """Any of MALFORMED_ARCHIVE_ERRORS that the block raises becomes an `InputError`."""
    storage_root = storage.get_storage_path("")
    storage_root.mkdir(parents=True, exist_ok=True)
    try:
        with ARCHIVE_FORMAT.open_for_reading(path, storage_root) as (zip_file, raw_manifest):
            manifest = Manifest.model_validate(raw_manifest)
            if not matches_schema(manifest.columns, manifest.version):
                raise ARCHIVE_FORMAT.create_invalid_file_error()
            yield zip_file, manifest
    except MALFORMED_ARCHIVE_ERRORS as error:
        raise ARCHIVE_FORMAT.create_invalid_file_error() from error


def read_manifest(path: Path) -> Manifest:
    with open_archive(path) as (_, manifest):
        return manifest


def read_stored_rows(zip_file: ZipFile, manifest: Manifest, table_name: str) -> Iterator[Row]:
    """Yield a table's rows as the archive's own version has them."""
    if table_name not in manifest.columns:
        return
    row_count = 0
    with zip_file.open(get_rows_member_name(table_name)) as file:
        for line in iter(partial(file.readline, MAX_LINE_BYTES), b""):
            row_count += 1
            yield dict(zip(manifest.columns[table_name], json.loads(line), strict=True))
    if row_count != manifest.row_counts[table_name]:
        raise ARCHIVE_FORMAT.create_invalid_file_error()
