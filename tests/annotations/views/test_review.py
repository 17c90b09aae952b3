import re
from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from annotations.models import Lease, Purpose, Status, Vote
from annotations.services.review import calibration
from annotations.services.review.context import load_review_context
from linkage.models import Activity
from tests.annotations.helpers import (
    add_rulings,
    add_to_queue,
    configure_review,
    lease_pair,
    make_columns,
    make_queue,
    vote_on_next_pair,
)
from tests.support.factories import add_dataset, add_member, generate_people, get_admin, make_project

pytestmark = pytest.mark.django_db

HTMX = {"HX-Request": "true"}


def test_vote_responds_with_next_pair(fetch_page):
    project, (ann, _), _ = make_queue(pairs=2)
    page = fetch_page(ann, project, "review")
    assert "#r0" in page and "0 done · 2 left" in page
    page = fetch_page(ann, project, "vote", post={"token": lease_pair(project, ann).token, "answer": "non_match"})
    assert "#r2" in page and "Saved: Not a match" in page and "1 done · 1 left" in page


def test_annotator_never_sees_other_votes(fetch_page):
    project, (ann, bob), _ = make_queue(pairs=2)
    vote_on_next_pair(project, ann, "match", note="a private thought")
    for page in (
        fetch_page(bob, project, "review"),
        fetch_page(bob, project, "vote", post={"token": lease_pair(project, bob).token, "answer": "non_match"}),
        fetch_page(bob, project, "review_history"),
    ):
        assert "private thought" not in page and ann.username not in page


def test_unknown_token_is_reported(fetch_page):
    project, (ann, _), _ = make_queue()
    assert "the answer was not saved" in fetch_page(ann, project, "vote", post={"token": uuid4(), "answer": "match"})
    assert "nothing was revealed" in fetch_page(ann, project, "reveal", post={"token": uuid4(), "reveal": 0})


def test_withdrawn_is_not_a_valid_answer(client):
    project, (ann, _), _ = make_queue()
    client.force_login(ann)
    data = {"token": lease_pair(project, ann).token, "answer": "withdrawn"}
    assert client.post(reverse("vote", args=[project.pk]), data).status_code == 400


def test_locked_vote_states_its_reason(fetch_page):
    project, (ann, _), (first, _) = make_queue(pairs=2)
    vote = vote_on_next_pair(project, ann, "match")
    add_rulings(project, (first.key_a, first.key_b, False))
    for page in (
        fetch_page(ann, project, "undo_vote", post={"vote": vote.pk}),
        fetch_page(ann, project, "revise_vote", vote.pk),
        fetch_page(ann, project, "revise_vote", vote.pk, post={"answer": "non_match"}),
    ):
        assert "That pair has been ruled on" in page
    assert Vote.objects.get() == vote


def test_empty_queue_states_its_reason(fetch_page):
    project, (ann, bob, cy), _ = make_queue(annotators=3)
    vote_on_next_pair(project, ann, "match")
    assert "You have done your share" in fetch_page(ann, project, "review")
    lease_pair(project, bob)
    assert "1 pair is open on someone else" in fetch_page(cy, project, "review")
    vote_on_next_pair(project, bob, "match")
    assert "All done" in fetch_page(cy, project, "review")


def test_audit_pair_is_indistinguishable_from_review_pair(fetch_page):
    project, (ann, _), (pair,) = make_queue()
    (audit_pair,) = add_to_queue(project, ("r0", "r1"), purpose=Purpose.AUDIT)
    lease_pair(project, ann)
    pages = []
    for displayed_pair in pair, audit_pair:
        Lease.objects.update(pair=displayed_pair)
        pages.append([line for line in fetch_page(ann, project, "review").splitlines() if "csrf" not in line.lower()])
    assert pages[0] == pages[1]


def test_foreign_vote_or_lease_is_not_found(client):
    project, (ann, bob), _ = make_queue(pairs=2)
    foreign_vote, token = vote_on_next_pair(project, ann, "match"), lease_pair(project, ann).token
    client.force_login(bob)
    assert client.get(reverse("revise_vote", args=[project.pk, foreign_vote.pk])).status_code == 404
    assert client.post(reverse("undo_vote", args=[project.pk]), {"vote": foreign_vote.pk}).status_code == 404
    assert client.get(reverse("other_candidates", args=[project.pk]), {"token": token}).status_code == 404
    assert Vote.objects.count() == 1


def test_restricted_values_appear_on_no_annotator_page(fetch_page):
    generated = generate_people().a
    secrets = {name: [f"zq{name}{n // 3}" for n in range(len(generated))] for name in ("covered", "concealed")}
    data = generated.to_dict() | secrets | {"id": "zqid" + generated["id"]}
    project = make_project(data=[data], cut={"method": "probability", "lower": 0.0001, "upper": 1})
    ann = add_member(project)
    configure_review(project, votes_per_pair=1, retrain=False)
    calibration.start_calibration_round(load_review_context(project), get_admin(project), 1)
    previous_vote = vote_on_next_pair(project, ann, "match")
    assert "zqconcealed" in fetch_page(ann, project, "review_history") + fetch_page(
        ann, project, "revise_vote", previous_vote.pk
    )

    configure_review(
        project, columns=dict.fromkeys(data, "shown") | {"covered": "masked", "concealed": "hidden", "id": "hidden"}
    )
    while "Other candidates" not in (workspace := fetch_page(ann, project, "review")):
        vote_on_next_pair(project, ann, "skip")
    alternatives = fetch_page(ann, project, "other_candidates", token=lease_pair(project, ann).token)
    assert "Reveal" in workspace and "Candidate" in alternatives
    other_pages = [
        fetch_page(ann, project, *route)
        for route in (["review_history"], ["revise_vote", previous_vote.pk], ["calibration_outcome"])
    ]
    for page in workspace, alternatives, *other_pages:
        assert not any(secret in page for secret in ("zqcovered", "concealed", "zqid"))


@pytest.fixture
def revealed_pair(fetch_page):
    project, (ann, _), _ = make_queue(pairs=2, columns={"id": "shown", "name": "hidden", "ssn": "masked"})
    token = lease_pair(project, ann).token
    page = fetch_page(ann, project, "reveal", post={"token": token, "reveal": 0, "note": "half-written"})
    return project, ann, token, page


def test_reveal_displays_value_without_losing_note(revealed_pair):
    *_, page = revealed_pair
    assert "secret" in page and "half-written" in page


def test_reveal_is_logged_without_value(revealed_pair):
    entry = Activity.objects.get(action="revealed a masked value")
    assert entry.user == revealed_pair[1] and "ssn" in entry.detail and "secret" not in entry.detail


def test_reveal_applies_to_one_pair(fetch_page, revealed_pair):
    project, ann, token, _ = revealed_pair
    assert "secret" not in fetch_page(ann, project, "vote", post={"token": token, "answer": "match"})
    assert Vote.objects.get().values == {"a": {"ssn": "secret0"}, "b": {"ssn": "secret1"}}


def test_renamed_sensitive_column_is_hidden(fetch_page):
    project, (ann, _), _ = make_queue(columns={"id": "shown", "name": "shown", "ssn": "masked"})
    renamed = make_columns()
    renamed["social"] = renamed.pop("ssn")
    add_dataset(project, renamed)
    assert "secret" not in fetch_page(ann, project, "review")
    assert "secret" in fetch_page(get_admin(project), project, "review")


def test_markup_is_escaped(fetch_page):
    project = make_project(data=[{"id": ["1", "2"], "<i>name": ["<b>Ann", "<b>Ann"]}], run=False)
    add_to_queue(project, ("1", "2"))
    admin = get_admin(project)
    workspace = fetch_page(admin, project, "review")
    vote = vote_on_next_pair(project, admin, "unsure", note="<u>hm")
    for page in (
        workspace,
        fetch_page(admin, project, "review_history"),
        fetch_page(admin, project, "rule", vote.pair_id),
    ):
        assert "&lt;b&gt;Ann" in page and not any(tag in page for tag in ("<b>", "<i>", "<u>"))


def test_vote_query_count_is_constant(client):
    project, (ann, _), _ = make_queue(pairs=12)
    client.force_login(ann)
    counts = []
    for _ in range(6):
        token = lease_pair(project, ann).token
        with CaptureQueriesContext(connection) as queries:
            client.post(reverse("vote", args=[project.pk]), {"token": token, "answer": "match"}, headers=HTMX)
        # The count may differ by one, depending on the query that selects the next pair.
        counts.append(len(queries))
    assert max(counts) - min(counts) <= 1


def test_overview_follows_queue_before_retraining(fetch_page):
    project = make_project(records=300, cut={"method": "probability", "lower": 0.0001, "upper": 0.9999})
    admin = get_admin(project)
    configure_review(project, retrain=False)
    assert project.current_run.summary["possible"]

    def get_main_button_text():
        return re.search(r'class="button primary large"[^>]*>([^<]+)', fetch_page(admin, project, "project"))[1]

    assert get_main_button_text() == "Review pairs"
    project.queued_pairs.update(status=Status.DISPUTED)
    assert get_main_button_text() == "Adjudicate"
    project.queued_pairs.update(status=Status.SETTLED, match=False)
    assert get_main_button_text() == "Download results"


def get_undo_target(page):
    return int(re.search(r'name="vote" value="(\d+)"', page)[1])


@pytest.mark.parametrize("lock_cause", ["ruling", "closed_round", "no_free_slot"])
def test_undo_passes_over_vote_that_cannot_be_undone(fetch_page, lock_cause):
    project, (ann, *other_users), (_, pair) = make_queue(pairs=2, annotators=3)
    expected = vote_on_next_pair(project, ann, "match")
    if lock_cause == "closed_round":
        calibration.start_calibration_round(load_review_context(project), get_admin(project), 1)
    vote_on_next_pair(project, ann, "skip" if lock_cause == "no_free_slot" else "match")
    if lock_cause == "ruling":
        add_rulings(project, (pair.key_a, pair.key_b, False))
    elif lock_cause == "closed_round":
        calibration.close_calibration_round(load_review_context(project))
    else:
        for user in other_users:
            while lease_pair(project, user):
                vote_on_next_pair(project, user, "match")
    target = get_undo_target(fetch_page(ann, project, "review"))
    assert target == expected.pk
    assert "Undone" in fetch_page(ann, project, "undo_vote", post={"vote": target})


def test_line_break_counts_as_one_character_of_note(fetch_page):
    project, (ann, _), _ = make_queue()
    vote = vote_on_next_pair(project, ann, "match")
    lines = ["xx", *["x"] * 999]
    fetch_page(ann, project, "revise_vote", vote.pk, post={"answer": "unsure", "note": "\r\n".join(lines)})
    assert Vote.objects.effective().get().note == "\n".join(lines)
