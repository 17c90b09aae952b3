"""Labels that no person gave constrain the entities, and count as nothing else."""

import pytest

from annotations.models import INFERRED_ORIGINS, RulingOrigin
from annotations.services.gold.history import build_answer_history
from annotations.services.labels import queries
from annotations.services.review import adjudication, rulings
from annotations.services.review.context import load_review_context
from linkage.engine.errors import InputError
from tests.annotations.helpers import add_rulings, make_queue
from tests.support.factories import get_admin


@pytest.fixture(params=INFERRED_ORIGINS)
def project(db, request):
    project, _, _ = make_queue(annotators=0)
    add_rulings(project, ("r0", "r1", True), source=request.param)
    return project


def test_inferred_label_constrains_entities(project):
    assert queries.load_effective_labels(project)["match"].to_list() == [True]


def test_inferred_label_is_not_training_data(project):
    assert queries.load_training_labels(project).is_empty()


def test_inferred_label_is_not_gold_data(project):
    assert queries.load_gold_labels(project).is_empty()
    assert queries.count_gold_labels(project) == 0
    assert build_answer_history(project).is_empty()


def test_inferred_label_cannot_become_a_control_pair(project):
    with pytest.raises(InputError, match="Nobody has looked"):
        adjudication.create_control_pair(load_review_context(project), get_admin(project), project.queued_pairs.get())


def test_later_ruling_makes_the_label_gold_data_until_it_is_undone(project):
    batch = add_rulings(project, ("r0", "r1", True), source=RulingOrigin.ADJUDICATION)
    assert (queries.count_gold_labels(project), len(queries.load_gold_labels(project))) == (1, 1)
    rulings.undo_rulings(batch, get_admin(project))
    assert (queries.count_gold_labels(project), len(queries.load_gold_labels(project))) == (0, 0)
