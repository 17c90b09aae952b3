from uuid import uuid4

import pytest

from annotations.models import Dispute, Status, Vote
from annotations.services.review import guidelines, queries, votes
from annotations.services.review.context import load_review_context
from linkage.engine.errors import InputError
from tests.annotations.helpers import add_rulings, lease_pair, make_columns, make_queue, reload_row, vote_on_next_pair
from tests.support.factories import add_dataset, get_admin

pytestmark = pytest.mark.django_db


def test_repeated_request_saves_one_vote():
    project, (ann, _), (_, second) = make_queue(pairs=2)
    vote = vote_on_next_pair(project, ann, "match")
    assert lease_pair(project, ann).pair == second
    assert votes.cast_vote(load_review_context(project), ann, vote.token, "match") == vote == Vote.objects.get()


def test_used_unknown_or_foreign_token_cannot_vote():
    project, (ann, bob), _ = make_queue(pairs=2)
    vote = vote_on_next_pair(project, ann, "match")
    for user, token in (ann, vote.token), (ann, uuid4()), (bob, lease_pair(project, ann).token):
        with pytest.raises(InputError):
            votes.cast_vote(load_review_context(project), user, token, "non_match")
    assert Vote.objects.count() == 1


def test_vote_stores_visible_values():
    project, (ann, _), _ = make_queue(columns={"id": "shown", "name": "shown", "ssn": "masked"})
    assert vote_on_next_pair(project, ann, "match").values == {"a": {"name": "name0"}, "b": {"name": "name1"}}


def test_vote_stores_guideline_version_at_start_of_lease():
    project, (ann, _), _ = make_queue()
    expected = guidelines.publish_guideline(project, get_admin(project), "Twins differ.", 0)
    lease = lease_pair(project, ann)
    guidelines.publish_guideline(project, get_admin(project), "Twins differ, as do father and son.", 1)
    assert votes.cast_vote(load_review_context(project), ann, lease.token, "match").guideline == expected


def test_vote_is_rejected_if_dataset_was_replaced_during_lease():
    project, (ann, _), _ = make_queue()
    lease = lease_pair(project, ann)
    add_dataset(project, make_columns() | {"name": [f"other{index}" for index in range(12)]})
    with pytest.raises(InputError, match="changed"):
        votes.cast_vote(load_review_context(project), ann, lease.token, "match")
    assert vote_on_next_pair(project, ann, "match").values["a"]["name"] == "other0"


def test_undo_reopens_pair():
    project, (ann, bob), (pair, _) = make_queue(pairs=2)
    vote_on_next_pair(project, ann, "match")
    votes.undo_vote(load_review_context(project), vote_on_next_pair(project, bob, "match"))
    assert (reload_row(pair).status, pair.match) == (Status.STARTED, None)
    assert vote_on_next_pair(project, bob, "non_match").pair == pair
    assert reload_row(pair).dispute == Dispute.SPLIT


def test_repeated_undo_appends_one_withdrawal():
    project, (ann, _), (pair,) = make_queue()
    vote = vote_on_next_pair(project, ann, "match")
    for _ in range(2):
        votes.undo_vote(load_review_context(project), vote)
    vote_on_next_pair(project, ann, "non_match")
    assert list(pair.votes.order_by("pk").values_list("answer", flat=True)) == ["match", "withdrawn", "non_match"]


def test_revision_settles_dispute():
    project, (ann, bob), (pair,) = make_queue()
    vote_on_next_pair(project, ann, "match")
    votes.revise_vote(load_review_context(project), vote_on_next_pair(project, bob, "unsure"), "match", "")
    assert (reload_row(pair).match, pair.votes_counted) == (True, 2)


def test_repeated_revision_saves_once():
    project, (ann, _), _ = make_queue()
    context, vote = load_review_context(project), vote_on_next_pair(project, ann, "unsure")
    assert votes.revise_vote(context, vote, "match", "note") == votes.revise_vote(context, vote, "match", "note")


def test_ruling_prevents_revision():
    project, (ann, _), _ = make_queue()
    vote = vote_on_next_pair(project, ann, "match")
    add_rulings(project, ("r0", "r1", False))
    with pytest.raises(InputError, match="ruled on"):
        votes.revise_vote(load_review_context(project), vote, "non_match", "")


def test_skip_cannot_become_vote_on_complete_pair():
    project, (ann, bob, cy), (pair,) = make_queue(annotators=3)
    skip = vote_on_next_pair(project, ann, "skip")
    vote_on_next_pair(project, bob, "match")
    vote_on_next_pair(project, cy, "match")
    with pytest.raises(InputError):
        votes.revise_vote(load_review_context(project), skip, "non_match", "")
    with pytest.raises(InputError):
        votes.undo_vote(load_review_context(project), skip)
    assert pair.votes.count() == 3


def test_replaced_or_withdrawn_votes_are_not_effective():
    project, (ann, bob), (pair,) = make_queue()
    context = load_review_context(project)
    revised_vote = votes.revise_vote(context, vote_on_next_pair(project, ann, "match"), "unsure", "")
    votes.undo_vote(context, vote_on_next_pair(project, bob, "match"))
    assert list(Vote.objects.effective()) == [revised_vote]
    assert queries.load_effective_answers([pair.pk]) == {pair.pk: {ann.pk: "unsure"}}
