"""Record ids of a source without an id column, across its versions.

Such an id is a hash of the record's content, which an added, renamed or dropped column changes. A record therefore
inherits the id of the record with the same values in an earlier version, so that labels and entity ids still apply.
"""

import polars as pl

from linkage.models import Dataset
from linkage.services.datasets import label_hashes, records

# An added column is a dropped one renamed if it has more than this fraction of the dropped one's distinct values.
MIN_RENAME_OVERLAP = 0.5


def inherit_record_ids(draft: Dataset, values: pl.DataFrame, content_ids: pl.Series) -> pl.Series:
    """Return `content_ids`, with each replaced by the id of the latest record that has the same `values`."""
    inherited_ids = content_ids.clear(len(content_ids))
    for version in label_hashes.get_compared_versions(draft):
        if not version.id_column and inherited_ids.has_nulls():
            pairs = _pair_rows(records.scan_compared_values(version).collect(), values)
            pairs = pairs.with_columns(key=records.load_record_ids(version).gather(pairs["old_row"]))
            is_free = ~pairs["key"].is_in(inherited_ids.implode()) & inherited_ids.gather(pairs["new_row"]).is_null()
            inherited_ids.scatter(*pairs.filter(is_free).select("new_row", "key"))
    # The content id of an added exact repeat may be one that another record has inherited.
    is_taken = content_ids.is_in(inherited_ids.implode())
    return inherited_ids.fill_null((content_ids + f"-{draft.pk}").zip_with(is_taken, content_ids))


def _pair_rows(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Return old_row and new_row of the records that agree in all corresponding columns.

    Exact repeats pair in order. Records stay unpaired if only a column without a counterpart could tell which is which.
    """
    column_pairs = _pair_columns(old, new)
    if not column_pairs:
        return pl.DataFrame(schema={"old_row": pl.UInt32, "new_row": pl.UInt32})
    old_columns, new_columns = zip(*column_pairs, strict=True)
    old_groups, new_groups = _group_rows(old, old_columns, "old"), _group_rows(new, new_columns, "new")
    is_unambiguous = pl.col("old_is_uniform") & (pl.col("new_is_uniform") | (pl.col("old_size") == pl.col("new_size")))
    return old_groups.join(new_groups, on=["group", "occurrence"]).filter(is_unambiguous).select("old_row", "new_row")


def _pair_columns(old: pl.DataFrame, new: pl.DataFrame) -> list[tuple[pl.Series, pl.Series]]:
    """Return the columns that have the same name or were renamed, except those that are constant in both versions."""
    old_values, new_values = label_hashes.index_columns(old), label_hashes.index_columns(new)
    old_varying, new_varying = map(label_hashes.find_varying_columns, (old_values, new_values))
    shared_names = old_values.keys() & new_values.keys() & (old_varying | new_varying)
    column_pairs = [(old_values[name], new_values[name]) for name in shared_names]
    added_names = [name for name in new_values if name in new_varying - old_values.keys()]
    for dropped_name in (name for name in old_values if name in old_varying - new_values.keys()):
        distinct_values = old_values[dropped_name].drop_nulls().unique()
        overlaps = {name: distinct_values.is_in(new_values[name].implode()).sum() for name in added_names}
        new_name = max(overlaps, key=overlaps.__getitem__, default=None)
        if new_name is not None and overlaps[new_name] > MIN_RENAME_OVERLAP * len(distinct_values):
            added_names.remove(new_name)
            column_pairs.append((old_values[dropped_name], new_values[new_name]))
    return column_pairs


def _group_rows(values: pl.DataFrame, columns: tuple[pl.Series, ...], prefix: str) -> pl.DataFrame:
    """Group the rows by `columns`. A group is uniform if its rows are equal in all other columns of `values` too."""
    groups = pl.DataFrame({str(index): column for index, column in enumerate(columns)}).hash_rows()
    return pl.DataFrame({"group": groups, "content": values.hash_rows()}).select(
        "group",
        pl.int_range(pl.len()).over("group").alias("occurrence"),
        pl.row_index(f"{prefix}_row"),
        pl.len().over("group").alias(f"{prefix}_size"),
        (pl.col("content").n_unique().over("group") == 1).alias(f"{prefix}_is_uniform"),
    )
