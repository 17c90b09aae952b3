import polars as pl
import pytest

from annotations.models import RulingOrigin, Status
from annotations.services.labels.queries import load_labels, load_training_labels
from tests.annotations.helpers import (
    add_rulings,
    lease_pair,
    make_columns,
    make_queue,
    reload_row,
    vote_on_next_pair,
)
from tests.support.factories import add_dataset

pytestmark = pytest.mark.django_db


@pytest.fixture
def labelled_queue():
    """A project with two labels by one annotator, after an upload that reorders the records and changes r1."""
    project, (ann,), pairs = make_queue(pairs=2, annotators=1, votes_per_pair=1)
    for _ in pairs:
        vote_on_next_pair(project, ann, "match")
    add_dataset(project, pl.DataFrame(make_columns()).with_columns(pl.col("name").replace("name1", "other")).reverse())
    return project, ann, pairs


def test_label_on_changed_record_is_stale(labelled_queue):
    project, _, _ = labelled_queue
    assert load_labels(project).select("key_a", "match", "stale").rows() == [("r0", True, True), ("r2", True, False)]
    assert load_training_labels(project).drop("source_a", "source_b").rows() == [("r2", "r3", True)]


def test_stale_pair_is_queued_again(labelled_queue):
    project, ann, (changed_pair, _) = labelled_queue
    assert vote_on_next_pair(project, ann, "non_match").pair == changed_pair
    assert load_labels(project).select("match", "stale").row(0) == (False, False)


def test_labels_return_with_their_records():
    project, (ann,), (_, unanswered_pair) = make_queue(pairs=2, annotators=1, votes_per_pair=1)
    vote_on_next_pair(project, ann, "match")
    add_dataset(project, pl.DataFrame(make_columns()).tail(5))
    assert load_training_labels(project).is_empty()
    assert lease_pair(project, ann) is None
    add_dataset(project, make_columns())
    assert load_training_labels(project).drop("source_a", "source_b").rows() == [("r0", "r1", True)]
    assert reload_row(unanswered_pair).status == Status.WAITING


@pytest.mark.parametrize("origin", RulingOrigin)
def test_stale_label_retains_its_origin(labelled_queue, origin):
    project, _, _ = labelled_queue
    add_rulings(project, ("r4", "r5", True), source=origin)
    add_dataset(project, pl.DataFrame(make_columns()).with_columns(pl.col("name").replace(["name1", "name4"], "new")))
    assert load_labels(project).filter("stale").select("key_a", "source").rows() == [("r0", "votes"), ("r4", origin)]
