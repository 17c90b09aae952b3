import numpy as np
import polars as pl
import pytest

from annotations.services.planning import bulk_decisions
from annotations.services.planning.stopping import StoppingEstimate, estimate_remaining_errors
from annotations.services.results import recent_entities
from annotations.services.results.entities import refresh_entity_snapshot
from annotations.services.review.context import load_review_context
from linkage.engine.evaluation.confusion import Estimate
from tests.annotations.helpers import add_rulings, vote_on_next_pair
from tests.annotations.planning.helpers import draw_sample, label_sample
from tests.support.factories import add_ground_truth, add_member, make_project


def estimate_errors(project, seconds_per_vote=360):
    return estimate_remaining_errors(load_review_context(project), project.current_run, seconds_per_vote)


def test_whole_queue_removes_the_errors_of_all_possible_matches(project):
    estimate = estimate_errors(project)
    step = estimate.forecast_review(100)
    assert (step.hours, step.pair_count) == (4, 40)
    assert step.removed_errors == pytest.approx(estimate.possible_errors.value)


def test_hour_counts_only_the_votes_that_pairs_still_need(project, admin):
    add_member(project)
    assert estimate_errors(project).forecast_review(1).pair_count == 5
    for _ in range(4):
        vote_on_next_pair(project, admin, "match")
    assert estimate_errors(project).forecast_review(1).pair_count == 4 + 3


def test_estimate_follows_the_answers_so_far(project):
    def estimate_after_labelling(match):
        add_rulings(project, *((f"a{n}", f"b{n}", match) for n in range(0, 40, 2)))
        return estimate_errors(project).possible_errors.value

    assert estimate_after_labelling(True) > 2 * estimate_after_labelling(False)


def test_bulk_decisions_add_errors_and_do_not_calibrate(project, admin):
    group = draw_sample(project)
    label_sample(group, True)
    bulk_decisions.decide_pattern_group(group, admin, True)
    estimate = estimate_errors(project)
    assert (estimate.possible_count, estimate.calibration_label_count, estimate.bulk_count) == (10, 20, 10)
    assert estimate.bulk_errors == pytest.approx(10 * 0.5 / 21)


def test_page_prefers_measured_errors_to_the_model_estimate(project, admin, client):
    client.force_login(admin)
    url = f"/projects/{project.pk}/when-to-stop/"
    assert "by the model's own estimate" in client.get(url).text
    add_ground_truth(project, pl.DataFrame({"id_a": ["a0", "a1", "a2"], "id_b": ["b0", "b5", "b6"]}))
    assert client.get(url).context["measured_errors"] == 2


@pytest.mark.parametrize("page", ["when-to-stop", "patterns"])
def test_page_without_a_run_names_the_next_step(db, client, page):
    project = make_project(data=False)
    client.force_login(project.memberships.get().user)
    assert "No result for the current data" in client.get(f"/projects/{project.pk}/{page}/").text


@pytest.mark.parametrize(("matched_count", "expected"), [(0, 4), (100, 3), (300, 2), (1000, 0)])
def test_review_is_worthwhile_while_the_rest_would_raise_f1(matched_count, expected):
    removed_errors = np.cumulative_sum([0.9, 0.8, 0.5, 0.2], include_initial=True)
    estimate = StoppingEstimate(matched_count, 4, Estimate(2.4, 1, 4), 0, 0, 0, 0, 0, np.arange(5.0), removed_errors)
    assert estimate.worthwhile_step.pair_count == expected


def test_large_project_gets_the_same_estimate_from_its_snapshot(project, admin, monkeypatch):
    group = draw_sample(project)
    label_sample(group, True)
    bulk_decisions.decide_pattern_group(group, admin, True)
    expected = estimate_errors(project)
    refresh_entity_snapshot(project)
    monkeypatch.setattr(recent_entities, "MAX_INLINE_RECORDS", 0)
    estimate = estimate_errors(project)
    assert (estimate.possible_errors, estimate.calibration_label_count) == (expected.possible_errors, 20)
