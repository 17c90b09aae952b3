from dataclasses import replace

import numpy as np
import pytest

from linkage.engine.arrays import sigmoid
from linkage.engine.data.pairs import Pairs
from linkage.engine.deciding.automatic.neighbourhoods import sum_over_neighbours
from linkage.engine.deciding.automatic.sampling import draw_record_sample
from linkage.engine.deciding.automatic.transitivity import estimate_offset
from tests.engine.linking import compute_cluster_f1, generate_sources, link_without_review
from tests.engine.stage_inputs import prepare_generated_people


def estimate_shifted_offset(shift):
    """Score entities of five records 5 above their look-alikes, with noise, and shift all scores."""
    comparisons = prepare_generated_people(1).comparisons
    sample, rng = draw_record_sample(comparisons, 0), np.random.default_rng(0)
    left, right = np.triu_indices(comparisons.pair_space.record_count, 1)
    pairs = Pairs.from_unordered(left, right)[left // 15 == right // 15]
    log_odds = np.where(pairs.left // 5 == pairs.right // 5, 2.5, -2.5) + rng.normal(shift, 1, len(pairs))
    vectors = sample.vectors[np.zeros(len(pairs), int)]
    sample = replace(sample, vectors=replace(vectors, pairs=pairs), candidate_count=len(pairs))
    return estimate_offset(comparisons, sample, log_odds, None)


@pytest.mark.parametrize("shift", [-2.5, 0, 0.5])
def test_offset_leaves_the_threshold_between_matches_and_look_alikes(shift):
    assert abs(estimate_shifted_offset(shift) + shift) < 1.2


def test_households_of_a_table_without_duplicates_do_not_raise_its_scores():
    assert link_without_review(generate_sources(duplicates=0)[0]).fitted_model.offset < 0.2


def test_large_table_of_households_keeps_relatives_apart():
    sources, ground_truth = generate_sources(records=15_000, households=0.6)
    assert compute_cluster_f1(link_without_review(sources), ground_truth) > 0.95


def test_record_that_resembles_many_entities_counts_little_as_a_common_neighbour():
    """Record 0 matches the records 1 to 20, of which 1 and 2 were compared. Records 21 to 23 are one entity."""
    pairs = Pairs.from_unordered(np.array([0] * 20 + [1, 21, 21, 22]), np.array([*range(1, 21), 2, 22, 23, 23]))
    log_odds = np.array([3.0] * 20 + [-2, 3, 3, -2])
    common = sum_over_neighbours(24, pairs, log_odds, pairs[np.array([20, 23])])[1]
    assert common[0] < 0.05 and common[1] > 0.4 * sigmoid(3) ** 2
