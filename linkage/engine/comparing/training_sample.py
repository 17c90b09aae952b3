"""The candidates that a model is fitted on: all of them, or a sample of bounded size from a large table."""

from dataclasses import dataclass
from math import sqrt
from typing import Self

import numpy as np

from linkage.engine.arrays import BoolArray, FloatArray, IntArray
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Labels, Pairs

# The most that a model may sample, with the run's seed: by one record of each pair, and by both.
MAX_SAMPLED_PAIR_COUNT, MAX_SUBGRAPH_PAIR_COUNT = 300_000, 70_000


def draw_record_priorities(pair_space: PairSpace, record_ranks: IntArray | None, seed: int) -> FloatArray:
    """Return a uniform number per record, whatever the row order. The samples below two fractions are nested."""
    priorities = np.random.default_rng(seed).random(pair_space.record_count)
    return priorities if record_ranks is None else priorities[record_ranks]


@dataclass(frozen=True)
class TrainingSample:
    """The candidates with a record in `record_indices`, and those with both in `subgraph_record_indices`."""

    record_indices: IntArray
    subgraph_record_indices: IntArray

    @classmethod
    def draw(
        cls, pair_space: PairSpace, record_ranks: IntArray | None, searched_count: int, labels: Labels, seed: int
    ) -> Self:
        priorities, searched_count = draw_record_priorities(pair_space, record_ranks, seed), max(searched_count, 1)
        is_complete = searched_count <= 2 * MAX_SAMPLED_PAIR_COUNT
        is_sampled = priorities < (1 if is_complete else MAX_SAMPLED_PAIR_COUNT / searched_count)
        is_sampled[labels.pairs.left] = is_sampled[labels.pairs.right] = True
        is_in_subgraph = priorities < sqrt(MAX_SUBGRAPH_PAIR_COUNT / searched_count)
        return cls(np.flatnonzero(is_sampled), np.flatnonzero(is_in_subgraph & ~is_sampled))

    def mark_pairs(self, pairs: Pairs) -> BoolArray:
        # A sampled record counts twice, so that it selects a pair alone.
        weights = np.zeros(int(pairs.right.max(initial=0)) + 1, np.int8)
        for weight, indices in ((1, self.subgraph_record_indices), (2, self.record_indices)):
            weights[indices[indices < len(weights)]] = weight
        return weights[pairs.left] + weights[pairs.right] >= 2
