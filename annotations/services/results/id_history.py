"""The history of entity ids, and what became of a retired id."""

from dataclasses import dataclass

import polars as pl

from annotations.services.results.entities import CurrentResult
from linkage.services.entities import snapshots


@dataclass(frozen=True)
class RetiredId:
    """An id that was once assigned, and that no record has now."""

    events: pl.DataFrame
    """Its own events, and the later departures from the entities that it was merged into. Newest first."""
    successor_id: int | None
    """The end of its chain of merges, each followed to its largest part. None if those records were all removed."""
    is_divided: bool
    """Whether some of its records may now be in an entity other than the successor."""


def load_id_history(result: CurrentResult, entity_id: int | None = None) -> pl.DataFrame:
    """Return the merges, splits and moves, newest first."""
    events = snapshots.scan_snapshot_table(result.snapshot, "history")
    if entity_id is not None:
        events = events.filter(_involves_id(entity_id))
    return events.collect().reverse()


def trace_retired_id(result: CurrentResult, entity_id: int) -> RetiredId | None:
    """Follow `entity_id`, which no record has, through the history. Return None if it was never assigned."""
    if not 0 < entity_id < result.snapshot.next_id:
        return None
    history = load_id_history(result).with_row_index("age")
    own_events = history.filter(_involves_id(entity_id))
    # Only its last events can have retired it: after an earlier merge it was restored.
    merges = own_events.filter(pl.col("at") == pl.col("at").max(), event="merge", from_id=entity_id)
    events, successor_id, is_divided = [own_events], None, False
    while len(merges):
        successor_id, merged_at = merges.sort("records", maintain_order=True).select("to_id", "at").row(-1)
        departures = history.filter(pl.col("at") > merged_at, from_id=successor_id)
        events.append(departures)
        is_divided |= len(merges) > 1
        merges = departures.filter(pl.col("at") == pl.col("at").max(), event="merge")
        if snapshots.load_entity_members(result.snapshot, [successor_id]).is_empty():
            successor_id = None
        else:
            merges = merges.clear()
        is_divided |= len(departures) > len(merges)
    return RetiredId(pl.concat(events).unique("age").sort("age").drop("age"), successor_id, is_divided)


def _involves_id(entity_id: int) -> pl.Expr:
    return (pl.col("from_id") == entity_id) | (pl.col("to_id") == entity_id)
