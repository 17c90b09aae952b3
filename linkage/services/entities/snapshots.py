"""Entity snapshots: a project's entities under one run and one label state. A snapshot is a directory of tables.

members   a row per record, in order: record, entity_id, former_id, amended (reclustered since the run)
entities  the entities of several records, most suspicious first (see `rank_suspicious_entities`)
labels    the labels applied: the pair key, left, right, match, pair, broken (in conflict with others)
history   every merge, split and move so far, oldest first: event, from_id, to_id, records, at, cause
departed  the last entity ids of records that the datasets no longer have: side, key, former_id

The directory also has answer_version.json, and caches that are written on first use.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import polars as pl
from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet

from linkage.models import Dataset, Grouping, Project
from linkage.services.datasets.pair_keys import scan_pair_file
from linkage.storage import files as storage

# Previous snapshots are retained because a page or a download may still be reading them.
RETAINED_SNAPSHOT_COUNT = 5
# A page reads these several times. They take about 25 MB per million records.
IN_MEMORY_TABLES = ("members", "entities")


def scan_snapshot_table(snapshot: Grouping, name: str) -> pl.LazyFrame:
    file_name = f"{snapshot.folder}/{name}.parquet"
    if name in IN_MEMORY_TABLES:
        return _read_table_file(storage.get_storage_path(file_name)).lazy()
    return scan_pair_file(snapshot.project, file_name) if name == "labels" else storage.scan_frame(file_name)


@lru_cache(maxsize=3 * len(IN_MEMORY_TABLES))
def _read_table_file(path: Path) -> pl.DataFrame:
    return pl.read_parquet(path, glob=False).rechunk()


def get_cache_name(snapshot: Grouping, file_name: str) -> str:
    """Return the storage name of a file that is computed again if it is missing. An erasure deletes it."""
    return f"{snapshot.folder}/cache/{file_name}"


def has_cache_file(project: Project, prefix: str) -> bool:
    """Return whether any retained snapshot has a cache file whose name starts with `prefix`."""
    return any(storage.get_storage_path(f"{project.directory}/entities").glob(f"*/cache/{prefix}*"))


def read_snapshot_table(snapshot: Grouping, name: str) -> pl.DataFrame:
    return scan_snapshot_table(snapshot, name).collect()


def load_entity_members(snapshot: Grouping, entity_ids: pl.Series | list[int]) -> pl.DataFrame:
    # An id from a URL may overflow Int64. It then becomes null and matches nothing.
    requested = pl.Series(entity_ids, dtype=pl.Int64, strict=False).implode()
    return scan_snapshot_table(snapshot, "members").filter(pl.col("entity_id").is_in(requested)).collect()


def load_entity_ids(snapshot: Grouping, record_indices: pl.Series | list[int]) -> pl.Series:
    """Return the entity id of each record."""
    return read_snapshot_table(snapshot, "members")["entity_id"].gather(pl.Series(record_indices, dtype=pl.Int32))


def get_latest_snapshot(project: Project) -> Grouping | None:
    return _get_published_snapshots(project).last()


def _get_published_snapshots(project: Project) -> QuerySet[Grouping]:
    """Return the snapshots, oldest first, except those of unfinished and of held runs."""
    return project.groupings.filter(Q(run=None) | Q(run__finished_at__isnull=False, run__is_held=False)).order_by(
        "number"
    )


def save_snapshot(
    project: Project, datasets: Sequence[Dataset], frames: Mapping[str, pl.DataFrame], **fields: Any
) -> Grouping | None:
    """Return None if another process saved a snapshot with this number first."""
    directory = storage.generate_storage_name(f"{project.directory}/entities", "")
    for name, frame in frames.items():
        storage.write_frame(f"{directory}/{name}.parquet", frame)
    try:
        with transaction.atomic():
            snapshot = project.groupings.create(folder=directory, **fields)
            snapshot.input_datasets.add(*datasets)
    except IntegrityError:
        storage.delete_directory(directory)
        if not project.groupings.filter(number=fields["number"]).exists():
            raise
        return None
    latest_number = _get_published_snapshots(project).values_list("number", flat=True).last() or 0
    for expired in project.groupings.filter(number__lte=latest_number - RETAINED_SNAPSHOT_COUNT, replaced_at=None):
        project.groupings.filter(pk=expired.pk).delete()
        storage.delete_directory(expired.folder)
    return snapshot
