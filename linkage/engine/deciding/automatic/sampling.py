"""The sample on which the automatic model is adapted to a table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from linkage.engine.arrays import BoolArray, FloatArray
from linkage.engine.comparing.comparison_data import ComparisonData
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Pairs

MAX_SAMPLED_CANDIDATES = 60_000
MAX_COUNTED_ENTITY_SIZE = 10
# Pairs whose mean distance is below this are near duplicates.
MAX_DUPLICATE_DISTANCE, MAX_DUPLICATES_PER_RECORD = 0.3, 0.5


@dataclass(frozen=True)
class RecordSample:
    """All searched candidates of some records, followed by the sampled non-candidates."""

    pair_space: PairSpace
    is_sampled_record: BoolArray
    vectors: ComparisonVectors
    weights: FloatArray
    """The number of pairs of the pair space that each pair represents."""
    candidate_count: int
    seed: int

    @cached_property
    def candidates(self) -> ComparisonVectors:
        return self.vectors[: self.candidate_count]

    @property
    def candidate_weight(self) -> float:
        """The number of candidates that each sampled one represents."""
        return float(self.weights[0]) if self.candidate_count else 1.0

    @cached_property
    def reindexed_pairs(self) -> Pairs:
        return self.candidates.pairs.reindex_records()[1]

    @cached_property
    def background_weights(self) -> FloatArray:
        """The weights with those of near duplicates capped in sum, so that a large entity does not pass for chance."""
        distances = self.vectors.distances
        present_counts = (~np.isnan(distances)).sum(axis=0)
        is_duplicate = np.nansum(distances, axis=0) < MAX_DUPLICATE_DISTANCE * present_counts
        is_duplicate &= present_counts >= min(len(distances), 3)
        max_weight = MAX_DUPLICATES_PER_RECORD * self.pair_space.record_count
        return self.weights * np.where(is_duplicate, max_weight / max(self.weights @ is_duplicate, max_weight), 1)

    @cached_property
    def min_shared_frequencies(self) -> FloatArray:
        """Estimates each candidate's entity size: the frequency of the rarest of three or more equal values, or 1."""
        is_equal = self.candidates.distances == 0
        frequencies = np.where(is_equal, self.candidates.value_frequencies, np.inf).min(axis=0)
        return np.where(is_equal.sum(axis=0) >= 3, frequencies, 1)

    def weight_by_record(self, probability: FloatArray, values: FloatArray | None = None) -> FloatArray:
        """Weight `values` (by default `probability`) per candidate, such that a large entity cannot dominate a sum.

        Each is divided by the expected number of matches of its records, and by more in a large entity.
        """
        pairs = self.reindexed_pairs
        degrees = np.bincount(np.append(pairs.left, pairs.right), np.tile(probability, 2))
        divisors = np.maximum(np.maximum(degrees[pairs.left], degrees[pairs.right]), 1)
        divisors = divisors * np.maximum(np.maximum(divisors, self.min_shared_frequencies) / MAX_COUNTED_ENTITY_SIZE, 1)
        return (probability if values is None else values) * self.weights[: self.candidate_count] / divisors


def draw_record_sample(comparisons: ComparisonData, seed: int) -> RecordSample:
    """Sample records until they have about MAX_SAMPLED_CANDIDATES candidates."""
    pair_space, pairs = comparisons.pair_space, comparisons.candidates.pairs
    pair_fraction = min(1.0, MAX_SAMPLED_CANDIDATES / max(comparisons.searched_count, 1))
    is_sampled = comparisons.select_records(1 - np.sqrt(1 - pair_fraction), seed)
    indices = np.flatnonzero((is_sampled[pairs.left] | is_sampled[pairs.right]) & comparisons.is_from_searching)
    return RecordSample(
        pair_space,
        is_sampled,
        ComparisonVectors.concatenate([comparisons.candidates[indices], comparisons.non_candidate_sample]),
        np.append(np.full(len(indices), 1 / pair_fraction), comparisons.sample_weights),
        len(indices),
        seed,
    )
