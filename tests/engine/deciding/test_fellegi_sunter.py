from math import log

import numpy as np
import pytest

from linkage.engine.deciding.fellegi_sunter.model import FellegiSunter, FellegiSunterFit
from tests.engine.stage_inputs import build_training_data

TRUE_P, TRUE_M, TRUE_U = 0.05, [0.95, 0.85, 0.9, 0.75], [0.02, 0.1, 0.3, 0.05]


def sample_pairs(count=40_000):
    rng = np.random.default_rng(1)
    is_match = rng.random(count) < TRUE_P
    is_disagreement = rng.random((count, len(TRUE_M))) >= np.where(is_match[:, None], TRUE_M, TRUE_U)
    return np.where(rng.random(is_disagreement.shape) < 0.1, np.nan, is_disagreement), is_match


def create_known_fit(record_counts=None):
    m, u = [[0.9, 0.1], [0.8, 0.2], [0.7, 0.3]], [[0.01, 0.99], [0.1, 0.9], [0.5, 0.5]]
    return FellegiSunterFit(
        p=0.2, m=m, u=u, record_counts=record_counts, skip_dependent=True, converged=True, iteration_count=1
    )


@pytest.mark.parametrize("estimate", ["em", "labels"])
def test_known_parameters_are_recovered(estimate):
    distances, is_match = sample_pairs()
    fitted = FellegiSunter(estimate=estimate).fit(
        build_training_data(distances, is_match if estimate == "labels" else ())
    )
    assert fitted.converged and not fitted.warnings
    assert fitted.p == pytest.approx(TRUE_P, abs=0.004)
    assert [m[0] for m in fitted.m] == pytest.approx(TRUE_M, abs=0.03)
    assert [u[0] for u in fitted.u] == pytest.approx(TRUE_U, abs=0.01)


def test_agreement_disagreement_and_a_missing_value_weigh_as_defined():
    contributions = create_known_fit().explain(build_training_data([[0, 1, np.nan]]).comparisons.candidates)
    assert [contribution.weight for contribution in contributions] == pytest.approx(
        [log(0.2 / 0.8), log(0.9 / 0.01), log(0.2 / 0.9), 0]
    )


def test_agreeing_on_a_rare_value_weighs_more_than_on_a_common_one():
    pairs = build_training_data([[0, 1, 1]] * 2, value_frequencies=np.array([3, 201])).comparisons.candidates
    assert create_known_fit(record_counts=[1000] * 3).compute_field_weights(pairs)[0] == pytest.approx(
        [log(0.9 / 0.002), log(0.9 / 0.2)]
    )
    assert create_known_fit().compute_field_weights(pairs)[0] == pytest.approx([log(0.9 / 0.01)] * 2)


def test_a_field_counts_only_where_the_field_it_depends_on_does_not_agree():
    pairs = build_training_data([[0, 0, 1], [1, 0, 1]]).comparisons.candidates
    pairs.fields[1] = pairs.fields[1].model_copy(update={"depends_on": ["field 0"]})
    assert create_known_fit().compute_field_weights(pairs)[1] == pytest.approx([0, log(0.8 / 0.1)])


@pytest.mark.parametrize(
    ("distances", "max_iterations", "warning"),
    [
        (sample_pairs(2000)[0], 2, "did not converge in 2 rounds"),
        (sample_pairs(2000)[0][:, :2], 5000, "fewer than three fields"),
        (np.ones((500, 3)), 200, "no group of matches"),
        ([[0, 0, 1, 1, 1]] * 50 + [[1] * 5] * 500, 200, "mostly differ in field 2, field 3, field 4"),
    ],
)
def test_degenerate_fit_warns(distances, max_iterations, warning):
    assert warning in " ".join(FellegiSunter(most_rounds=max_iterations).fit(build_training_data(distances)).warnings)


def test_em_logs_each_iteration(caplog):
    with caplog.at_level("DEBUG", "linkage.engine.deciding"):
        fitted = FellegiSunter().fit(build_training_data(sample_pairs(2000)[0]))
    assert sum("largest parameter change" in message for message in caplog.messages) == fitted.iteration_count > 1
