import pytest

from annotations.models import Status
from annotations.services.review import calibration, votes
from annotations.services.review.context import load_review_context
from annotations.services.statistics.calibration import get_calibration_result
from linkage.engine.errors import InputError
from tests.annotations.helpers import lease_pair, make_queue, reload_row, remove_member, vote_on_next_pair
from tests.support.factories import get_admin

pytestmark = pytest.mark.django_db


@pytest.fixture
def open_round():
    """A round on the first two of three pairs, for three annotators."""
    project, users, pairs = make_queue(pairs=3, annotators=3)
    calibration.start_calibration_round(load_review_context(project), get_admin(project), 2)
    return project, users, pairs


@pytest.fixture
def closed_round(open_round):
    project, users, _ = open_round
    for user, answer in zip(users, ["match", "match", "non_match"], strict=True):
        vote_on_next_pair(project, user, "match")
        vote_on_next_pair(project, user, answer)
    return open_round


def test_every_annotator_answers_round_first(closed_round):
    project, users, (first, second, third) = closed_round
    for user in users:
        assert [vote.pair for vote in project.votes.filter(user=user).order_by("pk")] == [first, second]
    assert lease_pair(project, users[0]).pair == third


def test_result_is_hidden_until_round_closes(open_round):
    project, (ann, bob, _), _ = open_round
    for user in ann, ann, bob, bob:
        vote_on_next_pair(project, user, "match")
    assert get_calibration_result(load_review_context(project), ann) is None


def test_result_lists_disagreements_first(closed_round):
    project, users, (first, second, _) = closed_round
    result = get_calibration_result(load_review_context(project), users[2])
    assert [(row.pair, row.answer_counts) for row in result.pair_results] == [
        (second, [("match", 2), ("non_match", 1)]),
        (first, [("match", 3)]),
    ]


def test_closing_round_aggregates_all_votes(closed_round):
    _, _, (first, second, _) = closed_round
    assert (reload_row(first).match, reload_row(second).status) == (True, Status.DISPUTED)


def test_votes_of_closed_round_cannot_be_revised(closed_round):
    project, _, _ = closed_round
    with pytest.raises(InputError, match="round is over"):
        votes.revise_vote(load_review_context(project), project.votes.latest("pk"), "match", "")


@pytest.mark.parametrize("annotator_count", [2, 3])
def test_removing_last_unfinished_participant_closes_round(annotator_count):
    project, (*finished_users, unfinished_user), _ = make_queue(annotators=annotator_count)
    calibration_round = calibration.start_calibration_round(load_review_context(project), get_admin(project), 1)
    for user in finished_users:
        vote_on_next_pair(project, user, "match")
    remove_member(project, unfinished_user)
    assert reload_row(calibration_round).closed_at


def test_round_waits_for_admin_whose_vote_was_needed_at_its_start():
    project, (ann,), _ = make_queue(annotators=1)
    calibration_round = calibration.start_calibration_round(load_review_context(project), get_admin(project), 1)
    vote_on_next_pair(project, ann, "match")
    assert reload_row(calibration_round).closed_at is None
    vote_on_next_pair(project, get_admin(project), "match")
    assert reload_row(calibration_round).closed_at
