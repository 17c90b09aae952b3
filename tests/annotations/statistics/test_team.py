import random

import pytest

from annotations.models import Purpose
from annotations.services.labels.queries import load_training_labels
from annotations.services.review import adjudication
from annotations.services.review.context import load_review_context
from annotations.services.statistics.progress import get_review_progress
from annotations.services.statistics.team import compute_team_statistics
from tests.annotations.helpers import (
    add_rulings,
    adjudicate_as_admin,
    lease_pair,
    make_queue,
    vote_on_next_pair,
)
from tests.support.factories import get_admin

pytestmark = pytest.mark.django_db


def get_user_statistics(project, user):
    annotators = compute_team_statistics(load_review_context(project)).annotators
    return next(annotator for annotator in annotators if annotator.username == user.username)


@pytest.fixture
def adjudicated_queue():
    project, (ann, bob), (split_pair, *_) = make_queue(pairs=3)
    for user, answer in (ann, "match"), (bob, "non_match"), (ann, "unsure"), (bob, "skip"):
        vote_on_next_pair(project, user, answer)
    adjudicate_as_admin(project, split_pair, True)
    return project, (ann, bob)


@pytest.fixture
def answered_control_pair():
    """Three annotators have answered a control pair whose label is a match."""
    random.seed(0)
    project, users, (pair, *_) = make_queue(pairs=20, annotators=3, known_answer_every=2)
    adjudicate_as_admin(project, pair, True)
    adjudication.create_control_pair(load_review_context(project), get_admin(project), pair)
    for user, answer in zip(users, ["match", "non_match", "unsure"], strict=True):
        while lease_pair(project, user).pair.purpose != Purpose.KNOWN:
            vote_on_next_pair(project, user, "skip")
        vote_on_next_pair(project, user, answer)
    return project, users


def test_votes_are_scored_against_rulings(adjudicated_queue):
    project, users = adjudicated_queue
    ann, bob = (get_user_statistics(project, user) for user in users)
    assert (ann.vote_count, ann.unsure_count, ann.upheld_count, ann.adjudicated_count) == (2, 1, 1, 1)
    assert (bob.vote_count, bob.skip_count, bob.upheld_count, bob.adjudicated_count) == (1, 1, 0, 1)


def test_progress_counts_pairs_by_status(adjudicated_queue):
    progress = get_review_progress(load_review_context(adjudicated_queue[0]))
    assert (progress.settled_count, progress.disputed_count, progress.waiting_count) == (1, 1, 1)
    assert progress.remaining_vote_count == 2


def test_control_pair_scores_every_annotator(answered_control_pair):
    project, users = answered_control_pair
    annotators = [get_user_statistics(project, user) for user in users]
    assert [(row.correct_control_count, row.control_count) for row in annotators] == [(1, 1), (0, 1), (0, 1)]


def test_control_pair_changes_no_label(answered_control_pair):
    assert load_training_labels(answered_control_pair[0]).rows() == [("a", "r0", "a", "r1", True)]


def test_changing_label_retires_control_pair(answered_control_pair):
    project, users = answered_control_pair
    add_rulings(project, ("r0", "r1", False))
    assert get_user_statistics(project, users[1]).control_count == 0
