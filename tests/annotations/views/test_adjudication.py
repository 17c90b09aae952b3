from uuid import uuid4

import pytest
from django.urls import reverse

from annotations.models import Purpose, RulingBatch, Status
from annotations.services.review import adjudication
from annotations.services.review.context import load_review_context
from linkage.models import Role
from tests.annotations.helpers import add_rulings, add_to_queue, make_queue, reload_row, vote_on_next_pair
from tests.support.factories import add_member, get_admin, make_project

pytestmark = pytest.mark.django_db


@pytest.fixture
def disputed_pair():
    project, (ann, bob), (pair,) = make_queue()
    vote_on_next_pair(project, ann, "match", note="same town")
    vote_on_next_pair(project, bob, "non_match")
    return project, add_member(project, Role.ADJUDICATOR), pair


@pytest.fixture
def page_after_ruling(fetch_page, disputed_pair):
    project, adjudicator, pair = disputed_pair
    state = adjudication.get_ruling_state(load_review_context(project), pair)
    ruling = {"token": uuid4(), "state": state, "answer": "non_match", "note": "twins", "known": "on"}
    return fetch_page(adjudicator, project, "rule", pair.pk, post=ruling)


def test_votes_are_hidden_while_adjudicator_may_vote(fetch_page):
    project, (ann, _), (pair,) = make_queue()
    vote_on_next_pair(project, ann, "match", note="same town")
    assert "same town" not in fetch_page(add_member(project, Role.ADJUDICATOR), project, "rule", pair.pk)


def test_adjudicator_sees_votes_of_disputed_pair(fetch_page, disputed_pair):
    project, adjudicator, pair = disputed_pair
    assert "Votes differ" in fetch_page(adjudicator, project, "adjudicate")
    assert "same town" in fetch_page(adjudicator, project, "rule", pair.pk)


def test_ruling_settles_disputed_pair(fetch_page, disputed_pair, page_after_ruling):
    project, adjudicator, pair = disputed_pair
    assert "Nothing needs a ruling" in page_after_ruling
    assert reload_row(pair).match is False
    assert "twins" in fetch_page(adjudicator, project, "rulings")


def test_ruling_can_create_control_pair(fetch_page, disputed_pair, page_after_ruling):
    project, adjudicator, _ = disputed_pair
    assert "name0" in fetch_page(adjudicator, project, "known_answers")


def test_undo_reverts_all_effects_of_ruling(fetch_page, disputed_pair, page_after_ruling):
    project, adjudicator, pair = disputed_pair
    fetch_page(adjudicator, project, "undo_ruling", RulingBatch.objects.get().pk, post={})
    assert reload_row(pair).status == Status.DISPUTED
    assert "No known answers yet" in fetch_page(adjudicator, project, "known_answers")


def test_conflicting_ruling_is_rejected_with_its_note_retained(fetch_page):
    project, _, (pair,) = make_queue()
    ruling = {
        "token": uuid4(),
        "state": adjudication.get_ruling_state(load_review_context(project), pair),
        "answer": "match",
    }
    add_rulings(project, (pair.key_a, pair.key_b, False))
    page = fetch_page(add_member(project, Role.ADJUDICATOR), project, "rule", pair.pk, post=ruling | {"note": "twins"})
    assert 'class="notice warning" role="alert"' in page and "twins" in page
    assert reload_row(pair).match is False


def test_score_is_hidden_for_audit_pair(fetch_page):
    project = make_project(cut={"method": "probability", "lower": 0.0001, "upper": 1})
    admin = get_admin(project)
    pair = vote_on_next_pair(project, admin, "unsure").pair
    (audit_pair,) = add_to_queue(project, (pair.key_a, pair.key_b), purpose=Purpose.AUDIT)
    assert "the model gives" in fetch_page(admin, project, "rule", pair.pk)
    assert "the model gives" not in fetch_page(admin, project, "rule", audit_pair.pk)


def test_label_conflicts_are_listed_for_adjudicator(fetch_page, client):
    project, _, _ = make_queue(pairs=0)
    add_rulings(project, ("r0", "r1", True), ("r1", "r2", True), ("r0", "r2", False))
    assert "Labels that contradict each other (1)" in fetch_page(get_admin(project), project, "adjudicate")
    assert "1 to rule on" in client.get(reverse("home")).text


@pytest.mark.parametrize(("queue", "status"), [("", Status.RETIRED), ("on", Status.WAITING)])
def test_opened_pair_is_queued_only_on_request(fetch_page, queue, status):
    project, _, _ = make_queue(pairs=0)
    fetch_page(
        get_admin(project),
        project,
        "take_up_pair",
        post={"source_a": "a", "key_a": "r5", "source_b": "a", "key_b": "r2", "queue": queue},
    )
    assert list(project.queued_pairs.values_list("key_a", "key_b", "status")) == [("r2", "r5", status)]
    page = fetch_page(get_admin(project), project, "rule", project.queued_pairs.get().pk)
    assert ("Not in the review queue" in page) == (not queue)
