from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Final

import numpy as np
import polars as pl
from numpy.typing import NDArray

from linkage.engine.arrays import IntArray, concatenate_ranges, factorize_series, hash_values, remap_codes

# SciPy is slow to import, and only long text needs it.
lazy from linkage.engine.text.tfidf import apply_tfidf_weights, count_terms

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

# No normalized value has two consecutive spaces, and code that splits text into words needs no special case for them.
VALUE_SEPARATOR = "  "
# The terms of `EncodedColumn.tfidf_matrix`: words and trigrams.
TERM_SETTINGS: Final = ("both", 3)


@dataclass(frozen=True)
class ValueSets:
    """The members of each value set of a multi-valued column. Index -1 is the set of the missing code alone."""

    member_codes: IntArray
    sizes: IntArray
    member_values: pl.Series

    @classmethod
    def from_values(cls, values: pl.Series) -> ValueSets:
        sets = values.str.split(VALUE_SEPARATOR)
        codes, member_values = factorize_series(sets.explode())
        sizes = np.append(sets.list.len().cast(pl.Int64).to_numpy(), 1)
        return cls(np.append(codes, np.int32(-1)), sizes, member_values)

    @cached_property
    def starts(self) -> IntArray:
        return np.cumsum(self.sizes) - self.sizes

    def expand_codes(self, set_codes: IntArray) -> tuple[IntArray, IntArray]:
        """Return the concatenated member codes of the sets, and each set's size."""
        sizes = self.sizes[set_codes]
        return self.member_codes[concatenate_ranges(self.starts[set_codes], sizes)], sizes


@dataclass(frozen=True)
class EncodedColumn:
    """One field of every record, as integer codes into its distinct values. A missing value has the code -1.

    A record with several values also has one code: that of its value set, sorted and joined by VALUE_SEPARATOR.
    """

    codes: IntArray
    values: pl.Series

    @classmethod
    def from_cells(cls, cells: pl.Series) -> EncodedColumn:
        return EncodedColumn(*factorize_series(cells))

    def replace_values(self, values: pl.Series) -> EncodedColumn:
        """Replace each distinct value. Values that become equal are merged, and empty ones become missing."""
        mapping, distinct_values = factorize_series(values.replace("", None))
        return EncodedColumn(remap_codes(self.codes, mapping), distinct_values)

    def group_by_record(self, record_indices: IntArray, record_count: int) -> EncodedColumn:
        """Return the column of value sets, where `record_indices` has the record of each of this column's codes."""
        sets = (
            pl.DataFrame({"record": record_indices, "value": self.decode_cells()})
            .drop_nulls()
            .unique()
            .sort("value")
            .group_by("record")
            .agg("value")
        )
        cells = self.values.clear(record_count).scatter(sets["record"], sets["value"].list.join(VALUE_SEPARATOR))
        return EncodedColumn.from_cells(cells)

    @cached_property
    def value_sets(self) -> ValueSets | None:
        """None if no record has several values."""
        has_sets = self.values.str.contains(VALUE_SEPARATOR, literal=True).any()
        return ValueSets.from_values(self.values) if has_sets else None

    @property
    def single_values(self) -> EncodedColumn:
        """The column with a code for each value of each record, in record order."""
        return self._expanded_column or self

    @cached_property
    def _expanded_column(self) -> EncodedColumn | None:
        # Caching `self` would make a reference cycle, which delays freeing the arrays.
        return None if self.value_sets is None else self.expand_value_sets(self.value_sets)

    def expand_value_sets(self, value_sets: ValueSets) -> EncodedColumn:
        return EncodedColumn(value_sets.expand_codes(self.codes)[0], value_sets.member_values)

    @property
    def representative_codes(self) -> IntArray:
        """For each record, the code in `single_values` of its most frequent value."""
        if self.value_sets is None:
            return self.codes
        codes, sizes = self.single_values.codes, self.value_sets.sizes[self.codes]
        frequencies = np.append(self.single_values.value_frequencies, [0])[codes]
        return codes[np.lexsort((-frequencies, np.repeat(np.arange(len(sizes)), sizes)))[np.cumsum(sizes) - sizes]]

    def hash_cells(self) -> IntArray:
        """Return `hash_values` of each record's value, or -1."""
        return remap_codes(self.codes, hash_values(self.values))

    def decode_cells(self) -> pl.Series:
        return self.values.gather(pl.Series(self.codes).replace(-1, None))

    @cached_property
    def value_frequencies(self) -> IntArray:
        """The number of records with each value."""
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    @cached_property
    def value_lengths(self) -> IntArray:
        return self.values.str.len_chars().to_numpy()

    @cached_property
    def computed(self) -> Callable[[Callable[[pl.Series], pl.Series]], NDArray[Any]]:
        """`column.computed(function)` is `function(column.values)` as an array, cached across batches of pairs."""
        return cache(lambda function, values=self.values: function(values).to_numpy())

    @cached_property
    def tfidf_matrix(self) -> csr_matrix:
        """One row per distinct value."""
        counts, terms = count_terms(self.values, *TERM_SETTINGS)
        return apply_tfidf_weights(counts, self.count_term_documents(counts, terms), self.distinct_count)

    def count_term_documents(self, term_counts: csr_matrix, terms: pl.Series) -> IntArray:
        """Return the number of distinct values with each term. A list of values may hold some that no record has."""
        is_used = np.repeat(self.value_frequencies > 0, np.diff(term_counts.indptr))
        return np.bincount(term_counts.indices[is_used], minlength=len(terms))

    @cached_property
    def word_frequencies(self) -> pl.DataFrame:
        return count_words(self.values, self.value_frequencies)

    @property
    def distinct_count(self) -> int:
        """The number of values that `word_frequencies` counts."""
        return int(np.count_nonzero(self.value_frequencies))

    @property
    def record_count(self) -> int:
        """The number of records that `word_frequencies` counts."""
        return len(self.codes)


def count_words(values: pl.Series, value_frequencies: IntArray) -> pl.DataFrame:
    """Return each `word`, with its occurrences among distinct values (`value_count`) and records (`record_count`)."""
    return (
        pl.DataFrame({"word": values.str.split(" "), "frequency": value_frequencies.astype(np.int64)})
        .filter(pl.col("frequency") > 0)
        .with_row_index("value")
        .explode("word")
        .filter(pl.col("word") != "")
        .group_by("word")
        .agg(value_count=pl.col("value").n_unique(), record_count=pl.col("frequency").sum())
    )
