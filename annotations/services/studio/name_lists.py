"""Lists of names to search in."""

from functools import lru_cache
from pathlib import Path

import polars as pl
from django.contrib.auth.models import User
from django.core.files import File

from annotations.models import NameList
from annotations.services.studio import items
from linkage.engine.names.config import EntityType, MatchConfig
from linkage.engine.names.name_files import read_names
from linkage.engine.names.search import NameIndex
from linkage.jobs import queue as jobs
from linkage.jobs.registry import register_job
from linkage.storage import files as storage

MAX_DISPLAYED_HITS = 50


def create_name_list(user: User, file: File, entity_type: str, column: str = "") -> NameList:
    name_list = NameList(owner=user, name=str(file.name), entity_type=entity_type)
    items.save_item_upload(name_list, file)
    return jobs.enqueue_job_for(name_list, build_name_index, None, user=user, column=column)


@register_job("studio.build_name_list")
def build_name_index(progress: jobs.ProgressCallback, pk: int, column: str) -> None:
    name_list = NameList.objects.get(pk=pk)
    entity_type = EntityType(name_list.entity_type)
    progress("Reading the names", 0.1)
    name_file = read_names(items.get_item_upload_path(name_list), name_list.name, entity_type, column)
    progress("Indexing the names", 0.3)
    with storage.write_stored_file(f"{name_list.directory}/index") as target, target.open("wb") as file:
        NameIndex.build(name_file.names.select("name", "lang"), entity_type).save(file)
    result = {
        "count": len(name_file.names),
        "columns": name_file.columns,
        "notes": name_file.notes,
        "example": name_file.names["name"][0],
    }
    items.save_item_result(
        name_list,
        result,
        names=name_file.names.select("line", "name", "lang").hstack(
            name_file.other_cells.rename(lambda header: f"LIST_{header}")
        ),
    )


def load_name_index(name_list: NameList) -> NameIndex:
    return _load_cached_index(storage.get_storage_path(f"{name_list.directory}/index"))


def search_name_list(
    name_list: NameList, queries: pl.DataFrame, config: MatchConfig, limit: int = MAX_DISPLAYED_HITS
) -> pl.DataFrame:
    """Return query, name, score, and each hit's lang and line in the list's file, by descending score per query."""
    hits = load_name_index(name_list).search(queries.select("name", "lang"), config, limit)
    lines = items.scan_item_table(name_list, "names").select(pl.col("line", "lang").gather(hits["row"])).collect()
    return hits.drop("row").hstack(lines)


@lru_cache(maxsize=2)
def _load_cached_index(path: Path) -> NameIndex:
    return NameIndex.load(path)
