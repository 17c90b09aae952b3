from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from linkage.engine.arrays import BoolArray, IntArray, sort_distinct

# A lookup table is faster than binary search, unless it is this many times the size of its entries.
MAX_LOOKUP_TABLE_RATIO = 50


@dataclass(frozen=True)
class Pairs:
    """Pairs of record indices with left < right, so the left record's source never follows the right one's."""

    left: IntArray = field(default_factory=lambda: np.empty(0, np.int32))
    right: IntArray = field(default_factory=lambda: np.empty(0, np.int32))

    @classmethod
    def from_unordered(cls, first: IntArray, second: IntArray) -> Self:
        return cls(*(select(first, second).astype(np.int32, copy=False) for select in (np.minimum, np.maximum)))

    @classmethod
    def from_packed(cls, packed: IntArray) -> Self:
        return cls((packed >> 32).astype(np.int32), (packed & 0xFFFFFFFF).astype(np.int32))

    @classmethod
    def from_frame(cls, frame: pl.DataFrame) -> Self:
        return cls(frame["left"].to_numpy(), frame["right"].to_numpy())

    @classmethod
    def concatenate(cls, parts: Sequence[Pairs]) -> Self:
        if len(parts) == 1:
            return cls(parts[0].left, parts[0].right)
        return cls(np.concatenate([part.left for part in parts]), np.concatenate([part.right for part in parts]))

    @classmethod
    def union(cls, parts: Iterable[Pairs]) -> Self:
        """Return the distinct pairs, sorted."""
        return cls.from_packed(sort_distinct(np.concatenate([np.empty(0, np.int64), *(part.packed for part in parts)])))

    @property
    def packed(self) -> IntArray:
        """One int64 per pair, with the same sort order as the pair."""
        return self.left.astype(np.int64) << 32 | self.right

    def compute_hashes(self) -> IntArray:
        """Return a 32-bit multiplicative hash per pair."""
        mixed = self.packed.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        return (mixed >> np.uint64(32)).astype(np.int64)

    def find_indices(self, requested_pairs: Pairs) -> IntArray:
        """Return the index of each requested pair in `self`, which must be sorted, or -1."""
        if not len(requested_pairs):
            return np.empty(0, np.int64)
        packed, requested = np.append(self.packed, np.iinfo(np.int64).max), requested_pairs.packed
        indices = np.searchsorted(packed, requested)
        return np.where(packed[indices] == requested, indices, -1)

    def filter_by_records(self, is_selected: BoolArray) -> Pairs:
        """Return the pairs with at least one selected record."""
        return self[is_selected[self.left] | is_selected[self.right]]

    def remap_records(self, index_mapping: IntArray) -> Pairs:
        """Replace each record index by `index_mapping[index]`. A pair with a record mapped to -1 gets left = -1."""
        return Pairs.from_unordered(index_mapping[self.left], index_mapping[self.right])

    def reindex_records(self) -> tuple[IntArray, Pairs]:
        """Return the sorted record indices that occur, and the pairs as indices into those."""
        record_indices = sort_distinct(np.append(self.left, self.right))
        index_count = int(record_indices.max(initial=-1)) + 1
        if index_count > MAX_LOOKUP_TABLE_RATIO * len(record_indices):
            return record_indices, Pairs.from_unordered(*np.searchsorted(record_indices, [self.left, self.right]))
        index_mapping = np.empty(index_count, np.int32)
        index_mapping[record_indices] = np.arange(len(record_indices), dtype=np.int32)
        return record_indices, Pairs(index_mapping[self.left], index_mapping[self.right])

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame({"left": self.left, "right": self.right})

    def __len__(self) -> int:
        return len(self.left)

    def __getitem__(self, indices: IntArray | BoolArray | slice) -> Pairs:
        return Pairs(self.left[indices], self.right[indices])


@dataclass(frozen=True)
class Labels:
    """Pairs that are known to be matches or non-matches."""

    pairs: Pairs = field(default_factory=Pairs)
    is_match: BoolArray = field(default_factory=lambda: np.empty(0, bool))

    @property
    def must_link(self) -> Pairs:
        return self.pairs[self.is_match]

    @property
    def cannot_link(self) -> Pairs:
        return self.pairs[~self.is_match]

    def __len__(self) -> int:
        return len(self.pairs)
