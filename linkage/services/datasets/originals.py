"""Uploaded originals that must not be retained. A file cannot be edited in every format, so CSV replaces it."""

from pathlib import Path, PurePosixPath
from typing import Any

import polars as pl

from linkage.engine.io.writers import write_table
from linkage.models import Blocklist, Dataset
from linkage.services.datasets import records
from linkage.storage import files as storage


def has_unread_sheets(dataset: Dataset) -> bool:
    """Another sheet of a workbook may hold an erased record, for instance as another source."""
    return len(dataset.sheet_names) > 1 and not dataset.is_original_replaced


def write_replacement(cells: pl.DataFrame, target: Path) -> dict[str, Any]:
    """Return the fields of the dataset that change."""
    write_table(cells, target, "csv")
    return {"is_original_replaced": True, "size": target.stat().st_size}


def replace_if_needed(draft: Dataset) -> None:
    """Replace the original of a draft that is being accepted, if it may hold an erased record."""
    if draft.erased_count or (has_unread_sheets(draft) and Blocklist.objects.filter(project=draft.project).exists()):
        with storage.write_stored_file(draft.upload_file) as target:
            fields = write_replacement(records.scan_raw_cells(draft).collect(), target)
        Dataset.objects.filter(pk=draft.pk).update(**fields)


def get_download_name(dataset: Dataset) -> str:
    return f"{PurePosixPath(dataset.name).stem}.csv" if dataset.is_original_replaced else dataset.name
