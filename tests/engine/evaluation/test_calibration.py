import numpy as np
import pytest

from linkage.engine.arrays import logit, sigmoid
from linkage.engine.evaluation.calibration import fit_calibration


def simulate_pairs(rng, pair_count, intercept, slope):
    probability = rng.uniform(0.05, 0.95, pair_count)
    return probability, rng.random(pair_count) < sigmoid(intercept + slope * logit(probability))


def test_labels_correct_a_miscalibrated_model():
    calibration = fit_calibration(*simulate_pairs(np.random.default_rng(0), 5000, intercept=-1, slope=0.5))
    assert calibration.correct(np.array([0.5, 0.9])) == pytest.approx([0.269, 0.525], abs=0.03)


def test_without_labels_an_even_chance_stays_even():
    calibration = fit_calibration(np.empty(0), np.empty(0, bool))
    assert calibration.correct(np.array([0.5])) == pytest.approx([0.5], abs=0.02)


def test_interval_covers_the_match_count_of_unlabelled_pairs():
    rng, covered_count = np.random.default_rng(0), 0
    for _ in range(30):
        probability, is_match = simulate_pairs(rng, 1060, intercept=rng.normal(), slope=rng.uniform(0.5, 1.5))
        estimate = fit_calibration(probability[:60], is_match[:60]).estimate_match_count(probability[60:])
        covered_count += estimate.low <= is_match[60:].sum() <= estimate.high
        assert estimate.high - estimate.low < 600
    assert covered_count >= 28
