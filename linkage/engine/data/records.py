from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from linkage.engine.arrays import BoolArray, IntArray, factorize_series
from linkage.engine.data.blocks import Blocks
from linkage.engine.data.columns import EncodedColumn
from linkage.engine.data.duplicates import EMPTY_RECORD_HASH, find_duplicate_blocks, mark_surplus_records
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Pairs
from linkage.engine.errors import InputError


@dataclass(frozen=True)
class EncodedRecords:
    """The normalized, integer-coded fields of every record: the input of searching and comparing."""

    pair_space: PairSpace
    columns: Mapping[str, EncodedColumn]
    swappable_fields: frozenset[frozenset[str]] = frozenset()
    """Pairs of field names whose values may be swapped. The columns of such a pair share one list of values."""
    record_ranks: IntArray | None = None
    """See `SourceCollection.record_ranks`. None: the records are in canonical order."""

    def __getitem__(self, field_name: str) -> EncodedColumn:
        if field_name not in self.columns:
            raise InputError(f"There is no field named “{field_name}”. The fields are {', '.join(self.columns)}.")
        return self.columns[field_name]

    @cached_property
    def canonical_order(self) -> IntArray:
        order = np.arange(self.pair_space.record_count, dtype=np.int32)
        if self.record_ranks is not None:
            order[self.record_ranks] = order.copy()
        return order

    @cached_property
    def canonical(self) -> EncodedRecords:
        """The records in canonical order, with their values numbered in that order.

        Whatever samples records or breaks ties works on these, so that the row order of a file has no effect.
        """
        return self if self.record_ranks is None else self.select_records(self.canonical_order)

    def select_records(self, record_indices: IntArray) -> EncodedRecords:
        """Return those records, with their values numbered in that order. The sources must stay in order."""
        columns: dict[str, EncodedColumn] = {}
        swapped_names = {name for names in self.swappable_fields for name in names}
        for names in [*map(sorted, self.swappable_fields), *([name] for name in self.columns.keys() - swapped_names)]:
            codes = np.concatenate([self[name].codes[record_indices] for name in names])
            codes, used_codes = factorize_series(pl.Series(codes).replace(-1, None))
            values = self[names[0]].values.gather(used_codes)
            parts = zip(names, np.split(codes, len(names)), strict=True)
            columns |= {name: EncodedColumn(part, values) for name, part in parts}
        pair_space = self.pair_space.select_records(np.sort(record_indices))
        return EncodedRecords(pair_space, {name: columns[name] for name in self.columns}, self.swappable_fields)

    def expand_values(self, field_names: Iterable[str]) -> tuple[EncodedRecords, IntArray | None]:
        """Return a row for each combination of a record's single values in those fields, and each row's record index.

        If none of the fields is multi-valued, return the records themselves and None.
        """
        columns = {name: self[name] for name in field_names}
        if all(column.value_sets is None for column in columns.values()):
            return self, None
        record_indices, codes = np.arange(self.pair_space.record_count, dtype=np.int32), dict[str, IntArray]()
        for name, column in columns.items():
            column_codes = column.codes[record_indices]
            if column.value_sets is not None:
                column_codes, sizes = column.value_sets.expand_codes(column_codes)
                record_indices = np.repeat(record_indices, sizes)
                codes = {previous_name: np.repeat(array, sizes) for previous_name, array in codes.items()}
            codes[name] = column_codes
        return EncodedRecords(
            self.pair_space.select_records(record_indices),
            {name: EncodedColumn(codes[name], column.single_values.values) for name, column in columns.items()},
            self.swappable_fields,
        ), record_indices

    def restore_record_order(self, canonical_pairs: Pairs) -> Pairs:
        """Convert pairs of `self.canonical` to pairs of `self`."""
        return canonical_pairs.remap_records(self.canonical_order)

    def hash_records(self, value_keys: Sequence[NDArray[np.integer]]) -> NDArray[np.uint64]:
        """Hash each record by `value_keys`, which has an array per column that is equal for equal values."""
        hashes = pl.DataFrame({str(index): keys for index, keys in enumerate(value_keys)}).hash_rows().to_numpy()
        is_empty = np.logical_and.reduce([column.codes < 0 for column in self.columns.values()])
        return np.where(is_empty, np.uint64(EMPTY_RECORD_HASH), hashes)

    @cached_property
    def duplicate_blocks(self) -> Blocks:
        record_hashes = self.hash_records([column.codes for column in self.columns.values()])
        return find_duplicate_blocks(self.pair_space, record_hashes)

    @cached_property
    def is_surplus(self) -> BoolArray:
        return mark_surplus_records(self.duplicate_blocks)

    def get_value_frequencies(self, field_name: str) -> IntArray:
        """Return the frequency of each single value without surplus duplicates, then 0 for the missing code."""
        return np.append(self.without_surplus[field_name].single_values.value_frequencies, [0])

    def count_record_words(self, field_names: Sequence[str]) -> pl.DataFrame:
        """Return each `word` of those fields, with its `count` of occurrences among the records."""
        frequencies = pl.concat(self[name].word_frequencies for name in field_names)
        return frequencies.group_by("word").agg(count=pl.col("record_count").sum())

    @cached_property
    def without_surplus(self) -> EncodedRecords:
        """The records with surplus duplicates set to missing, so that one repeated record cannot skew frequencies."""
        if not self.is_surplus.any():
            return self
        columns = {
            name: replace(column, codes=np.where(self.is_surplus, -1, column.codes))
            for name, column in self.columns.items()
        }
        return replace(self, columns=columns)
