from dataclasses import dataclass
from functools import cached_property

import numpy as np

from linkage.engine.arrays import BoolArray, IntArray, concatenate_ranges, mark_run_starts
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Pairs


@dataclass(frozen=True)
class Blocks:
    """Groups of records that share a code. Block i is `members[starts[i]:][:sizes[i]]`, sorted by record index."""

    pair_space: PairSpace
    members: IntArray
    starts: IntArray
    sizes: IntArray

    @classmethod
    def from_codes(cls, pair_space: PairSpace, codes: IntArray, record_indices: IntArray | None = None) -> Blocks:
        """Build the blocks of two or more records, from the codes of `record_indices` or of all records."""
        # Sorting code and record index as one integer is faster than `argsort`.
        index_bits = pair_space.record_count.bit_length()
        packed = np.left_shift(codes, index_bits, dtype=np.int64)
        packed |= np.arange(pair_space.record_count, dtype=np.int32) if record_indices is None else record_indices
        packed.sort()
        packed = packed[np.searchsorted(packed, 0) :]
        members = packed.astype(np.int32) & (1 << index_bits) - 1
        packed >>= index_bits
        is_start = np.append(mark_run_starts(packed), True)
        starts, lasts = np.flatnonzero(is_start[:-1] > is_start[1:]), np.flatnonzero(is_start[:-1] < is_start[1:])
        return cls(pair_space.coalesced, members, starts, lasts - starts + 1)

    def list_entries(self) -> tuple[IntArray, IntArray]:
        """Return the block index and the record index of every member, from which `from_codes` builds the blocks."""
        block_indices = np.repeat(np.arange(len(self.sizes), dtype=np.int32), self.sizes)
        return block_indices, self.members[concatenate_ranges(self.starts, self.sizes)]

    def __getitem__(self, is_selected: BoolArray) -> Blocks:
        return Blocks(self.pair_space, self.members, self.starts[is_selected], self.sizes[is_selected])

    def filter_by_size(self, max_size: int | None) -> Blocks:
        return self if max_size is None else self[self.sizes <= max_size]

    @cached_property
    def source_bounds(self) -> IntArray:
        """Source s has the members `source_bounds[s, i]` up to `source_bounds[s + 1, i]` in block i."""
        ends, bounds = self.starts + self.sizes, [self.starts]
        for record_range in self.pair_space.record_ranges[1:]:
            preceding_counts = np.append(0, np.cumsum(self.members < record_range.start))
            bounds.append(self.starts + preceding_counts[ends] - preceding_counts[self.starts])
        return np.array([*bounds, ends])

    @property
    def sizes_by_source(self) -> IntArray:
        return np.diff(self.source_bounds, axis=0)

    @property
    def pair_counts(self) -> IntArray:
        return self.pair_space.count_pairs(self.sizes_by_source)

    def generate_pairs(self, slice_index: int = 0, slice_count: int = 1) -> Pairs:
        """Return every comparable pair within each block, or one of `slice_count` slices that split each block."""
        left_slice, source_pairs = slice(slice_index, None, slice_count), self.pair_space.source_pairs
        return Pairs.concatenate([self._pair_sources(*source_pair, left_slice) for source_pair in source_pairs])

    def generate_spanning_pairs(self, partner_count: int) -> Pairs:
        """Pair each member with the first `partner_count` of its block in each source: a linear number of pairs."""
        members, parts = self.list_entries()[1], []
        for starts, sizes in zip(self.source_bounds[:-1], self.sizes_by_source, strict=True):
            partner_counts = np.repeat(np.minimum(sizes, partner_count), self.sizes)
            partners = self.members[concatenate_ranges(np.repeat(starts, self.sizes), partner_counts)]
            parts.append(Pairs.from_unordered(np.repeat(members, partner_counts), partners))
        return self.pair_space.filter_pairs(Pairs.union(parts))

    def _pair_sources(self, left_source: int, right_source: int, left_slice: slice) -> Pairs:
        bounds, is_same_source = self.source_bounds, left_source == right_source
        left_counts = (bounds[left_source + 1] - bounds[left_source] - is_same_source).clip(0)
        left = concatenate_ranges(bounds[left_source], left_counts)[left_slice]
        first_right = left + 1 if is_same_source else np.repeat(bounds[right_source], left_counts)[left_slice]
        right_counts = np.subtract(np.repeat(bounds[right_source + 1], left_counts)[left_slice], first_right)
        return Pairs(
            np.repeat(self.members[left], right_counts), self.members[concatenate_ranges(first_right, right_counts)]
        )

    def sample_pairs(self, sample_size: int, rng: np.random.Generator) -> Pairs:
        """Draw uniformly, with replacement, from the pairs that `generate_pairs` would return."""
        sizes = self.sizes_by_source
        cumulative_counts = np.cumsum(self.pair_space.count_pairs_by_source_pair(sizes))
        draws = np.sort(rng.integers(cumulative_counts[-1], size=sample_size))
        source_pair_indices, blocks = np.divmod(np.searchsorted(cumulative_counts, draws, "right"), len(self.starts))
        left_sources, right_sources = np.array(self.pair_space.source_pairs)[source_pair_indices].T
        is_same_source, right_sizes = left_sources == right_sources, sizes[right_sources, blocks]
        left = rng.integers(sizes[left_sources, blocks])
        right = rng.integers(right_sizes - is_same_source)
        right = np.where(is_same_source, (left + 1 + right) % right_sizes, right)
        return Pairs.from_unordered(
            self.members[self.source_bounds[left_sources, blocks] + left],
            self.members[self.source_bounds[right_sources, blocks] + right],
        )
