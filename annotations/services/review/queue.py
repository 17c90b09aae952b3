"""Adds pairs to the queue and withdraws them. A frame of pairs has the columns of an ordered `PairKey`."""

from collections.abc import Iterable
from itertools import batched
from typing import Any

import polars as pl
from django.db import transaction
from django.db.models import QuerySet

from annotations.models import Purpose, QueuedPair, RequestedBy
from annotations.services.db.raw_sql import fetch_frame
from annotations.services.db.throttling import BATCH_SIZE, WRITE_BATCH_SIZE, throttle_batches, throttle_id_batches
from annotations.services.review import queries, status
from annotations.services.review.consensus import ConsensusRules
from annotations.services.review.synchronization import synchronize_queue
from linkage.models import Project
from linkage.services.datasets.pair_keys import PAIR_KEY_SCHEMA, build_pair_frame
from linkage.services.runs.outputs import RECORD_ID_COLUMNS


def enqueue_pairs(project: Project, pairs: pl.DataFrame, purpose: Purpose = Purpose.REVIEW) -> list[int]:
    """Queue `pairs` in the given order, and return the `QueuedPair` id of each row.

    A pair that already exists for `purpose` retains its answers.
    """
    positioned_pairs = pairs.select(*RECORD_ID_COLUMNS, position=pl.int_range(pl.len()))
    insert_pairs(project, positioned_pairs, purpose, RequestedBy.REQUEST)
    pair_ids = get_pair_ids(project, pairs, purpose)
    set_requested_by(project, pair_ids, RequestedBy.REQUEST)
    return pair_ids


def enqueue_name_pairs(project: Project, pairs: Iterable[tuple[str, dict[str, Any], dict[str, Any]]]) -> list[int]:
    """Queue pairs that hold their own values, each given as (id unique in the project, left values, right values)."""
    name_pairs = [
        QueuedPair(
            project=project, purpose=Purpose.NAME, key_a=item_id, own_values={"a": left, "b": right}, position=index
        )
        for index, (item_id, left, right) in enumerate(pairs)
    ]
    for batch in batched(name_pairs, BATCH_SIZE, strict=False):
        QueuedPair.objects.bulk_create(batch, ignore_conflicts=True)
    return enqueue_pairs(project, build_pair_frame(pair.pair_key for pair in name_pairs), Purpose.NAME)


def withdraw_pairs(project: Project, pair_ids: Iterable[int]) -> None:
    """Retire pairs and retain their answers. A started review pair stays in the queue until it is finished."""
    set_requested_by(project, pair_ids, RequestedBy.NOBODY)


def set_requested_by(project: Project, pair_ids: Iterable[int], requested_by: RequestedBy) -> None:
    rules = synchronize_queue(project).rules
    for batch in throttle_id_batches(pair_ids):
        with transaction.atomic():
            queries.lock_queue_states(batch)
            update_locked_pairs(rules, batch, requested_by)


def update_locked_pairs(rules: ConsensusRules, pair_ids: Iterable[int], requested_by: RequestedBy) -> None:
    # Unanswered pairs may be very many, and their status depends on `requested_by` alone.
    if answered_ids := queries.update_requested_by(pair_ids, requested_by):
        status.update_pair_status(queries.lock_pairs(answered_ids), rules)


def clear_queue(project: Project) -> None:
    """A before_project_delete hook: delete every pair and its answers in short transactions."""
    for batch in throttle_id_batches(project.queued_pairs.values_list("pk", flat=True)):
        with transaction.atomic():
            queries.delete_pairs(batch)


def insert_pairs(project: Project, pairs: pl.DataFrame, purpose: Purpose, requested_by: RequestedBy) -> None:
    """Insert those of `pairs` (with position) that do not exist for `purpose`."""
    for batch in throttle_batches(pairs.select(*RECORD_ID_COLUMNS, "position").iter_slices(WRITE_BATCH_SIZE)):
        queries.insert_pair_rows(project.pk, purpose, requested_by, batch.rows())


def get_or_create_pairs(project: Project, pairs: pl.DataFrame, purpose: Purpose = Purpose.REVIEW) -> list[int]:
    """Return the `QueuedPair` id of each row. A pair that does not exist is created as retired."""
    insert_pairs(project, pairs.with_columns(position=0), purpose, RequestedBy.NOBODY)
    return get_pair_ids(project, pairs, purpose)


def get_pair_ids(project: Project, pairs: pl.DataFrame, purpose: Purpose) -> list[int]:
    """Return the `QueuedPair` id of each row. All must exist for `purpose`."""
    stored_pairs = find_queued_pairs(project, pairs, purpose)
    rows = pairs.select(RECORD_ID_COLUMNS).join(stored_pairs, on=RECORD_ID_COLUMNS, how="left", maintain_order="left")
    return rows["id"].to_list()


def find_queued_pairs(project: Project, pairs: pl.DataFrame, purpose: Purpose, **columns: type) -> pl.DataFrame:
    """Apply `read_pair_frame` to those of `pairs` that exist for `purpose`."""
    stored_pairs = project.queued_pairs.filter(purpose=purpose)
    left_id_batches = batched(pairs["key_a"].unique().sort(), BATCH_SIZE, strict=False)
    querysets = [stored_pairs.filter(key_a__in=batch) for batch in left_id_batches] or [stored_pairs.none()]
    rows = pl.concat(read_pair_frame(queryset, **columns) for queryset in querysets)
    return rows.join(pairs, on=RECORD_ID_COLUMNS, how="semi")


def read_pair_frame(pairs: QuerySet[QueuedPair], **columns: type) -> pl.DataFrame:
    """Return id, the pair key and `columns`, which maps further fields to their types."""
    return fetch_frame(pairs, id=int, **PAIR_KEY_SCHEMA, **columns)
