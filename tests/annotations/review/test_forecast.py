import polars as pl
import pytest
from django.urls import reverse

from annotations.services.review.context import load_review_context
from annotations.services.review.run_queue import forecast_queue
from annotations.services.statistics.progress import get_review_progress
from tests.annotations.helpers import add_to_queue, configure_review, vote_on_next_pair
from tests.support.factories import add_member, generate_people, get_admin, make_project, run_project, set_cardinality

pytestmark = pytest.mark.django_db

WIDE_REVIEW_BAND = {"method": "probability", "lower": 0.0001, "upper": 1}


def assert_forecast_equals_queue(client, project, lower, upper):
    client.force_login(get_admin(project))
    url = reverse("run_thresholds", args=[project.pk, project.current_run.pk])
    data = {"lower": lower, "upper": upper, "seconds": 3600}
    page_context = client.get(url, data).context
    client.post(url, data)
    project.refresh_from_db()
    forecast, progress = page_context["forecast"], get_review_progress(load_review_context(project))
    assert forecast.queue.pair_count == progress.open_count > 0
    assert page_context["hours"] == progress.remaining_vote_count
    assert forecast.possible_count == project.current_run.summary["possible"]


@pytest.mark.parametrize("is_review_enabled", [True, False])
def test_forecast_includes_teaching_pairs(client, is_review_enabled):
    assert_forecast_equals_queue(client, make_project(review=is_review_enabled), 50, 50)


def test_forecast_includes_tied_candidates(client):
    people = generate_people(records=60).a.unique(["first_name", "last_name"], maintain_order=True)
    triplicates = pl.concat(people.with_columns(pl.col("id") + suffix) for suffix in "xyz")
    project = make_project("link", data=[people, triplicates], run=False)
    set_cardinality(project, "one-to-one")
    project.refresh_from_db()
    run_project(project)
    configure_review(project, teaching_pairs=0)
    assert_forecast_equals_queue(client, project, 50, 50)


def test_forecast_includes_started_and_requested_pairs(client):
    project = make_project(cut=WIDE_REVIEW_BAND)
    ann = add_member(project)
    configure_review(project, teaching_pairs=0, retrain=False)
    for user, answer in (ann, "unsure"), (get_admin(project), "unsure"), (ann, "match"):
        vote_on_next_pair(project, user, answer)
    add_to_queue(project, project.queued_pairs.values_list("key_a", "key_b").latest("pk"))
    assert_forecast_equals_queue(client, project, 1, 90)


def test_forecast_counts_the_pairs_that_a_group_adds():
    project = make_project()
    chain_and_pair = pl.DataFrame({"left": [0, 1, 2, 8], "right": [1, 2, 3, 9], "probability": 0.5})
    assert forecast_queue(project.current_run, chain_and_pair).grouped_count == 3
    configure_review(project, combine_pairs=False)
    assert forecast_queue(project.current_run, chain_and_pair).grouped_count == 0
