"""A weighted sample of the non-candidates, from which models estimate u probabilities.

A uniform sample almost never holds a pair that agrees on a rare value, so pairs are also drawn among those that agree
on each field. A pair's weight is the inverse of its inclusion probability over all of these strata.
"""

from dataclasses import dataclass

import numpy as np

from linkage.engine.arrays import BoolArray, FloatArray, IntArray
from linkage.engine.data.blocks import Blocks
from linkage.engine.data.pairs import Pairs
from linkage.engine.data.record_sample import SampledRecords
from linkage.engine.data.records import EncodedRecords

UNIFORM_SAMPLE_SIZE, SAMPLE_SIZE_PER_FIELD = 20_000, 2_000


@dataclass(frozen=True)
class WeightedPairs:
    pairs: Pairs
    weights: FloatArray

    def __getitem__(self, is_selected: BoolArray) -> WeightedPairs:
        return WeightedPairs(self.pairs[is_selected], self.weights[is_selected])


def sample_weighted_pairs(sample: SampledRecords, seed: int) -> WeightedPairs:
    """Return pairs that represent the whole pair space. The caller removes the candidates."""
    weighted = _sample_pairs(sample.records, seed)
    return WeightedPairs(weighted.pairs.remap_records(sample.record_indices), weighted.weights * sample.pair_weight)


def _sample_pairs(records: EncodedRecords, seed: int) -> WeightedPairs:
    pair_space, rng = records.pair_space, np.random.default_rng(seed)
    strata: list[tuple[IntArray, int]] = [(np.zeros(pair_space.record_count, np.int32), UNIFORM_SAMPLE_SIZE)]
    strata += [
        (column.representative_codes, SAMPLE_SIZE_PER_FIELD) for column in records.without_surplus.columns.values()
    ]
    samples, inclusion_rates = [], []
    for codes, sample_size in strata:
        blocks = Blocks.from_codes(pair_space, codes)
        pair_count = int(blocks.pair_counts.sum())
        is_exhaustive = pair_count <= sample_size
        samples.append(blocks.generate_pairs() if is_exhaustive else blocks.sample_pairs(sample_size, rng))
        inclusion_rates.append(1.0 if is_exhaustive else -np.expm1(-sample_size / pair_count))
    pairs = Pairs.union(samples)
    has_surplus = records.is_surplus[pairs.left] | records.is_surplus[pairs.right]
    pairs = pairs[~has_surplus]
    exclusion_probability = np.ones(len(pairs))
    for (codes, _), rate in zip(strata, inclusion_rates, strict=True):
        exclusion_probability[(codes[pairs.left] == codes[pairs.right]) & (codes[pairs.left] >= 0)] *= 1 - rate
    return WeightedPairs(pairs, 1 / (1 - exclusion_probability))
