"""Divides records into subgroups by one column, and compares linked with unlinked records."""

from dataclasses import dataclass
from itertools import pairwise
from math import copysign, inf, sqrt
from typing import Literal

import numpy as np
import polars as pl

from linkage.engine.arrays import BoolArray, IntArray
from linkage.engine.text.dates import parse_dates
from linkage.engine.text.numbers import parse_numbers

MAX_VALUE_COUNT = 12
# Rarer values are pooled, because their rates say little and a report could identify their records.
MIN_SUBGROUP_SIZE = 10
RANGE_COUNT = 5
MIN_PARSED_FRACTION = 0.9
MAX_PARSING_SAMPLE_SIZE = 500
OTHER_TITLE, EMPTY_TITLE = "Other values", "(empty)"

type PartitionKind = Literal["values", "numbers", "years"]


@dataclass(frozen=True)
class Partition:
    """Subgroups are numbered in the order of `titles`, followed by one for other values and one for empty cells."""

    kind: PartitionKind
    titles: list[str]
    """The frequent values, or the descriptions of the ranges."""
    upper_bounds: list[float]
    """The inclusive upper bound of each range but the last."""

    @property
    def all_titles(self) -> list[str]:
        return [*self.titles, OTHER_TITLE, EMPTY_TITLE]

    def assign_subgroups(self, values: pl.Series) -> IntArray:
        distinct_values, other_index = values.drop_nulls().unique(), len(self.titles)
        if self.kind == "values":
            keys = _normalize_values(pl.Series(self.titles, dtype=pl.String))
            indices = _normalize_values(distinct_values).replace_strict(
                keys, pl.Series(np.arange(other_index)), default=other_index, return_dtype=pl.Int64
            )
        else:
            numbers = _parse_values(distinct_values, self.kind).to_numpy()
            indices = pl.Series(np.where(np.isnan(numbers), other_index, np.searchsorted(self.upper_bounds, numbers)))
        subgroups = values.replace_strict(distinct_values, indices, default=other_index + 1, return_dtype=pl.Int64)
        return subgroups.cast(pl.Int16).to_numpy()


def build_partition(values: pl.Series) -> Partition:
    """Use quintiles for a column of many different dates or numbers, and otherwise the most frequent values."""
    counts = values.drop_nulls().alias("value").value_counts().sort("count", "value", descending=[True, False])
    if len(counts) > MAX_VALUE_COUNT:
        sample = counts["value"].gather_every(len(counts) // MAX_PARSING_SAMPLE_SIZE + 1)
        for kind in "years", "numbers":
            if _parse_values(sample, kind).count() >= MIN_PARSED_FRACTION * len(sample):
                return _build_ranges(counts.with_columns(value=_parse_values(counts["value"], kind)), kind)
    frequent_values = (
        counts.group_by(_normalize_values(counts["value"]).alias("key"), maintain_order=True)
        .agg(pl.col("value").first(), pl.col("count").sum())
        .filter(pl.col("count") >= MIN_SUBGROUP_SIZE)
        .sort("count", descending=True, maintain_order=True)
    )
    return Partition("values", frequent_values["value"].head(MAX_VALUE_COUNT).to_list(), [])


def select_pair_subgroups(record_subgroups: IntArray, left: IntArray, right: IntArray, empty_index: int) -> IntArray:
    """For pairs within one source: the smaller of the two records' subgroups, so that a minority has all its pairs."""
    sizes = np.bincount(record_subgroups, minlength=empty_index + 1)
    sizes[empty_index] = len(record_subgroups) + 1
    ranks = sizes.argsort(kind="stable").argsort()
    left_subgroups, right_subgroups = record_subgroups[left], record_subgroups[right]
    return np.where(ranks[left_subgroups] <= ranks[right_subgroups], left_subgroups, right_subgroups)


def compute_standardized_differences(
    subgroups: IntArray, is_linked: BoolArray, subgroup_count: int
) -> list[float] | None:
    """Return, per subgroup, its fraction of the linked minus that of the unlinked records, in pooled deviations.

    Return None unless there are records of both kinds.
    """
    if is_linked.all() or not is_linked.any():
        return None
    linked_fractions, unlinked_fractions = (
        (np.bincount(subgroups[is_selected], minlength=subgroup_count) / is_selected.sum()).tolist()
        for is_selected in (is_linked, ~is_linked)
    )
    return list(map(_standardize_difference, linked_fractions, unlinked_fractions, strict=True))


def _standardize_difference(first: float, second: float) -> float:
    deviation = sqrt((first * (1 - first) + second * (1 - second)) / 2)
    if not deviation:
        return 0.0 if first == second else copysign(inf, first - second)
    return (first - second) / deviation


def _build_ranges(counts: pl.DataFrame, kind: PartitionKind) -> Partition:
    """`counts` has value (a number, or null) and count."""
    counts = counts.drop_nulls()
    range_count = min(RANGE_COUNT, max(int(counts["count"].sum()) // MIN_SUBGROUP_SIZE, 1))
    numbers = counts["value"].to_numpy()
    quantiles = np.quantile(
        numbers, np.arange(1, range_count) / range_count, weights=counts["count"].to_numpy(), method="inverted_cdf"
    )
    bounds = np.unique(quantiles[quantiles < numbers.max()]).tolist()
    texts = [f"{bound:.15g}" for bound in bounds]
    if not texts:
        return Partition(kind, [f"All {kind}"], [])
    middle_titles = [f"Over {lower}, up to {upper}" for lower, upper in pairwise(texts)]
    return Partition(kind, [f"Up to {texts[0]}", *middle_titles, f"Over {texts[-1]}"], bounds)


def _parse_values(values: pl.Series, kind: PartitionKind) -> pl.Series:
    if kind == "numbers":
        return parse_numbers(values)
    return parse_dates(values).cast(pl.String).str.head(4).cast(pl.Float64)


def _normalize_values(values: pl.Series) -> pl.Series:
    return values.str.strip_chars().str.to_lowercase()
