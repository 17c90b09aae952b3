import pytest

from annotations.models import Purpose, Ruling, Vote
from annotations.services.labels.queries import load_labels, load_training_labels
from annotations.services.review import guidelines, queue, votes
from annotations.services.review.context import load_review_context
from linkage.models import Project
from linkage.services.projects.lifecycle import delete_project
from tests.annotations.helpers import add_rulings, add_to_queue, lease_pair, make_queue, vote_on_next_pair
from tests.support.factories import get_admin

pytestmark = pytest.mark.django_db


def test_deleting_project_deletes_only_its_answers():
    project, (ann, bob), _ = make_queue()
    guidelines.publish_guideline(project, get_admin(project), "Twins differ.", 0)
    votes.undo_vote(load_review_context(project), vote_on_next_pair(project, ann, "match"))
    vote_on_next_pair(project, bob, "match")
    add_rulings(project, ("r0", "r1", True))
    lease_pair(project, ann)
    retained_project, (cy, _), _ = make_queue()
    retained_vote = vote_on_next_pair(retained_project, cy, "match")
    delete_project(project)
    assert list(Vote.objects.all()) == [retained_vote]
    assert not Ruling.objects.exists()
    assert list(Project.objects.all()) == [retained_project]


def test_name_pair_displays_its_own_values():
    project, (ann, _), _ = make_queue(pairs=0)
    queue.enqueue_name_pairs(project, [("list:1", {"Name": "Jon"}, {"Name": "John"})])
    assert vote_on_next_pair(project, ann, "match").values == {"a": {"Name": "Jon"}, "b": {"Name": "John"}}


def test_only_review_labels_are_used_for_training():
    project, (ann,), _ = make_queue(pairs=0, annotators=1, votes_per_pair=1)
    add_to_queue(project, ("r0", "r1"), purpose=Purpose.AUDIT)
    queue.enqueue_name_pairs(project, [("list:1", {"Name": "Jon"}, {"Name": "John"})])
    for _ in range(2):
        vote_on_next_pair(project, ann, "match")
    assert len(load_labels(project, Purpose.AUDIT)) == len(load_labels(project, Purpose.NAME)) == 1
    assert load_training_labels(project).is_empty()
