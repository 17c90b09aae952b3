"""PairSpace and Blocks against enumeration, for one to four sources of which any are deduplicated."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from linkage.engine.data.blocks import Blocks
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Pairs
from tests.engine.stage_inputs import convert_to_set


@pytest.fixture(params=range(12))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def pair_space(rng):
    source_count = rng.integers(1, 5)
    is_comparable = ~np.diag(rng.random(source_count) < 0.4)
    is_comparable[0, -1] = True
    offsets = np.cumsum([0, *rng.integers(3, 7, source_count)])
    return PairSpace(offsets, is_comparable, rng.random(source_count) < 0.5)


def list_source_indices(pair_space):
    return np.repeat(np.arange(pair_space.source_count), pair_space.record_counts)


def enumerate_pairs(pair_space, codes=None):
    sources = list_source_indices(pair_space)
    return [
        (left, right)
        for left, right in combinations(range(len(sources)), 2)
        if pair_space.is_comparable[sources[left], sources[right]]
        and (codes is None or codes[left] == codes[right] >= 0)
    ]


def test_pair_count_equals_enumeration(pair_space):
    assert pair_space.pair_count == len(enumerate_pairs(pair_space))


def test_filter_retains_comparable_pairs(pair_space):
    all_pairs = Pairs(*np.triu_indices(pair_space.record_count))
    assert convert_to_set(pair_space.filter_pairs(all_pairs)) == set(enumerate_pairs(pair_space))


def test_blocks_generate_each_comparable_pair_once(pair_space, rng):
    codes = rng.integers(-1, 3, pair_space.record_count)
    blocks = Blocks.from_codes(pair_space, codes)
    pairs = blocks.generate_pairs()
    assert convert_to_set(pairs) == set(enumerate_pairs(pair_space, codes))
    assert len(pairs) == len(convert_to_set(pairs)) == blocks.pair_counts.sum()


def test_blocks_sample_pairs_uniformly(pair_space, rng):
    codes = np.arange(pair_space.record_count) % 2
    expected = enumerate_pairs(pair_space, codes)
    sample = Blocks.from_codes(pair_space, codes).sample_pairs(500 * len(expected), rng)
    counts = Counter(zip(sample.left.tolist(), sample.right.tolist(), strict=True))
    assert counts == pytest.approx(dict.fromkeys(expected, 500), rel=0.2)


def test_pairs_compete_for_a_duplicate_free_source(pair_space):
    pairs, sources = enumerate_pairs(pair_space), list_source_indices(pair_space)
    groupings = pair_space.group_competing_pairs(Pairs(*np.transpose(pairs)))
    for first, second in combinations(range(len(pairs)), 2):
        is_competing = any(
            pairs[first][shared] == pairs[second][shared]
            and sources[pairs[first][1 - shared]] == sources[pairs[second][1 - shared]]
            and pair_space.is_duplicate_free[sources[pairs[first][1 - shared]]]
            for shared in (0, 1)
        )
        assert any(group_ids[first] == group_ids[second] for group_ids in groupings) == is_competing
