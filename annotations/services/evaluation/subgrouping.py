"""The subgroups of one source's column, for its records and for their pairs."""

from dataclasses import asdict, dataclass
from functools import lru_cache
from hashlib import blake2b
from typing import Any, Self

import numpy as np
import polars as pl

from annotations.models import Visibility
from annotations.services.review.context import ReviewContext
from annotations.services.review.masking import ColumnMask
from linkage.engine.arrays import IntArray
from linkage.engine.errors import InputError
from linkage.engine.evaluation.subgroups import Partition, build_partition, select_pair_subgroups
from linkage.models import Dataset, Run
from linkage.services.datasets import records
from linkage.services.runs import outputs


@dataclass(frozen=True)
class Subgrouping:
    side: str
    column: str
    partition: Partition

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(stored["side"], stored["column"], Partition(**stored["partition"]))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def key(self) -> str:
        return format_column_key(self.side, self.column)

    @property
    def digest(self) -> str:
        return blake2b(repr(self).encode(), digest_size=8).hexdigest()

    def get_dataset(self, run: Run) -> Dataset:
        return next(dataset for dataset in run.datasets if dataset.side == self.side)

    def get_titles(self, is_masked: bool) -> list[str]:
        """Return each subgroup's title. Masked titles give no value of the column."""
        titles, value_count = self.partition.all_titles, len(self.partition.titles)
        masked_titles = [f"Subgroup {index + 1}" for index in range(value_count)]
        return masked_titles + titles[value_count:] if is_masked else titles

    def assign_records(self, run: Run) -> IntArray:
        """Return the subgroup of each record of the column's dataset."""
        return self.partition.assign_subgroups(_load_column(self.get_dataset(run), self.column))

    def add_pair_subgroups(self, run: Run, pairs: pl.DataFrame) -> pl.DataFrame:
        """Add `subgroup` to `pairs` (left, right): that of the pair's records in the column's dataset.

        A pair without such a record counts as having an empty cell.
        """
        empty_index = len(self.partition.all_titles) - 1
        record_range = run.pair_space.record_ranges[self.get_dataset(run).source_index]
        record_subgroups = np.full(run.pair_space.record_count, empty_index, np.int16)
        record_subgroups[record_range.start : record_range.stop] = self.assign_records(run)
        left, right = (pairs[column].to_numpy() for column in outputs.RECORD_INDEX_COLUMNS)
        return pairs.with_columns(subgroup=pl.Series(select_pair_subgroups(record_subgroups, left, right, empty_index)))


def format_column_key(side: str, column: str) -> str:
    return f"{side}:{column}"


def get_column_choices(run: Run) -> dict[str, str]:
    """Return the title of each column that can define subgroups, by key."""
    return {
        format_column_key(dataset.side, column): f"{column} ({dataset.title})" if len(run.datasets) > 1 else column
        for dataset in run.datasets
        for column in dataset.compared_columns
    }


def build_subgrouping(run: Run, column_key: str) -> Subgrouping:
    if column_key not in get_column_choices(run):
        raise InputError(f"The data of {run} has no column “{column_key[:80]}”.")
    side, _, column = column_key.partition(":")
    dataset = next(dataset for dataset in run.datasets if dataset.side == side)
    return Subgrouping(side, column, _build_cached_partition(dataset, dataset.records_file, column))


def is_column_masked(context: ReviewContext, column: str) -> bool:
    """Whether `column` is kept from annotators. Figures by subgroup get shared, so they omit its values."""
    return ColumnMask(context.settings.columns).get_visibility(column) != Visibility.SHOWN


@lru_cache(maxsize=256)
def _build_cached_partition(dataset: Dataset, records_file: str, column: str) -> Partition:
    """`records_file` is part of the cache key."""
    return build_partition(_load_column(dataset, column))


def _load_column(dataset: Dataset, column: str) -> pl.Series:
    """The column is selected by index, because a header could be read as a pattern."""
    return (
        records.scan_compared_values(dataset)
        .select(pl.nth(dataset.compared_columns.index(column)))
        .collect()
        .to_series()
    )
