"""The bounded sample of a large table, on which its settings are inferred and its non-candidates are drawn."""

from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np

from linkage.engine.arrays import IntArray
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.records import EncodedRecords

MIN_SAMPLE_SIZE, MIN_SOURCE_SAMPLE_SIZE = 100_000, 10_000
# A sample of this many times the square root of the record count holds about equally many matches at any size.
SAMPLE_SIZE_PER_ROOT = 100


@dataclass(frozen=True)
class SampledRecords:
    records: EncodedRecords
    """In canonical order."""
    record_indices: IntArray
    """Each sampled record's index in `pair_space`."""
    pair_space: PairSpace
    """That of all records."""

    @property
    def is_complete(self) -> bool:
        return len(self.record_indices) == self.pair_space.record_count

    @property
    def pair_weight(self) -> float:
        """The number of pairs that each pair of the sample represents."""
        return 1 if self.is_complete else self.pair_space.pair_count / max(self.records.pair_space.pair_count, 1)


def select_sample_indices(pair_space: PairSpace, canonical_order: IntArray) -> IntArray:
    """Return a uniform sample of each source, in canonical order. Its first records would over-represent copies."""
    record_count = max(pair_space.record_count, 1)
    fraction = max(MIN_SAMPLE_SIZE, SAMPLE_SIZE_PER_ROOT * sqrt(record_count)) / record_count
    rng, parts = np.random.default_rng(0), []
    for order in pair_space.split_by_source(canonical_order):
        size = max(ceil(fraction * len(order)), MIN_SOURCE_SAMPLE_SIZE)
        parts.append(order if size >= len(order) else order[np.sort(rng.choice(len(order), size, replace=False))])
    return np.concatenate(parts)


def sample_records(records: EncodedRecords) -> SampledRecords:
    record_indices = select_sample_indices(records.pair_space, records.canonical_order)
    is_complete = len(record_indices) == records.pair_space.record_count
    sample = records.canonical if is_complete else records.select_records(record_indices)
    return SampledRecords(sample, record_indices, records.pair_space)
