from uuid import uuid4

import pytest

from annotations.models import Ruling, RulingOrigin, Status
from annotations.services.labels.queries import load_labels, load_training_labels
from annotations.services.review import adjudication, rulings
from annotations.services.review.context import load_review_context
from linkage.engine.errors import InputError
from tests.annotations.helpers import (
    add_rulings,
    adjudicate_as_admin,
    lease_pair,
    make_queue,
    reload_row,
    vote_on_next_pair,
)
from tests.support.factories import get_admin

pytestmark = pytest.mark.django_db


def get_label_rows(project):
    return load_labels(project).drop("pair", "stale", "source_a", "source_b").rows()


def test_ruling_overrides_votes_until_undone():
    project, (ann,), _ = make_queue(annotators=1, votes_per_pair=1)
    vote_on_next_pair(project, ann, "match")
    batch = add_rulings(project, ("r1", "r0", False), ("r4", "r5", True), source=RulingOrigin.ENTITY_EDIT)
    assert get_label_rows(project) == [("r0", "r1", False, "entity_edit"), ("r4", "r5", True, "entity_edit")]
    rulings.undo_rulings(batch, get_admin(project))
    assert get_label_rows(project) == [("r0", "r1", True, "votes")]


def test_undoing_ruling_does_not_queue_its_pair():
    project, (ann, _), _ = make_queue(pairs=0)
    rulings.undo_rulings(add_rulings(project, ("r4", "r5", True)), get_admin(project))
    assert lease_pair(project, ann) is None


def test_undoing_ruling_restores_previous_ruling():
    project, _, _ = make_queue()
    add_rulings(project, ("r0", "r1", True))
    rulings.undo_rulings(add_rulings(project, ("r0", "r1", False)), get_admin(project))
    assert load_training_labels(project).drop("source_a", "source_b").rows() == [("r0", "r1", True)]


def test_ruling_added_to_earlier_batch_does_not_override_later_batch():
    project, _, (pair,) = make_queue()
    earlier_batch = add_rulings(project, ("r2", "r3", True), source=RulingOrigin.ENTITY_EDIT)
    add_rulings(project, ("r0", "r1", False))
    rulings.add_rulings(load_review_context(project), earlier_batch, {pair.pk: True})
    assert get_label_rows(project)[0] == ("r0", "r1", False, "import")


@pytest.mark.parametrize("invalid_label", [("r2", "unknown", True), ("r2", "r2", True), ("r1", "r0", False)])
def test_batch_with_invalid_label_stores_nothing(invalid_label):
    project, _, _ = make_queue()
    with pytest.raises(InputError):
        add_rulings(project, ("r0", "r1", True), invalid_label)
    assert (Ruling.objects.count(), project.ruling_batches.count(), project.queued_pairs.count()) == (0, 0, 1)


def test_repeated_adjudication_saves_once():
    project, _, (pair,) = make_queue()
    state, token = adjudication.get_ruling_state(load_review_context(project), pair), uuid4()
    batch = adjudicate_as_admin(project, pair, None, state, token)
    assert adjudicate_as_admin(project, pair, None, state, token) == batch
    assert (reload_row(pair).status, pair.rulings.count()) == (Status.UNDECIDED, 1)


def test_adjudication_does_not_overwrite_concurrent_ruling():
    project, _, (pair,) = make_queue()
    state = adjudication.get_ruling_state(load_review_context(project), pair)
    adjudicate_as_admin(project, pair, None)
    with pytest.raises(InputError, match="while you had it open"):
        adjudicate_as_admin(project, pair, True, state)
    assert reload_row(pair).status == Status.UNDECIDED
