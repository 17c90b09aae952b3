"""The change feed: a log of the differences between successive states of a project's entities.

A read compares the entities with their last recorded state, so no writer reports to the feed, and none can be missed.
Each generation is a directory of three tables.

members   side, key, record and entity_id of every record
entities  entity_id and merged (the merged record, as JSON)
log       entity_id, event, related_ids, at and token (random, per recording). It holds no value and no record id
"""

import json
import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import polars as pl
from django.db import transaction
from django.utils import timezone

from annotations.models import ChangeFeed
from annotations.services.publishing.members import KEYED_MEMBER_SCHEMA, load_keyed_members
from annotations.services.results.entities import CurrentResult, refresh_entity_snapshot
from annotations.services.results.recent_entities import load_recent_result
from linkage.engine.entities.changes import RECORD_KEY_COLUMNS, build_entity_events, compute_record_flows
from linkage.engine.errors import InputError
from linkage.jobs import queue as jobs
from linkage.jobs.registry import register_job
from linkage.models import Job, Project
from linkage.services.datasets.record_keys import RecordKey
from linkage.services.entities import merged_records, overrides
from linkage.storage import files as storage

# Up to this many records, recording in the request is faster than starting a job.
MAX_INLINE_RECORDS = 50_000
INITIAL_CURSOR = "0-0"
TABLE_SCHEMAS = {
    "members": KEYED_MEMBER_SCHEMA,
    "entities": pl.Schema({"entity_id": pl.Int64, "merged": pl.String}),
    "log": pl.Schema(
        {
            "entity_id": pl.Int64(),
            "event": pl.String(),
            "related_ids": pl.List(pl.Int64),
            "at": pl.Datetime("us", "UTC"),
            "token": pl.Int64(),
        }
    ),
}


class UnknownCursorError(InputError):
    """The cursor is not a position in this log, as after a backup was restored."""


@dataclass(frozen=True)
class FeedPage:
    items: list[dict[str, Any]]
    cursor: str
    has_more: bool
    is_recording: bool
    """Whether a job is still recording the latest changes."""


def read_changes(project: Project, cursor: str, limit: int) -> FeedPage:
    """Record any new changes, and return up to `limit` events after `cursor`, each with its entity's latest state."""
    feed, is_recording = _synchronize_feed(project)
    log = _scan_table(feed, "log")
    position = _parse_cursor(log, cursor)
    # Between an erasure and the next recording, the tables lack entities that still exist.
    events = log.slice(position, limit + 1 if feed.digest else 0).collect()
    page = events.head(limit)
    entities = _load_entities(feed, page["entity_id"])
    return FeedPage(
        items=[event | {"entity": entities.get(event["entity_id"])} for event in page.drop("token").to_dicts()],
        cursor=f"{position + len(page)}-{page['token'][-1]}" if len(page) else cursor,
        has_more=len(events) > limit or is_recording,
        is_recording=is_recording,
    )


@register_job("feed.record")
def record_changes(progress: jobs.ProgressCallback, pk: int) -> None:
    """Append the events since the recorded state. If another writer commits first, nothing is appended."""
    # The row is read before the result, so that an older state cannot be recorded after a newer one.
    feed = ChangeFeed.objects.get(pk=pk)
    result = refresh_entity_snapshot(feed.project)
    digest = _compute_digest(result)
    if digest == feed.digest:
        return
    progress("Merging the records", 0.1)
    members = load_keyed_members(result.snapshot)
    entities = _build_entity_table(result, members)
    if _compute_digest(result) != digest:
        return  # An override or a merge rule changed meanwhile, so the table may mix two states.
    progress("Finding what has changed", 0.6)
    previous = {name: _scan_table(feed, name).collect() for name in TABLE_SCHEMAS}
    flows = compute_record_flows(previous["members"], members)
    revised_ids = entities.join(previous["entities"], on=entities.columns, how="anti")["entity_id"]
    erased_ids = pl.Series(feed.erased_entity_ids, dtype=pl.Int64)
    events = build_entity_events(flows, pl.concat([revised_ids, erased_ids])).with_columns(
        event=pl.when(pl.col("entity_id").is_in(erased_ids.implode())).then(pl.lit("erased")).otherwise("event"),
        at=timezone.now(),
        token=pl.lit(secrets.randbelow(10**12), pl.Int64),
    )
    tables = {"members": members, "entities": entities, "log": pl.concat([previous["log"], events])}
    _commit_generation(feed, tables, digest=digest, erased_entity_ids=[])


def erase_records(project: Project, keys: Collection[RecordKey]) -> None:
    """Remove the records and their entities' merged values from the files. The next recording logs `erased`."""
    erased_keys = pl.DataFrame(list(keys), dict.fromkeys(RECORD_KEY_COLUMNS, pl.String), orient="row")
    while feed := ChangeFeed.objects.filter(project=project).first():
        tables = {name: _scan_table(feed, name).collect() for name in TABLE_SCHEMAS}
        erased_members = tables["members"].join(erased_keys, on=RECORD_KEY_COLUMNS, how="semi")
        tables["members"] = tables["members"].join(erased_keys, on=RECORD_KEY_COLUMNS, how="anti")
        tables["entities"] = tables["entities"].join(erased_members, on="entity_id", how="anti")
        erased_ids = sorted({*feed.erased_entity_ids, *erased_members["entity_id"]})
        if _commit_generation(feed, tables, digest="", erased_entity_ids=erased_ids):
            _delete_generations(feed, max_generation=feed.generation)
            return


def _synchronize_feed(project: Project) -> tuple[ChangeFeed, bool]:
    """Return the feed, and whether it is still behind the project's entities."""
    feed, _ = ChangeFeed.objects.get_or_create(project=project)
    if not project.current_run:
        return feed, False
    result = load_recent_result(project)
    digest = _compute_digest(result)
    if digest != feed.digest:
        if result.snapshot.counts["records"] <= MAX_INLINE_RECORDS:
            record_changes(jobs.ignore_progress, feed.pk)
        else:
            _ensure_recording_job(feed)
        feed.refresh_from_db()
    return feed, digest != feed.digest or result.has_newer_labels


def _ensure_recording_job(feed: ChangeFeed) -> None:
    """The error of a failed job is raised once, and the next read starts another."""
    with transaction.atomic():
        job = ChangeFeed.objects.select_for_update().get(pk=feed.pk).job
        if job is None or job.status in (Job.Status.DONE, Job.Status.CANCELLED):
            jobs.enqueue_job_for(feed, record_changes, feed.project)
    if job and job.status == Job.Status.FAILED:
        ChangeFeed.objects.filter(pk=feed.pk, job=job).update(job=None)
        raise InputError(f"The latest changes were not recorded. {job.error}")


def _compute_digest(result: CurrentResult) -> str:
    """Return a digest of everything that the members and the merged records depend on."""
    inputs = [
        result.snapshot.folder,
        [dataset.records_file for dataset in result.run.datasets],
        merged_records.get_merge_settings(result.project).model_dump(mode="json"),
        overrides.load_effective_overrides(result.snapshot).sort("entity_id", "column").rows(),
    ]
    return blake2b(json.dumps(inputs, sort_keys=True).encode(), digest_size=16).hexdigest()


def _build_entity_table(result: CurrentResult, members: pl.DataFrame) -> pl.DataFrame:
    columns = merged_records.build_merged_columns(result.run, result.snapshot, members.select("record", "entity_id"))
    values = pl.DataFrame([column.rows["value"].alias(column.name) for column in columns])
    return pl.DataFrame(
        {"entity_id": members["entity_id"].unique().sort(), "merged": values.to_struct().struct.json_encode()}
    )


def _load_entities(feed: ChangeFeed, entity_ids: pl.Series) -> dict[int, dict[str, Any]]:
    is_requested = pl.col("entity_id").is_in(entity_ids.implode())
    members = _scan_table(feed, "members").filter(is_requested).sort("record")
    record_lists = members.group_by("entity_id").agg(records=pl.struct("side", id="key"))
    rows = _scan_table(feed, "entities").filter(is_requested).join(record_lists, on="entity_id").collect()
    return {
        entity_id: {"id": entity_id, "size": len(records), "merged": json.loads(merged), "records": records}
        for entity_id, merged, records in rows.iter_rows()
    }


def _parse_cursor(log: pl.LazyFrame, cursor: str) -> int:
    """A cursor is a count of events and the token of the last. The token detects a log that was restored and regrew."""
    if cursor == INITIAL_CURSOR:
        return 0
    if match := re.fullmatch(r"([1-9][0-9]{0,8})-([0-9]{1,12})", cursor):
        position, token = map(int, match.groups())
        if token in log.slice(position - 1, 1).collect()["token"]:
            return position
    raise UnknownCursorError(
        f"The cursor “{cursor}” is not in this project's feed. Discard your copy, and read again without a cursor."
    )


def _scan_table(feed: ChangeFeed, name: str) -> pl.LazyFrame:
    if not feed.directory:
        return pl.LazyFrame(schema=TABLE_SCHEMAS[name])
    return storage.scan_frame(f"{feed.directory}/{name}.parquet")


def _commit_generation(feed: ChangeFeed, tables: dict[str, pl.DataFrame], **fields: Any) -> bool:
    """Store the generation after that of `feed`. Return False if another writer has stored it first."""
    generation = feed.generation + 1
    directory = storage.generate_storage_name(_get_feed_directory(feed), f".{generation}")
    for name, table in tables.items():
        storage.write_frame(f"{directory}/{name}.parquet", table)
    unchanged_feed = ChangeFeed.objects.filter(pk=feed.pk, generation=feed.generation)
    if not unchanged_feed.update(generation=generation, directory=directory, **fields):
        storage.delete_directory(directory)
        return False
    # The previous generation is retained because a request may still be reading it.
    _delete_generations(feed, max_generation=feed.generation - 1)
    return True


def _delete_generations(feed: ChangeFeed, max_generation: int) -> None:
    for path in storage.get_storage_path(_get_feed_directory(feed)).iterdir():
        if int(path.suffix[1:]) <= max_generation:
            storage.delete_directory(f"{_get_feed_directory(feed)}/{path.name}")


def _get_feed_directory(feed: ChangeFeed) -> str:
    return f"{feed.project.directory}/feed"
