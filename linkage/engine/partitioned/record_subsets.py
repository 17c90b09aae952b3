"""Some of the records with the frequencies of all, so that comparing them gives what comparing all would."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import polars as pl

from linkage.engine.arrays import IntArray
from linkage.engine.data.columns import EncodedColumn, ValueSets
from linkage.engine.data.records import EncodedRecords
from linkage.engine.partitioned.frequencies import RECORD_WORD_TABLE, FrequencyTables

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


@dataclass(frozen=True)
class PartialColumn(EncodedColumn):
    tables: FrequencyTables
    field_index: int
    total_record_count: int

    @cached_property
    def value_frequencies(self) -> IntArray:
        return self.tables.look_up_counts(f"values-{self.field_index}", self.values)

    def expand_value_sets(self, value_sets: ValueSets) -> EncodedColumn:
        return replace(self, codes=value_sets.expand_codes(self.codes)[0], values=value_sets.member_values)

    @cached_property
    def word_frequencies(self) -> pl.DataFrame:
        words = _list_distinct_words([self])
        return pl.DataFrame(
            {"word": words, "value_count": self.tables.look_up_counts(f"words-{self.field_index}", words)}
        )

    def count_term_documents(self, term_counts: csr_matrix, terms: pl.Series) -> IntArray:
        return self.tables.look_up_counts(f"terms-{self.field_index}", terms)

    @property
    def distinct_count(self) -> int:
        return self.tables.distinct_counts[self.field_index]

    @property
    def record_count(self) -> int:
        return self.total_record_count


@dataclass(frozen=True, kw_only=True)
class PartialRecords(EncodedRecords):
    tables: FrequencyTables

    @classmethod
    def from_records(cls, records: EncodedRecords, tables: FrequencyTables, total_record_count: int) -> PartialRecords:
        columns = {
            name: PartialColumn(column.codes, column.values, tables, index, total_record_count)
            for index, (name, column) in enumerate(records.columns.items())
        }
        return cls(records.pair_space, columns, records.swappable_fields, tables=tables)

    @property
    def without_surplus(self) -> EncodedRecords:
        """The tables have already left the surplus duplicates out."""
        return self

    def count_record_words(self, field_names: Sequence[str]) -> pl.DataFrame:
        words = _list_distinct_words([self[name] for name in field_names])
        return pl.DataFrame({"word": words, "count": self.tables.look_up_counts(RECORD_WORD_TABLE, words)})


def _list_distinct_words(columns: Sequence[EncodedColumn]) -> pl.Series:
    return pl.concat(column.values for column in columns).str.split(" ").explode().drop_nulls().unique()
