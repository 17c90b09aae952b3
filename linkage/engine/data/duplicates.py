"""Large groups of records that are equal in every field. They would skew frequencies and overflow blocks."""

import numpy as np
from numpy.typing import NDArray

from linkage.engine.arrays import BoolArray, IntArray, concatenate_ranges, find_first_occurrences
from linkage.engine.data.blocks import Blocks
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Pairs

# Exact duplicates beyond this count are left out of value frequencies.
MAX_COUNTED_COPIES = 8
PARTNERS_PER_DUPLICATE = 4
EMPTY_RECORD_HASH = 0


def find_duplicate_blocks(pair_space: PairSpace, record_hashes: NDArray[np.uint64]) -> Blocks:
    """Return the groups of more than MAX_COUNTED_COPIES records with one hash, other than EMPTY_RECORD_HASH."""
    hashes = np.sort(record_hashes)
    frequent_hashes = hashes[MAX_COUNTED_COPIES:][hashes[MAX_COUNTED_COPIES:] == hashes[:-MAX_COUNTED_COPIES]]
    is_member = np.isin(record_hashes, np.unique(frequent_hashes[frequent_hashes != EMPTY_RECORD_HASH]))
    record_indices = np.flatnonzero(is_member)
    return Blocks.from_codes(pair_space, find_first_occurrences(record_hashes[record_indices]), record_indices)


def mark_surplus_records(blocks: Blocks) -> BoolArray:
    """Mark the members of duplicate `blocks` except the first and last few, which span the sources."""
    is_surplus = np.zeros(blocks.pair_space.record_count, bool)
    member_indices = concatenate_ranges(blocks.starts + MAX_COUNTED_COPIES // 2, blocks.sizes - MAX_COUNTED_COPIES)
    is_surplus[blocks.members[member_indices]] = True
    return is_surplus


def pair_exact_duplicates(blocks: Blocks, record_ranks: IntArray | None) -> Pairs:
    """Pair each member of duplicate `blocks` with its block's few records of lowest rank in each source.

    Such a group makes blocks that exceed `largest_block`, so the rules may generate none of its pairs.
    """
    block_indices, members = blocks.list_entries()
    ranks = members if record_ranks is None else record_ranks[members]
    pairs = Blocks.from_codes(blocks.pair_space, block_indices, ranks).generate_spanning_pairs(PARTNERS_PER_DUPLICATE)
    order = np.argsort(ranks)
    return Pairs.from_unordered(*members[order][np.searchsorted(ranks[order], [pairs.left, pairs.right])])
