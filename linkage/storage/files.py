"""A project's files, kept in Django's default storage under `projects/<id>/`."""

import json
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from uuid import uuid4

import polars as pl
from django.core.files.storage import default_storage

from linkage.storage import atomic


def get_storage_path(name: str) -> Path:
    return Path(default_storage.path(name))


def generate_storage_name(directory: str, suffix: str) -> str:
    return f"{directory}/{uuid4().hex}{suffix}"


def write_stored_file(name: str) -> AbstractContextManager[Path]:
    """Yield a temporary path, which is atomically renamed to the storage name `name`."""
    get_storage_path(name).parent.mkdir(parents=True, exist_ok=True)
    return atomic.write_atomically(get_storage_path(name))


def write_frame(name: str, frame: pl.DataFrame | pl.LazyFrame, row_group_size: int = 65_536) -> None:
    with write_stored_file(name) as target:
        write_parquet = frame.write_parquet if isinstance(frame, pl.DataFrame) else frame.sink_parquet
        write_parquet(target, compression="lz4", row_group_size=row_group_size)


def scan_frame(name: str) -> pl.LazyFrame:
    return pl.scan_parquet(get_storage_path(name), glob=False)


def write_json(name: str, value: Any) -> None:
    with write_stored_file(name) as target:
        target.write_text(json.dumps(value), encoding="utf-8")


def read_json(name: str) -> Any:
    return json.loads(get_storage_path(name).read_bytes())


def read_cached_frame(name: str, compute: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    """Read the file `name`, which is written from `compute` if it is missing."""
    if not get_storage_path(name).exists():
        write_frame(name, compute())
    return scan_frame(name).collect()


def read_cached_json(name: str, compute: Callable[[], Any]) -> Any:
    if not get_storage_path(name).exists():
        write_json(name, compute())
    return read_json(name)


def delete_files(*names: str) -> None:
    for name in filter(None, names):
        default_storage.delete(name)


def delete_directory(name: str) -> None:
    shutil.rmtree(get_storage_path(name), ignore_errors=True)
