"""Restores the entities of a rollback point as a project's next snapshot."""

from collections.abc import Callable

import polars as pl
from django.db.models import Max
from django.utils import timezone

from annotations.services.publishing.members import load_keyed_members
from linkage.engine.entities.changes import RECORD_KEY_COLUMNS
from linkage.engine.entities.ids import build_id_events
from linkage.models import Grouping
from linkage.services.entities import snapshots


def stage_restoration(point: Grouping) -> Callable[[], None]:
    """Return the function that saves the snapshot, for the transaction that makes the point's run current.

    The snapshot has the point's own labels and no digest, so the next refresh applies the labels given since.
    """
    project, staged_base = point.project, snapshots.get_latest_snapshot(point.project)
    assert staged_base
    staged_frames = _build_frames(point, staged_base)

    def commit_restoration() -> None:
        saved = None
        while saved is None:
            base = snapshots.get_latest_snapshot(project)
            assert base
            maxima = project.groupings.aggregate(number=Max("number"), next_id=Max("next_id"))
            saved = snapshots.save_snapshot(
                project,
                point.datasets,
                staged_frames if base == staged_base else _build_frames(point, base),
                number=maxima["number"] + 1,
                run=point.run,
                labels_stamp="",
                next_id=maxima["next_id"],
                counts=point.counts,
            )

    return commit_restoration


def _build_frames(point: Grouping, base: Grouping) -> dict[str, pl.DataFrame]:
    """Copy the point's tables, and continue the id history of `base`, the snapshot that is being replaced."""
    frames = {name: snapshots.read_snapshot_table(point, name) for name in ("members", "entities", "labels")}
    base_members, members = load_keyed_members(base), load_keyed_members(point)
    ids = members.select(*RECORD_KEY_COLUMNS, id="entity_id").join(
        base_members, on=RECORD_KEY_COLUMNS, how="left", maintain_order="left"
    )
    is_retained = ids["entity_id"].is_in(members["entity_id"].implode())
    events = build_id_events(ids, ids["entity_id"].filter(is_retained))
    events = events.with_columns(at=timezone.now(), cause=pl.lit(f"Rolling back to {point.run}"))
    # A record regains the id that it loses here if a label or a run separates it again, or a new version adds it again.
    retired_ids = pl.when(~is_retained).then(ids["entity_id"])
    departed = pl.concat(
        [
            snapshots.read_snapshot_table(base, "departed"),
            base_members.select(*RECORD_KEY_COLUMNS, former_id="entity_id"),
        ]
    )
    return frames | {
        "members": frames["members"].with_columns(former_id=pl.coalesce(retired_ids, "former_id")),
        "history": pl.concat([snapshots.read_snapshot_table(base, "history"), events]),
        "departed": departed.join(members, on=RECORD_KEY_COLUMNS, how="anti"),
    }
