import pytest

from annotations.models import Dispute, Status
from annotations.services.review.context import load_review_context
from annotations.services.review.synchronization import update_review_settings
from annotations.services.statistics.progress import get_review_progress
from tailor_web.accounts.levels import Level, save_with_level
from tests.annotations.helpers import make_queue, reload_row, remove_member, vote_on_next_pair
from tests.support.factories import add_member, get_admin

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("answers", "consensus", "expected"),
    [
        (["match", "match"], "unanimous", (Status.SETTLED, True, "")),
        (["non_match", "non_match"], "unanimous", (Status.SETTLED, False, "")),
        (["match", "non_match"], "majority", (Status.DISPUTED, None, Dispute.SPLIT)),
        (["match", "unsure"], "unanimous", (Status.DISPUTED, None, Dispute.UNSURE)),
        (["match", "match", "non_match"], "unanimous", (Status.DISPUTED, None, Dispute.SPLIT)),
        (["non_match", "match", "non_match"], "majority", (Status.SETTLED, False, "")),
        (["unsure", "unsure", "match"], "majority", (Status.DISPUTED, None, Dispute.UNSURE)),
        (["skip", "skip"], "unanimous", (Status.DISPUTED, None, Dispute.SKIPPED)),
        (["match", "skip"], "unanimous", (Status.DISPUTED, None, Dispute.SKIPPED)),
    ],
)
def test_votes_determine_pair_status(answers, consensus, expected):
    project, users, (pair,) = make_queue(annotators=len(answers), votes_per_pair=len(answers), consensus=consensus)
    for user, answer in zip(users, answers, strict=True):
        assert reload_row(pair).status in (Status.WAITING, Status.STARTED)
        vote_on_next_pair(project, user, answer)
    assert (reload_row(pair).status, pair.match, pair.dispute) == expected


def test_only_member_settles_pair_with_one_vote():
    project, _, (pair,) = make_queue(annotators=0)
    vote_on_next_pair(project, get_admin(project), "match")
    assert reload_row(pair).match is True


def test_new_member_raises_votes_needed_only_for_incomplete_pairs():
    project, _, (first, second) = make_queue(pairs=2, annotators=0)
    vote_on_next_pair(project, get_admin(project), "match")
    add_member(project)
    vote_on_next_pair(project, get_admin(project), "match")
    assert (reload_row(first).status, reload_row(second).status) == (Status.SETTLED, Status.STARTED)


@pytest.mark.parametrize("removal", ["membership", "account"])
def test_vote_of_departed_member_still_needs_second_vote(removal):
    project, (ann,), (pair,) = make_queue(annotators=1)
    vote_on_next_pair(project, ann, "match")
    if removal == "membership":
        remove_member(project, ann)
    else:
        save_with_level(ann, Level.DEACTIVATED)
    assert (reload_row(pair).status, pair.match) == (Status.STARTED, None)
    assert get_review_progress(load_review_context(project)).remaining_vote_count == 1
    assert vote_on_next_pair(project, get_admin(project), "match").pair == pair
    assert reload_row(pair).match is True


def test_pair_needs_no_more_votes_than_it_has_possible_voters():
    project, users, (pair,) = make_queue(annotators=3, votes_per_pair=4)
    vote_on_next_pair(project, users[0], "match")
    vote_on_next_pair(project, users[1], "skip")
    for user in users:
        remove_member(project, user)
    vote_on_next_pair(project, get_admin(project), "match")
    assert (reload_row(pair).match, pair.votes_counted) == (True, 2)


def test_deactivated_account_is_not_expected_to_vote():
    project, (ann,), (pair,) = make_queue(annotators=1)
    vote_on_next_pair(project, get_admin(project), "match")
    save_with_level(ann, Level.DEACTIVATED)
    assert reload_row(pair).match is True


def test_lowering_votes_per_pair_settles_started_pairs():
    project, (ann, _), (pair,) = make_queue()
    vote_on_next_pair(project, ann, "non_match")
    update_review_settings(project, get_admin(project), {"votes_per_pair": 1})
    assert reload_row(pair).match is False
