import pytest
from django.urls import reverse

from annotations.services.review.context import load_review_context
from linkage.models import Role
from tests.annotations.helpers import make_queue, reload_row, vote_on_next_pair
from tests.support.factories import add_member, get_admin, make_project

pytestmark = pytest.mark.django_db

ADJUDICATOR_ROUTES = ["adjudicate", "rulings", "team", "guidelines", "calibration", "known_answers"]
SETTINGS = {"consensus": "majority", "lease_minutes": 5, "known_answer_every": 9, "teaching_pairs": 0}
ADMIN_ROUTES = ["review_settings", "review_columns"]


def test_pages_of_empty_project_require_their_role(client):
    project = make_project(data=False)
    routes = ["review", "review_history", "calibration_outcome", *ADJUDICATOR_ROUTES, *ADMIN_ROUTES]
    for role, forbidden_routes in (
        (Role.ANNOTATOR, ADJUDICATOR_ROUTES + ADMIN_ROUTES),
        (Role.ADJUDICATOR, ADMIN_ROUTES),
        (Role.ADMIN, []),
    ):
        client.force_login(add_member(project, role))
        statuses = {route: client.get(reverse(route, args=[project.pk])).status_code for route in routes}
        assert statuses == {route: 403 if route in forbidden_routes else 200 for route in routes}


def test_team_page_includes_removed_member(fetch_page):
    project, (ann, bob), _ = make_queue(pairs=2)
    for user, answer in (ann, "match"), (bob, "match"), (ann, "non_match"), (bob, "non_match"):
        vote_on_next_pair(project, user, answer)
    project.memberships.filter(user=bob).delete()
    page = fetch_page(get_admin(project), project, "team")
    assert "no longer a member" in page and "Everyone agreed on 2 of the 2 pairs" in page and "1.00" in page


def test_concurrent_guideline_edit_is_rejected_with_its_text_retained(fetch_page):
    project, _, _ = make_queue()
    fetch_page(get_admin(project), project, "guidelines", post={"text": "Twins differ.", "based_on": 0})
    page = fetch_page(get_admin(project), project, "guidelines", post={"text": "Maiden names match.", "based_on": 0})
    assert "while you were writing" in page and "Maiden names match." in page


def test_annotator_sees_latest_guideline_version(fetch_page):
    project, (ann, _), _ = make_queue()
    for version, text in enumerate(["Twins differ.", "Maiden names match."]):
        fetch_page(get_admin(project), project, "guidelines", post={"text": text, "based_on": version})
    page = fetch_page(ann, project, "review")
    assert "Maiden names match." in page and "New: version 2" in page


def test_zero_votes_per_pair_is_rejected(fetch_page):
    project, _, _ = make_queue()
    page = fetch_page(get_admin(project), project, "review_settings", post=SETTINGS | {"votes_per_pair": 0})
    assert "greater than or equal to 1" in page


def test_settings_apply_to_started_pairs(fetch_page):
    project, (ann, _), (pair,) = make_queue()
    vote_on_next_pair(project, ann, "match")
    fetch_page(get_admin(project), project, "review_settings", post=SETTINGS | {"votes_per_pair": 1})
    assert reload_row(pair).match is True


def test_hiding_column_applies_to_history(fetch_page):
    project, (ann, _), _ = make_queue()
    vote_on_next_pair(project, ann, "match")
    data = {"column_0": "shown", "column_1": "shown", "column_2": "hidden"}
    data["data_version"] = load_review_context(project).data_version
    fetch_page(get_admin(project), project, "review_columns", post=data)
    assert "secret" not in fetch_page(ann, project, "review_history")


def test_calibration_page_tracks_round_until_closed(client, fetch_page):
    project, (ann, bob), _ = make_queue(pairs=3)
    fetch_page(get_admin(project), project, "calibration", post={"size": 2})
    vote_on_next_pair(project, ann, "match")
    page_context = client.get(reverse("calibration", args=[project.pk])).context
    assert (page_context["pair_count"], dict(page_context["participants"])) == (2, {ann: 1, bob: 0})
    fetch_page(get_admin(project), project, "close_calibration", post={})
    assert load_review_context(project).rules.open_round_id is None


def test_line_break_counts_as_one_character_of_guidelines(fetch_page):
    project, _, _ = make_queue()
    lines = ["xx", *["x"] * 9999]
    fetch_page(get_admin(project), project, "guidelines", post={"text": "\r\n".join(lines), "based_on": 0})
    assert project.guidelines.get().text == "\n".join(lines)
