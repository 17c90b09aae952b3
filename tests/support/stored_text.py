"""Searches everything that an installation stores, without knowing its tables or files."""

import re
import subprocess
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import polars as pl
from django.conf import settings
from django.db import connection


def decode_file(name, content):
    """Yield the name and bytes of a file, and of whatever it holds in compressed form."""
    yield name, content
    if content.startswith(b"PAR1"):
        yield name, repr(pl.read_parquet(BytesIO(content)).to_dict(as_series=False)).encode()
    elif content.startswith(b"PK\x03\x04"):
        with ZipFile(BytesIO(content)) as zip_file:
            for member in zip_file.namelist():
                yield from decode_file(f"{name}/{member}", zip_file.read(member))


def iterate_stored_content():
    for directory in settings.MEDIA_ROOT, settings.FILE_UPLOAD_TEMP_DIR:
        for path in directory.rglob("*"):
            if path.is_file():
                yield from decode_file(str(path.relative_to(directory)), path.read_bytes())
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            yield table, repr(cursor.fetchall()).encode()
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        database_path = Path(connection.settings_dict["NAME"])
        # Closing a file in this process would drop SQLite's POSIX locks on it.
        yield "database files", subprocess.check_output(["cat", *database_path.parent.glob(f"{database_path.name}*")])


def find_stored_text(*texts):
    """Return the files and tables that hold any of `texts`, in any letter case."""
    pattern = re.compile(b"|".join(re.escape(text.encode()) for text in texts), re.IGNORECASE)
    return {name for name, content in iterate_stored_content() if pattern.search(content)}
