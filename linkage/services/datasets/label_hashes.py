"""Label hashes: the version of a record that labels refer to. A label is stale once a record's label hash changes.

A record's label hash is its content hash, unless it inherits one from an equivalent record with the same id in an
earlier dataset version. Only a records file with an inherited hash has the column `label_hash`.
"""

from functools import reduce
from operator import and_
from pathlib import PurePosixPath

import polars as pl

from linkage.models import Dataset
from linkage.services.datasets import records
from linkage.storage import files as storage

# Looking past the previous version restores the labels after a wrong upload. Each version costs one scan.
MAX_COMPARED_VERSIONS = 3


def scan_label_hashes(dataset: Dataset) -> pl.LazyFrame:
    """Return key and label_hash of every record."""
    return records.scan_records(dataset).select("key", records.LABEL_HASH)


def get_compared_versions(draft: Dataset) -> list[Dataset]:
    """Return the versions that a draft's records may inherit from, latest first."""
    versions = draft.project.datasets.filter(side=draft.side).exclude(version=None).order_by("-version")
    return list(versions[:MAX_COMPARED_VERSIONS])


def inherit_label_hashes(draft: Dataset) -> None:
    """Give each record of a parsed draft the label hash of the latest equivalent record, if there is one."""
    pending_records, inherited_hashes = records.scan_records(draft).select("key", "hash").collect(), []
    for version in get_compared_versions(draft):
        previous_records = records.scan_records(version).select("key", records.LABEL_HASH, previous_hash="hash")
        shared_records = pending_records.join(previous_records.collect(), on="key")
        is_identical = pl.col("hash") == pl.col("previous_hash")
        equivalent_ids = _find_equivalent_records(version, draft, shared_records.filter(~is_identical)["key"])
        inherited_hashes.append(shared_records.filter(is_identical | pl.col("key").is_in(equivalent_ids.implode())))
        pending_records = pending_records.join(inherited_hashes[-1], on="key", how="anti")
        if pending_records.is_empty():
            break
    if inherited_hashes:
        _store_label_hashes(draft, pl.concat(inherited_hashes))


def retain_label_hashes(draft: Dataset, previous: Dataset) -> None:
    """Give each record of a parsed draft the label hash that its id has in `previous`, whatever has changed."""
    _store_label_hashes(draft, scan_label_hashes(previous).collect())


def _find_equivalent_records(old: Dataset, new: Dataset, record_ids: pl.Series) -> pl.Series:
    """Return those of `record_ids` in which no value has changed, although columns were added, renamed or dropped.

    A column with one value in all records, such as an export date, distinguishes no records and is ignored. If columns
    are both dropped and added, each dropped value must reappear in an added column.
    """
    if record_ids.is_empty():
        return record_ids
    old_values, new_values = (index_columns(records.scan_compared_values(dataset).collect()) for dataset in (old, new))
    old_varying, new_varying = find_varying_columns(old_values), find_varying_columns(new_values)
    shared_names = old_values.keys() & new_values.keys() & (old_varying | new_varying)
    dropped_names, added_names = old_varying - new_values.keys(), new_varying - old_values.keys()

    old_rows, new_rows = _find_rows(old, record_ids), _find_rows(new, record_ids)
    conditions = [old_values[name][old_rows].eq_missing(new_values[name][new_rows]) for name in shared_names]
    if dropped_names and added_names:
        dropped_values = pl.concat_list(old_values[name][old_rows] for name in dropped_names)
        added_values = pl.concat_list(new_values[name][new_rows] for name in added_names)
        conditions.append(pl.select(dropped_values.list.set_difference(added_values).list.len() == 0).to_series())
    return record_ids.filter(reduce(and_, conditions)) if conditions else record_ids.clear()


def index_columns(values: pl.DataFrame) -> dict[str, pl.Series]:
    """Column names are case-folded, as in the content hash."""
    return {column.name.casefold(): column for column in values}


def find_varying_columns(values: dict[str, pl.Series]) -> set[str]:
    return {name for name, column in values.items() if column.ne_missing(column.head(1)).any()}


def _find_rows(dataset: Dataset, record_ids: pl.Series) -> pl.Series:
    rows = records.scan_records(dataset).select("key", "row").collect()
    return record_ids.to_frame("key").join(rows, on="key", maintain_order="left")["row"]


def _store_label_hashes(draft: Dataset, label_hashes: pl.DataFrame) -> None:
    """Replace the draft's records file if `label_hashes` (key, label_hash) differs from it. Files are immutable."""
    new_hashes = label_hashes.lazy().select("key", new_hash="label_hash")
    rows = records.scan_records(draft).join(new_hashes, on="key", how="left", maintain_order="left")
    if not rows.select((pl.col("new_hash") != records.LABEL_HASH).any()).collect().item():
        return
    previous_file = draft.records_file
    new_file = storage.generate_storage_name(str(PurePosixPath(previous_file).parent), ".parquet")
    rows = rows.with_columns(label_hash=pl.coalesce("new_hash", records.LABEL_HASH)).drop("new_hash")
    storage.write_frame(new_file, rows.collect(), records.ROW_GROUP_SIZE)
    if Dataset.objects.filter(pk=draft.pk, version=None, records_file=previous_file).update(records_file=new_file):
        draft.records_file = new_file
    storage.delete_files(new_file if draft.records_file == previous_file else previous_file)
