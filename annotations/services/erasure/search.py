"""Finds records to erase in every dataset version, since a person may be only in an earlier one."""

from collections.abc import Callable, Iterable
from functools import lru_cache

import polars as pl

from annotations.services.erasure.scope import ErasureScope, find_record_ids, list_versions
from linkage.models import Dataset, Project
from linkage.services.datasets import diffs, records
from linkage.services.datasets.record_keys import RecordKey
from linkage.services.entities import snapshots

MAX_RESULT_COUNT = 100
# Comparing costs a pass over a dataset version for each erased record.
MAX_COMPARED_RECORDS = 20


def search_all_versions(project: Project, text: str) -> list[records.Record]:
    """Return the latest version of each record that contains every word of `text`."""
    return _load_distinct_records(
        list_versions(project), lambda dataset: records.search_records([dataset], text).head(MAX_RESULT_COUNT)
    )


def load_entity_keys(project: Project, entity_ids: list[int]) -> list[RecordKey]:
    if not (snapshot := snapshots.get_latest_snapshot(project)):
        return []
    record_indices = snapshots.load_entity_members(snapshot, entity_ids)["record"]
    return diffs.identify_records(snapshot.datasets, record_indices).select("side", "key").rows()


def find_related_records(scope: ErasureScope) -> list[records.Record]:
    """Return records outside `scope` that may be about the same people.

    These are the rest of their entities, and similar records that only earlier versions have: without an id column,
    a record that changes gets a new id.
    """
    datasets, erased_records = list_versions(scope.project), scope.stored_records[-MAX_COMPARED_RECORDS:]
    latest_versions = {dataset.side: dataset for dataset in datasets}
    member_keys = load_entity_keys(scope.project, scope.entity_ids)

    def find_rows(dataset: Dataset) -> Iterable[int]:
        rows = set(find_record_ids(dataset, member_keys))
        removed_rows = _find_removed_rows(dataset, dataset.records_file, latest_versions[dataset.side])
        if len(removed_rows) and erased_records:
            removed = records.scan_rows(dataset, removed_rows)
            is_similar = pl.any_horizontal(_agrees_in_most_columns(dataset, record) for record in erased_records)
            rows.update(removed.filter(is_similar).select("row").collect().to_series())
        return sorted(rows - scope.record_ids[dataset].keys())[:MAX_RESULT_COUNT]

    return _load_distinct_records(datasets, find_rows)


@lru_cache(maxsize=16)
def _find_removed_rows(dataset: Dataset, records_file: str, latest_version: Dataset) -> pl.Series:
    """`records_file` is part of the cache key."""
    if dataset == latest_version:
        return pl.Series(dtype=pl.UInt32)
    return (~records.load_record_ids(dataset).is_in(records.load_record_ids(latest_version).implode())).arg_true()


def _agrees_in_most_columns(dataset: Dataset, record: records.Record) -> pl.Expr:
    agreements = [
        (records.select_cell(dataset, column) == value).fill_null(False)
        for column, value in record.values.items()
        if value and column in dataset.compared_columns
    ]
    return 2 * pl.sum_horizontal(agreements) > len(agreements) if agreements else pl.lit(False)


def _load_distinct_records(
    datasets: list[Dataset], find_rows: Callable[[Dataset], Iterable[int]]
) -> list[records.Record]:
    records_by_key = {
        (dataset.side, record.key): record
        for dataset in datasets
        for record in records.load_records_by_row(dataset, find_rows(dataset)).values()
    }
    return list(records_by_key.values())[:MAX_RESULT_COUNT]
