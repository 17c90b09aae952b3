import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotations.models import ReviewSettings
from annotations.services.labels.queries import load_labels, load_training_labels, prepare_run_labels
from annotations.services.review import votes
from annotations.services.review.context import load_review_context
from annotations.services.review.synchronization import synchronize_queue
from linkage.services.runs.lifecycle import create_run
from tests.annotations.helpers import configure_review, lease_pair, make_queue, reload_row, vote_on_next_pair
from tests.support.factories import make_project

pytestmark = pytest.mark.django_db


@pytest.fixture
def unsynchronized_pair():
    """A started pair whose vote suffices under settings that were changed without synchronizing."""
    project, (ann, _), (pair,) = make_queue()
    vote_on_next_pair(project, ann, "match")
    ReviewSettings.objects.update(votes_per_pair=1)
    return pair


@pytest.mark.parametrize("load", [load_review_context, load_labels, load_training_labels])
def test_loading_does_not_write(unsynchronized_pair, load):
    with CaptureQueriesContext(connection) as captured:
        load(unsynchronized_pair.project)
    assert {query["sql"].split()[0] for query in captured} == {"SELECT"}


def test_context_of_new_project_has_unsaved_default_settings():
    assert load_review_context(make_project(data=False)).settings.votes_per_pair == 2
    assert not ReviewSettings.objects.exists()


def test_synchronizing_completes_interrupted_update(unsynchronized_pair):
    synchronize_queue(unsynchronized_pair.project)
    assert reload_row(unsynchronized_pair).match is True


def test_run_labels_include_vote_cast_under_outdated_settings():
    project, (ann, _), _ = make_queue()
    outdated_context, lease = load_review_context(project), lease_pair(project, ann)
    configure_review(project, votes_per_pair=1)
    votes.cast_vote(outdated_context, ann, lease.token, "match")
    run = create_run(project, None, project.get_current_datasets(), {})
    assert prepare_run_labels(run).rows() == [("a", "r0", "a", "r1", True)]
