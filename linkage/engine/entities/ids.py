"""Entity ids that persist from one clustering of the records to the next."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from linkage.engine.arrays import BoolArray, IntArray

ID_SCHEMA = pl.Schema({"entity_id": pl.Int64, "former_id": pl.Int64})
EVENT_SCHEMA = pl.Schema({"event": pl.String, "from_id": pl.Int64, "to_id": pl.Int64, "records": pl.UInt32})


@dataclass(frozen=True)
class IdAssignment:
    ids: pl.DataFrame
    """A row per record. `former_id` is its last id that was retired, which is restored if the merge is undone."""
    events: pl.DataFrame
    """Records that changed id. A `merge` retires from_id, a `split` starts to_id, and a `move` does neither."""
    next_id: int


def assign_entity_ids(cluster_ids: pl.Series, previous_ids: pl.DataFrame, next_id: int) -> IdAssignment:
    """Give each cluster an entity id. `previous_ids` has `ID_SCHEMA` for the same records, with nulls for new ones.

    An id stays with the cluster that has most of its records, or else with its first record. It is never reused for
    unrelated records.
    """
    records = previous_ids.select(ID_SCHEMA.names()).with_columns(cluster_id=cluster_ids)
    entity_ids = previous_ids["entity_id"].fill_null(0).to_numpy()
    is_unchanged = _mark_unchanged_clusters(cluster_ids.to_numpy(), entity_ids)
    is_id_in_use = np.zeros(next_id, bool)
    is_id_in_use[entity_ids[is_unchanged]] = True
    changed = records.filter(~is_unchanged)
    is_restorable = pl.Series(~is_id_in_use[changed["former_id"].fill_null(0).to_numpy()])
    changed = changed.with_columns(former_id=pl.when(is_restorable).then("former_id"))
    assignment = _assign_changed_clusters(changed, next_id)
    changed_rows = np.flatnonzero(~is_unchanged)
    ids = pl.DataFrame([records[column.name].scatter(changed_rows, column) for column in assignment.ids])
    return replace(assignment, ids=ids)


def _mark_unchanged_clusters(cluster_ids: IntArray, entity_ids: IntArray) -> BoolArray:
    """Mark the records whose cluster equals a previous entity, as nearly all do. The entity id 0 means none."""
    id_by_cluster = np.zeros(cluster_ids.max(initial=0) + 1, entity_ids.dtype)
    id_by_cluster[cluster_ids] = entity_ids
    has_several_ids = np.bincount(cluster_ids, entity_ids != id_by_cluster[cluster_ids]) > 0
    has_same_size = np.bincount(entity_ids)[entity_ids] == np.bincount(cluster_ids)[cluster_ids]
    return (entity_ids > 0) & ~has_several_ids[cluster_ids] & has_same_size


def _assign_changed_clusters(records: pl.DataFrame, next_id: int) -> IdAssignment:
    retained = _match_clusters_to_ids(records, "entity_id")
    unassigned = records.join(retained, on="cluster_id", how="anti", maintain_order="left")
    restorable = unassigned.join(retained, left_on="former_id", right_on="id", how="anti")
    restored = _match_clusters_to_ids(restorable, "former_id")
    created = (
        unassigned.select(pl.col("cluster_id").unique(maintain_order=True))
        .join(restored, on="cluster_id", how="anti", maintain_order="left")
        .with_columns(id=pl.int_range(pl.len()) + next_id)
    )
    records = records.join(pl.concat([retained, restored, created]), on="cluster_id", maintain_order="left")
    is_retired = pl.col("entity_id").is_not_null() & ~pl.col("entity_id").is_in(retained["id"].implode())
    ids = records.select(entity_id="id", former_id=pl.when(is_retired).then("entity_id").otherwise("former_id"))
    return IdAssignment(ids, build_id_events(records, retained["id"]), next_id + created.height)


def _match_clusters_to_ids(records: pl.DataFrame, id_column: str) -> pl.DataFrame:
    """Match clusters to ids greedily, one to one: the largest overlap first, then the oldest id."""
    overlaps = (
        records.drop_nulls(id_column)
        .group_by("cluster_id", pl.col(id_column).alias("id"), maintain_order=True)
        .len()
        .sort("len", "id", descending=[True, False], maintain_order=True)
        .drop("len")
    )
    matches = [overlaps.clear()]
    while overlaps.height:
        matches.append(overlaps.filter(pl.col("cluster_id").is_first_distinct(), pl.col("id").is_first_distinct()))
        for column in ("cluster_id", "id"):
            overlaps = overlaps.join(matches[-1], on=column, how="anti", maintain_order="left")
    return pl.concat(matches)


def build_id_events(records: pl.DataFrame, retained_ids: pl.Series) -> pl.DataFrame:
    """`records` has the previous entity_id and the new id. `retained_ids` are in use both before and after."""
    event = (
        pl.when(~pl.col("from_id").is_in(retained_ids.implode()))
        .then(pl.lit("merge"))
        .when(pl.col("to_id").is_in(retained_ids.implode()))
        .then(pl.lit("move"))
        .otherwise(pl.lit("split"))
    )
    return (
        records.filter(pl.col("entity_id") != pl.col("id"))
        .group_by(from_id="entity_id", to_id="id")
        .len("records")
        .with_columns(event=event)
        .select(EVENT_SCHEMA.names())
        .sort("from_id", "to_id")
    )
