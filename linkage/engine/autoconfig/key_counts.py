"""Counts the pairs of blocking keys. A large table's counts are estimated, except where a block size limit matters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil, sqrt

from linkage.engine.data.blocks import Blocks
from linkage.engine.data.record_sample import SampledRecords
from linkage.engine.data.records import EncodedRecords
from linkage.engine.parallel import parallel_map
from linkage.engine.searching.keys import KeyPart, compute_key_entries

BLOCK_SIZE_LIMITS = (200, 50, 20, 8)
# An estimate is raised by this many standard deviations, so that the selected rules stay within the pair budget.
ESTIMATE_MARGIN = 4

type PairCounts = dict[int | None, int]
"""The pair count with no block size limit (None), and under each of BLOCK_SIZE_LIMITS if those were counted."""
type CountKeys = Callable[[Sequence[list[KeyPart]]], list[PairCounts]]


def count_block_pairs(blocks: Blocks) -> PairCounts:
    counts = blocks.pair_counts
    return {None: int(counts.sum())} | {limit: int(counts @ (blocks.sizes <= limit)) for limit in BLOCK_SIZE_LIMITS}


def count_key_pairs(records: EncodedRecords, keys: Sequence[list[KeyPart]]) -> list[PairCounts]:
    def count_pairs(key: list[KeyPart]) -> PairCounts:
        return count_block_pairs(Blocks.from_codes(records.pair_space, *compute_key_entries(records, key)))

    return list(parallel_map(count_pairs, keys))


@dataclass(frozen=True)
class KeyPairCounter:
    sample: SampledRecords
    count_exactly: CountKeys
    """Counts among all records."""

    @property
    def duplicate_pair_count(self) -> int:
        return int(self.sample.records.duplicate_blocks.pair_counts.sum() * self.sample.pair_weight)

    def count_pairs(self, keys: Sequence[list[KeyPart]], min_count: float, max_count: float) -> list[PairCounts]:
        """The counts under limits are complete for each key with a pair count from `min_count` to `max_count`."""
        counts = count_key_pairs(self.sample.records, keys)
        if self.sample.is_complete:
            return counts
        sampled_counts, weight = [count[None] for count in counts], self.sample.pair_weight
        counts = [{None: ceil(weight * (count + ESTIMATE_MARGIN * sqrt(count + 1)))} for count in sampled_counts]
        max_count += self.duplicate_pair_count
        indices = [index for index, count in enumerate(counts) if min_count < count[None] <= max_count]
        exact_counts = self.count_exactly([keys[index] for index in indices]) if indices else []
        for index, exact_count in zip(indices, exact_counts, strict=True):
            counts[index] = exact_count
        return counts
