"""The records that a new version of a source adds, changes and removes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import polars as pl

from linkage.engine.data.versions import ADDED, REMOVED, compare_versions
from linkage.models import Dataset
from linkage.services.datasets import records
from linkage.storage import files as storage


@dataclass(frozen=True)
class RecordChange:
    """A record in the old and the new version; None where it is absent."""

    old: records.Record | None
    new: records.Record | None

    @property
    def record(self) -> records.Record:
        record = self.new or self.old
        assert record
        return record

    @property
    def differences(self) -> list[tuple[str, str | None, str | None]]:
        """(column, old value, new value) for each column that differs."""
        old, new = self.old.values if self.old else {}, self.new.values if self.new else {}
        return [
            (column, old.get(column), new.get(column)) for column in new | old if old.get(column) != new.get(column)
        ]


def diff_versions(old: Dataset, new: Dataset) -> pl.DataFrame:
    """Return old_row, new_row and change for each record id in either version. The result is cached in storage."""
    name = f"{get_diff_directory(new)}/{PurePosixPath(old.records_file).stem}-{PurePosixPath(new.records_file).name}"
    hashes = (records.scan_records(dataset).select("key", "hash").collect() for dataset in (old, new))
    return storage.read_cached_frame(name, lambda: compare_versions(*hashes))


def get_diff_directory(dataset: Dataset) -> str:
    return f"projects/{dataset.project_id}/changes/{dataset.pk}"


def diff_datasets(old: Sequence[Dataset], new: Sequence[Dataset]) -> pl.DataFrame:
    """Apply `diff_versions` to every source. Return change, and the record indices old and new.

    All records of a source that only one of the two has are added or removed.
    """
    old_offsets, new_offsets = records.get_record_offsets(old), records.get_record_offsets(new)
    parts = [
        diff_versions(old_dataset, new_dataset).select(
            "change", old=pl.col("old_row") + old_offset, new=pl.col("new_row") + new_offset
        )
        for old_dataset, new_dataset, old_offset, new_offset in zip(old, new, old_offsets, new_offsets, strict=False)
    ]
    shared_count = len(parts)
    for column, change, datasets, offsets in ("new", ADDED, new, new_offsets), ("old", REMOVED, old, old_offsets):
        if len(datasets) > shared_count:
            record_indices = pl.int_range(offsets[shared_count], offsets[-1] + datasets[-1].record_count)
            rows = pl.select(record_indices.alias(column), change=pl.lit(change))
            parts.append(rows.cast({name: parts[0].schema[name] for name in rows.columns}))
    return pl.concat(parts, how="diagonal")


def identify_records(datasets: Sequence[Dataset], record_indices: pl.Series) -> pl.DataFrame:
    """Return key (the record id), row and side of each record. Side and key identify it in any version."""
    indices, offsets = record_indices.cast(pl.UInt32), pl.Series(records.get_record_offsets(datasets), dtype=pl.UInt32)
    source_indices = offsets.search_sorted(indices, side="right") - 1
    return pl.select(
        key=pl.concat([records.load_record_ids(dataset) for dataset in datasets]).gather(indices),
        row=indices - offsets.gather(source_indices),
        side=pl.Series([dataset.side for dataset in datasets]).gather(source_indices),
    )


def load_record_changes(old: Dataset, new: Dataset, rows: pl.DataFrame) -> list[RecordChange]:
    """Load the records of some `rows` of `diff_versions`."""
    old_records = records.load_records_by_row(old, rows["old_row"].drop_nulls())
    new_records = records.load_records_by_row(new, rows["new_row"].drop_nulls())
    return [
        RecordChange(old_records.get(old_row), new_records.get(new_row)) for old_row, new_row, _ in rows.iter_rows()
    ]
