"""Differences between two assignments of records to entity ids."""

import polars as pl

RECORD_KEY_COLUMNS = ["side", "key"]
ENTITY_CHANGES = ["merged", "split", "added", "removed"]
_FROM_ID, _TO_ID = pl.col("from_id"), pl.col("to_id")


def compute_record_flows(previous_members: pl.DataFrame, members: pl.DataFrame) -> pl.DataFrame:
    """Return a row per previous and new entity id that share records, the largest first.

    Both frames have side, key, record and entity_id. The result has from_id (null for added records), to_id (null for
    removed records), record_count, and the index of one such record in each frame: previous_record and record.
    """
    records = previous_members.select(*RECORD_KEY_COLUMNS, from_id="entity_id", previous_record="record").join(
        members.select(*RECORD_KEY_COLUMNS, "record", to_id="entity_id"), on=RECORD_KEY_COLUMNS, how="full"
    )
    flows = records.group_by("from_id", "to_id").agg(pl.col("previous_record", "record").min(), record_count=pl.len())
    return flows.sort("record_count", "from_id", "to_id", descending=[True, False, False], nulls_last=True)


def summarize_entity_changes(flows: pl.DataFrame) -> pl.DataFrame:
    """Return the merged, split, added and removed entities of `flows`, those with the most records first.

    A merged entity has records of several previous entities, and a split one has records in several new entities, so
    a record that moves causes one of each. The columns are change, entity_id, record_count, and a list item per part:
    part_ids, part_sizes and part_records. The index in part_records is a previous one only for a removed entity.
    """
    retained = flows.drop_nulls(["from_id", "to_id"])
    added = flows.filter(_FROM_ID.is_null()).join(retained, on="to_id", how="anti")
    removed = flows.filter(_TO_ID.is_null()).join(retained, on="from_id", how="anti")
    parts_by_change = {
        "merged": (retained.filter(_TO_ID.is_duplicated()), "to_id", "from_id", "record"),
        "split": (retained.filter(_FROM_ID.is_duplicated()), "from_id", "to_id", "record"),
        "added": (added, "to_id", "to_id", "record"),
        "removed": (removed, "from_id", "from_id", "previous_record"),
    }
    changes = pl.concat(
        parts.group_by(entity_id=entity_column)
        .agg(pl.col("record_count").sum(), part_ids=part_column, part_sizes="record_count", part_records=index_column)
        .with_columns(change=pl.lit(change, pl.Enum(ENTITY_CHANGES)))
        for change, (parts, entity_column, part_column, index_column) in parts_by_change.items()
    )
    return changes.sort("record_count", "change", "entity_id", descending=[True, False, False])


def count_regrouped_entities(changes: pl.DataFrame) -> int:
    """Count the previous entities that are merged, split or removed in the rows of `summarize_entity_changes`."""
    merged_ids = changes.filter(change="merged")["part_ids"].explode(empty_as_null=False)
    return pl.concat([merged_ids, changes.filter(pl.col("change").is_in(["split", "removed"]))["entity_id"]]).n_unique()


def build_entity_events(flows: pl.DataFrame, revised_ids: pl.Series) -> pl.DataFrame:
    """Return entity_id, event and related_ids for each entity that `flows` changes or that is in `revised_ids`.

    An id that begins is `split` if it takes records from other ids, and otherwise `created`. An id that ends is
    `merged` if other ids take its records, and otherwise `removed`. Any other event is `changed`. related_ids are the
    ids that it exchanged records with, by decreasing record count.
    """
    moves = flows.filter(_FROM_ID.ne_missing(_TO_ID))
    relations = pl.concat(
        [
            moves.select("record_count", entity_id="from_id", related_id="to_id"),
            moves.select("record_count", entity_id="to_id", related_id="from_id"),
            revised_ids.to_frame("entity_id"),
        ],
        how="diagonal",
    )
    entity_id, has_related_ids = pl.col("entity_id"), pl.col("related_ids").list.len() > 0
    event = (
        pl.when(~entity_id.is_in(flows["from_id"].drop_nulls().implode()))
        .then(pl.when(has_related_ids).then(pl.lit("split")).otherwise(pl.lit("created")))
        .when(~entity_id.is_in(flows["to_id"].drop_nulls().implode()))
        .then(pl.when(has_related_ids).then(pl.lit("merged")).otherwise(pl.lit("removed")))
        .otherwise(pl.lit("changed"))
    )
    return (
        relations.drop_nulls("entity_id")
        .sort("record_count", "related_id", descending=[True, False])
        .group_by("entity_id")
        .agg(related_ids=pl.col("related_id").drop_nulls().unique(maintain_order=True))
        .select("entity_id", event.alias("event"), "related_ids")
        .sort("entity_id")
    )
