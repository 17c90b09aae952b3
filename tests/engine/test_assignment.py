from itertools import pairwise, product

import numpy as np
import pytest

from linkage.engine.assignment import assign_greedily, compute_assignment_marginals, condition_on_labels
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Pairs
from tests.engine.linking import build_labels

CHAIN = Pairs.from_unordered(np.array([0, 1, 1, 2]), np.array([3, 3, 4, 4]))


@pytest.mark.parametrize("seed", range(5))
def test_marginals_are_exact_without_cycles(seed):
    log_odds = np.random.default_rng(seed).normal(2, 8, 4)
    assignments = np.array([bits for bits in product([0, 1], repeat=4) if (1, 1) not in pairwise(bits)])
    weights = np.exp(assignments @ log_odds)
    marginals = compute_assignment_marginals(CHAIN, log_odds, PairSpace.from_record_counts([3, 2], "one-to-one"))
    assert marginals == pytest.approx(weights @ assignments / weights.sum())


def test_one_to_many_limits_only_records_of_second_source():
    pair_space = PairSpace.from_record_counts([3, 2], "one-to-many")
    is_assigned = assign_greedily(CHAIN, np.array([0.6, 0.9, 0.8, 0.7]), np.ones(4, bool), pair_space)
    assert is_assigned.tolist() == [False, True, True, False]


@pytest.mark.parametrize(("is_match", "expected"), [(True, [1, 0]), (False, [0, 1])])
def test_label_conditions_competing_pair(is_match, expected):
    pairs, pair_space = Pairs(np.array([0, 0]), np.array([1, 2])), PairSpace.from_record_counts([1, 2], "one-to-one")
    assert condition_on_labels(pairs, np.full(2, 0.5), build_labels((0, 1, is_match)), pair_space).tolist() == expected
