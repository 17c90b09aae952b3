"""File storage shared by the studio's gold files, name lists, evaluations and searches."""

from pathlib import Path
from typing import Any

import polars as pl
from django.core.files import File
from django.core.files.storage import default_storage

from annotations.models import BatchSearch, NameEvaluation, Tuning
from annotations.models.studio import ComputedItem, GoldFile, NameList
from linkage.engine.io.readers import limits
from linkage.jobs import queue as jobs
from linkage.storage import files as storage


def save_item_upload(item: ComputedItem, file: File) -> None:
    """Store `file` before saving `item`, so that no row lacks its file."""
    limits.check_file_size(item.name, file.size)
    default_storage.save(f"{item.directory}/upload", file)
    item.save()


def get_item_upload_path(item: ComputedItem) -> Path:
    return storage.get_storage_path(f"{item.directory}/upload")


def scan_item_table(item: ComputedItem, table: str) -> pl.LazyFrame:
    return storage.scan_frame(f"{item.directory}/{table}.parquet")


def save_item_result(item: ComputedItem, result: dict[str, Any], **tables: pl.DataFrame) -> None:
    for table, frame in tables.items():
        storage.write_frame(f"{item.directory}/{table}.parquet", frame)
    item.result = result
    item.save(update_fields=["result"])


def delete_item(item: ComputedItem) -> None:
    """Delete `item`, the items derived from it, and their files."""
    derived: list[ComputedItem] = []
    if isinstance(item, GoldFile):
        derived = [*NameEvaluation.objects.filter(gold_file=item), *Tuning.objects.filter(gold_file=item)]
    elif isinstance(item, NameList):
        derived = [*BatchSearch.objects.filter(name_list=item)]
    for deleted_item in (*derived, item):
        if deleted_item.job:
            jobs.cancel_job(deleted_item.job)
        deleted_item.delete()
        storage.delete_directory(deleted_item.directory)
