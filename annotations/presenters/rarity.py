"""Value frequencies for display. Agreement on a rare value is stronger evidence than agreement on a common one."""

from collections.abc import Mapping
from functools import lru_cache
from threading import Lock

import numpy as np
import polars as pl

from linkage.models import Dataset
from linkage.services.datasets import records

# With fewer records, every value is rare.
MIN_RECORD_COUNT = 50
# Makes concurrent requests hash a column once.
_cache_lock = Lock()


def describe_value_frequency(column_by_dataset: Mapping[Dataset, str], value: str) -> str:
    """Describe how many records have `value` in the given columns. Return an empty string if that is uninformative."""
    record_count = sum(dataset.record_count for dataset in column_by_dataset)
    if record_count < MIN_RECORD_COUNT:
        return ""
    value_hash = pl.Series([value.strip().lower()]).hash().to_numpy()[0]
    frequency = 0
    for dataset, column in column_by_dataset.items():
        hashes = _load_sorted_hashes(dataset, column)
        frequency += int(hashes.searchsorted(value_hash, "right") - hashes.searchsorted(value_hash, "left"))
    if frequency < 2:
        return ""
    is_rare, is_common = frequency <= max(3, record_count / 10_000), frequency >= max(10, record_count / 100)
    prefix = "rare: " if is_rare else "common: " if is_common else ""
    return f"{prefix}{frequency:,} of {record_count:,}"


def _load_sorted_hashes(dataset: Dataset, column: str) -> np.ndarray:
    with _cache_lock:
        hashes_by_column = _get_hash_cache(dataset.records_file)
        if column not in hashes_by_column:
            normalized_values = records.select_cell(dataset, column).drop_nulls().str.strip_chars().str.to_lowercase()
            hashes = records.scan_records(dataset).select(normalized_values.hash().sort()).collect()
            hashes_by_column[column] = hashes.to_series().to_numpy()
        return hashes_by_column[column]


@lru_cache(maxsize=6)
def _get_hash_cache(records_file: str) -> dict[str, np.ndarray]:
    """Return the mutable cache of one file's sorted hashes, by column."""
    return {}
