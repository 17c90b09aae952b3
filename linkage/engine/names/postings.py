"""An inverted index in three flat arrays."""

from typing import NamedTuple, Self

import numpy as np

from linkage.engine.arrays import IntArray, concatenate_ranges, mark_run_starts, sort_distinct


class Postings(NamedTuple):
    """The posting list of `keys[i]` is `numbers[starts[i]:starts[i + 1]]`.

    The field names are stored in index files.
    """

    keys: IntArray
    starts: IntArray
    numbers: IntArray

    @classmethod
    def from_entries(cls, keys: IntArray, numbers: IntArray) -> Self:
        """`keys` must fit in 32 bits, and `numbers` in 31."""
        packed = sort_distinct(keys.astype(np.int64) << 31 | numbers)
        starts = np.flatnonzero(mark_run_starts(packed >> 31))
        return cls(packed[starts] >> 31, np.append(starts, len(packed)), (packed & (2**31 - 1)).astype(np.int32))

    def find(self, keys: IntArray) -> tuple[IntArray, IntArray]:
        """Return the concatenated posting lists of `keys`, and the length of each."""
        first, end = (self.starts[np.searchsorted(self.keys, keys, side)] for side in ("left", "right"))
        return self.numbers[concatenate_ranges(first, end - first)], end - first
