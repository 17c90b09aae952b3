"""Searchers that pair all records within a block."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import polars as pl
import pydantic

from linkage.engine.arrays import BoolArray, IntArray
from linkage.engine.data.blocks import Blocks
from linkage.engine.data.pairs import Pairs
from linkage.engine.data.records import EncodedRecords
from linkage.engine.searching.keys import Key, KeyPart, compute_key_codes, compute_key_entries, format_key, rank_keys
from linkage.engine.searching.searcher import BlockSummary, DeferredPairs, Searcher


class Blocking(Searcher):
    """Pairs the records that have equal blocking keys. Subclasses differ in how they group them."""

    depends_on_row_order = False

    key: Key
    largest_block: int | None = pydantic.Field(
        None,
        ge=2,
        title="Largest block",
        description="A key that more records share is too common to mean much, and is passed over. Empty: no limit.",
    )

    @property
    def title(self) -> str:
        return f"same {format_key(self.key)}"

    def encode_keys(self, records: EncodedRecords, key: Sequence[KeyPart]) -> IntArray:
        return compute_key_codes(records, key)

    def count(self, records: EncodedRecords) -> int:
        """An upper bound if records have several values, since two records may then share several blocks."""
        return self.defer_pairs(records).pair_count

    def pairs(self, records: EncodedRecords) -> Pairs:
        return self.defer_pairs(records).generate_pairs()

    def defer_pairs(self, records: EncodedRecords, is_changed: BoolArray | None = None) -> DeferredPairs:
        codes, record_indices = compute_key_entries(records, self.key, self.encode_keys)
        is_multi_valued = record_indices is not None
        if is_changed is not None:
            is_changed_entry = is_changed if record_indices is None else is_changed[record_indices]
            changed_codes = pl.Series(codes[is_changed_entry & (codes >= 0)])
            entries = pl.Series(codes).is_in(changed_codes.implode()).arg_true().to_numpy()
            codes, record_indices = codes[entries], entries if record_indices is None else record_indices[entries]
        blocks = Blocks.from_codes(records.pair_space, codes, record_indices).filter_by_size(self.largest_block)
        return DeferredPairs(
            int(blocks.pair_counts.sum()),
            lambda: Pairs.union([blocks.generate_pairs()]) if is_multi_valued else blocks.generate_pairs(),
        )

    def find_largest_blocks(self, records: EncodedRecords, max_count: int = 5) -> list[BlockSummary]:
        records, _ = records.expand_values(part.field for part in self.key)
        blocks = Blocks.from_codes(records.pair_space, self.encode_keys(records, self.key))
        blocks, columns = blocks.filter_by_size(self.largest_block), [part.encode_column(records) for part in self.key]
        pair_counts, first_members = blocks.pair_counts, blocks.members[blocks.starts]
        return [
            BlockSummary(
                " + ".join(column.values[int(column.codes[first_members[index]])] for column in columns),
                int(blocks.sizes[index]),
                int(pair_counts[index]),
            )
            for index in np.argsort(-pair_counts, kind="stable")[:max_count]
            if pair_counts[index]
        ]


class Hashing(Blocking):
    """Blocking by hashing: pairs the records whose keys are equal, found through a hash table of the values."""

    method: Literal["hashing"] = "hashing"


class Sorting(Blocking):
    """Blocking by sorting: sorts the records on a key, and pairs those whose keys are equal."""

    method: Literal["sorting"] = "sorting"

    def encode_keys(self, records: EncodedRecords, key: Sequence[KeyPart]) -> IntArray:
        return rank_keys(records, key, ignore_swaps=True)


class AllPairs(Searcher):
    """Every pair: nothing is missed, but only small tables can afford it."""

    method: Literal["all_pairs"] = "all_pairs"
    depends_on_row_order = False

    @property
    def title(self) -> str:
        return "every pair"

    def count(self, records: EncodedRecords) -> int:
        return records.pair_space.pair_count

    def pairs(self, records: EncodedRecords) -> Pairs:
        pair_space = records.pair_space
        return Blocks.from_codes(pair_space, np.zeros(pair_space.record_count, np.int32)).generate_pairs()
