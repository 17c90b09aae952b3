"""The differences between two versions of a source."""

import numpy as np
import polars as pl

from linkage.engine.arrays import BoolArray, IntArray

ADDED, CHANGED, REMOVED, UNCHANGED = "added", "changed", "removed", "unchanged"
CHANGE = pl.Enum([ADDED, CHANGED, REMOVED, UNCHANGED])


def compare_versions(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Return `old_row`, `new_row` and `change` per record id, from frames of `key` and `hash`. Order is ignored."""
    new_rows = new.select("key", new_hash="hash").with_row_index("new_row")
    old_rows = old.select("key", old_hash="hash").with_row_index("old_row")
    new_rows = new_rows.join(old_rows, on="key", how="left", maintain_order="left")
    is_removed = pl.repeat(True, len(old), eager=True).scatter(new_rows["old_row"].drop_nulls(), False)
    all_rows = pl.concat([new_rows, old_rows.filter(is_removed)], how="diagonal")
    change = (
        pl.when(pl.col("old_row").is_null())
        .then(pl.lit(ADDED))
        .when(pl.col("new_row").is_null())
        .then(pl.lit(REMOVED))
        .when(pl.col("old_hash") != pl.col("new_hash"))
        .then(pl.lit(CHANGED))
        .otherwise(pl.lit(UNCHANGED))
    )
    return all_rows.select("old_row", "new_row", change=change.cast(CHANGE))


def mark_changed_records(index_mapping: IntArray, record_count: int) -> BoolArray:
    """Mark the added and changed records. `index_mapping` has each previous record's present index, or -1."""
    is_changed = np.ones(record_count, bool)
    is_changed[index_mapping[index_mapping >= 0]] = False
    return is_changed
