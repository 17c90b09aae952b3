"""Samples of column values that share their distinct values, so that a function runs once for many columns.

A polars call has a fixed cost of about 0.2 ms, and type inference makes about 50 calls for each sample.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from linkage.engine.arrays import BoolArray, IntArray, factorize_series

type ElementwiseFunction = Callable[[pl.Series], pl.Series]


@dataclass(frozen=True, eq=False)
class ValueDictionary:
    """Distinct values, with the cached result of each pattern and function that was applied to all of them."""

    values: pl.Series
    results: dict[str | ElementwiseFunction, NDArray[Any]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class ValueSample:
    """Non-null values, as codes into a dictionary."""

    codes: IntArray
    dictionary: ValueDictionary

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def values(self) -> pl.Series:
        return self.dictionary.values[self.codes]

    def filter(self, is_selected: BoolArray) -> ValueSample:
        return ValueSample(self.codes[is_selected], self.dictionary)

    def count_values(self) -> tuple[ValueSample, IntArray]:
        """Return the distinct values and the frequency of each."""
        codes, counts = np.unique_counts(self.codes)
        return ValueSample(codes, self.dictionary), counts

    def apply(self, function: ElementwiseFunction) -> NDArray[Any]:
        """Return `function(self.values)`. The result is cached by `function`, which must not be a new lambda."""
        return self._get_results(function, function)

    def mark_matches(self, pattern: str) -> BoolArray:
        return self._get_results(pattern, lambda values: values.str.contains(pattern))

    def compute_match_fraction(self, pattern: str) -> float:
        return compute_mean(self.mark_matches(pattern))

    def _get_results(self, key: str | ElementwiseFunction, function: ElementwiseFunction) -> NDArray[Any]:
        if key not in self.dictionary.results:
            self.dictionary.results[key] = function(self.dictionary.values).to_numpy()
        return self.dictionary.results[key].take(self.codes)


def encode_samples(columns: Sequence[pl.Series]) -> list[ValueSample]:
    """Encode `columns`, which have no nulls, with one dictionary."""
    codes, values = factorize_series(pl.concat(columns, rechunk=True))
    dictionary = ValueDictionary(values)
    return [ValueSample(part, dictionary) for part in np.split(codes, np.cumsum(list(map(len, columns)))[:-1])]


def transform_samples(samples: Sequence[ValueSample], function: ElementwiseFunction) -> list[ValueSample]:
    """Apply `function` to `samples`, which share one dictionary."""
    mapping, values = factorize_series(function(samples[0].dictionary.values))
    dictionary = ValueDictionary(values)
    return [ValueSample(mapping.take(sample.codes), dictionary) for sample in samples]


def compute_mean(values: pl.Series | NDArray[Any]) -> float:
    """Return the mean of the non-null values, or 0 if there is none."""
    mean = values.mean() if len(values) else None
    return float(mean or 0)  # type: ignore[arg-type]
