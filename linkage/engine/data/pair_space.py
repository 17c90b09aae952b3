from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from linkage.engine.arrays import BoolArray, IntArray, find_first_occurrences
from linkage.engine.data.pairs import Pairs
from linkage.engine.errors import InputError

Cardinality = Literal["many-to-many", "one-to-many", "one-to-one"]
# How many of the sources, from the first, each cardinality declares free of duplicates.
DUPLICATE_FREE_SOURCE_COUNTS: dict[Cardinality, int] = {"many-to-many": 0, "one-to-many": 1, "one-to-one": 2}


@dataclass(frozen=True, eq=False)
class PairSpace:
    """The set of all comparable record pairs. Deduplication and linkage differ only in these arrays."""

    source_offsets: IntArray
    """The first record index of each source, followed by the record count."""
    is_comparable: BoolArray
    """Symmetric, source_count × source_count. True off the diagonal; the diagonal means deduplication."""
    is_duplicate_free: BoolArray
    """Per source: an entity has at most one record of it."""

    @classmethod
    def from_record_counts(
        cls,
        record_counts: Sequence[int],
        cardinality: Cardinality = "many-to-many",
        duplicate_free_indices: Sequence[int] = (),
        deduplicate: bool | None = None,
    ) -> Self:
        """Compare records across all sources and, if `deduplicate`, within each that may have duplicates.

        By default `deduplicate` is true except for two sources. `one-to-one` declares every source duplicate-free.
        """
        source_count = len(record_counts)
        is_duplicate_free = np.arange(source_count) < DUPLICATE_FREE_SOURCE_COUNTS[cardinality]
        is_duplicate_free |= cardinality == "one-to-one"
        if source_count == 1 and is_duplicate_free.any():
            raise InputError(f"{cardinality.capitalize()} linkage needs two tables.")
        is_duplicate_free[list(duplicate_free_indices)] = True
        is_deduplicated = ~is_duplicate_free & (source_count != 2 if deduplicate is None else deduplicate)
        if source_count == 1 and not is_deduplicated.any():
            raise InputError("A single table can only be deduplicated. Remove duplicate_free_sources and deduplicate.")
        is_comparable = ~np.eye(source_count, dtype=bool) | np.diag(is_deduplicated)
        return cls(np.cumsum([0, *record_counts]), is_comparable, is_duplicate_free)

    @cached_property
    def record_ranges(self) -> list[range]:
        """The record indices of each source."""
        return list(map(range, self.source_offsets[:-1], self.source_offsets[1:], strict=True))

    @property
    def record_counts(self) -> IntArray:
        return np.diff(self.source_offsets)

    @property
    def record_count(self) -> int:
        return int(self.source_offsets[-1])

    @property
    def source_count(self) -> int:
        return len(self.is_duplicate_free)

    @cached_property
    def source_pairs(self) -> list[tuple[int, int]]:
        """Each (left source index, right source index) whose records are compared."""
        return [(left, right) for left, right in np.argwhere(np.triu(self.is_comparable)).tolist()]

    @property
    def pair_count(self) -> int:
        return int(self.count_pairs(self.record_counts[:, None])[0])

    @property
    def is_bipartite(self) -> bool:
        """Whether every pair has one record of each of two sources."""
        return self.source_pairs == [(0, 1)]

    @property
    def has_duplicate_free_source(self) -> bool:
        return bool(self.is_duplicate_free.any())

    @cached_property
    def coalesced(self) -> Self:
        """The same pairs, with each run of deduplicated sources as one source, so that loops over sources are short."""
        is_deduplicated = self.is_comparable.diagonal()
        starts = np.flatnonzero(np.append(True, ~(is_deduplicated[1:] & is_deduplicated[:-1])))
        offsets = np.append(self.source_offsets[starts], self.record_count)
        return type(self)(offsets, self.is_comparable[np.ix_(starts, starts)], self.is_duplicate_free[starts])

    def get_source_indices(self, record_indices: IntArray) -> IntArray:
        source_indices = np.zeros(len(record_indices), np.int16)
        for record_range in self.record_ranges[1:]:
            source_indices += record_indices >= record_range.start
        return source_indices

    def split_by_source[Array: np.ndarray](self, values: Array) -> list[Array]:
        """Split an array with one element per record into one array per source."""
        return [values[record_range.start : record_range.stop] for record_range in self.record_ranges]

    def select_records(self, record_indices: IntArray) -> Self:
        """Return the space of the sorted `record_indices`, reindexed from 0."""
        return replace(self, source_offsets=np.searchsorted(record_indices, self.source_offsets))

    def filter_pairs(self, pairs: Pairs) -> Pairs:
        """Return the pairs of two distinct records from comparable sources."""
        is_comparable = self.is_comparable[self.get_source_indices(pairs.left), self.get_source_indices(pairs.right)]
        return pairs[is_comparable & (pairs.left != pairs.right)]

    def count_records_by_source(self, cluster_ids: IntArray) -> IntArray:
        """Return a source_count × record_count array: each source's number of records with each cluster id."""
        return np.array([np.bincount(part, minlength=self.record_count) for part in self.split_by_source(cluster_ids)])

    def count_pairs_by_source_pair(self, counts_by_source: IntArray) -> list[IntArray]:
        """Return, for each of `source_pairs`, the pair count of each group: a column of `counts_by_source`."""
        return [
            counts_by_source[left] * (counts_by_source[left] - 1) // 2
            if left == right
            else counts_by_source[left] * counts_by_source[right]
            for left, right in self.source_pairs
        ]

    def count_pairs(self, counts_by_source: IntArray) -> IntArray:
        """Return the number of comparable pairs within each block or cluster: a column of `counts_by_source`."""
        first, *rest = self.count_pairs_by_source_pair(counts_by_source)
        return sum(rest, first)

    def count_cluster_pairs(self, cluster_ids: IntArray, edges: Pairs | None = None) -> IntArray:
        """Return the number of comparable pairs within each cluster id, or between the two clusters of each edge."""

        def count_all_pairs(ids: IntArray) -> IntArray:
            sizes = np.bincount(ids, minlength=self.record_count)
            return sizes * (sizes - 1) // 2 if edges is None else sizes[edges.left] * sizes[edges.right]

        parts = zip(self.split_by_source(cluster_ids), self.is_comparable.diagonal(), strict=True)
        return count_all_pairs(cluster_ids) - sum(count_all_pairs(ids) for ids, is_compared in parts if not is_compared)

    def group_competing_pairs(self, pairs: Pairs) -> list[IntArray]:
        """Return group ids per pair, such that each group holds at most one match.

        Pairs compete if they share a record and their other records are in one duplicate-free source. There is one
        array for sharing the left record and one for the right, each omitted if the sources never constrain it.
        """
        left_sources, right_sources = np.transpose(self.source_pairs)
        group_ids = []
        for shared, other, other_sources in (
            (pairs.left, pairs.right, right_sources),
            (pairs.right, pairs.left, left_sources),
        ):
            if self.is_duplicate_free[other_sources].any():
                source_indices = self.get_source_indices(other)
                constrained = shared.astype(np.int64) * self.source_count + source_indices
                unconstrained = self.record_count * self.source_count + np.arange(len(pairs))
                ids = np.where(self.is_duplicate_free[source_indices], constrained, unconstrained)
                # Callers allocate an element per id, and the ids of many sources are sparse.
                group_ids.append(find_first_occurrences(ids.astype(np.uint64)) if self.source_count > 2 else ids)
        return group_ids
