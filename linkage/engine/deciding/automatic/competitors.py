"""A pair has two ends, one per record. The competitors of an end are the record's other pairs with the same source."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from linkage.engine.arrays import FloatArray, IntArray, mark_run_starts
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Pairs

# A pair below the minimum is neither rescored nor a competitor.
MIN_LOG_ODDS, MAX_LOG_ODDS = -8.0, 12.0


@dataclass(frozen=True)
class PairEnds:
    """Each array has the left ends of the pairs, and then their right ends."""

    records: IntArray
    scores: FloatArray
    sources: IntArray
    other_sources: IntArray
    group_ids: IntArray
    """Consecutive from 0, and equal for competitors."""
    ranks: IntArray
    """0 for the highest score of a group."""

    @classmethod
    def from_pairs(cls, pair_space: PairSpace, pairs: Pairs, log_odds: FloatArray) -> Self:
        records, scores = np.append(pairs.left, pairs.right), np.tile(log_odds.clip(MIN_LOG_ODDS, MAX_LOG_ODDS), 2)
        sources = pair_space.get_source_indices(records)
        other_sources = np.roll(sources, len(pairs))
        keys = records.astype(np.int64) * pair_space.source_count + other_sources
        order = np.argsort(keys * 32.0 - scores)
        is_start = mark_run_starts(keys[order])
        group_ids, ranks = np.empty((2, len(records)), np.int64)
        group_ids[order] = sorted_ids = np.cumsum(is_start) - 1
        ranks[order] = np.arange(len(records)) - np.flatnonzero(is_start)[sorted_ids]
        return cls(records, scores, sources, other_sources, group_ids, ranks)

    @cached_property
    def group_sizes(self) -> IntArray:
        return np.bincount(self.group_ids)

    def find_competitor_scores(self, indices: IntArray, rank: int) -> FloatArray:
        """Return the score at `rank` among the competitors of each end in `indices`, or MIN_LOG_ODDS."""
        top_scores = np.full((2, len(self.group_sizes)), MIN_LOG_ODDS)
        for offset, scores in enumerate(top_scores):
            has_rank = self.ranks == rank + offset
            scores[self.group_ids[has_rank]] = self.scores[has_rank]
        return top_scores[(self.ranks[indices] <= rank).astype(int), self.group_ids[indices]]
