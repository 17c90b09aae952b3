import pytest
from django.core.files.base import ContentFile

from annotations.models import Purpose
from annotations.services.labels import imports
from annotations.services.labels.queries import load_gold_labels, load_training_labels
from tests.annotations.helpers import (
    add_to_queue,
    adjudicate_as_admin,
    make_queue,
    vote_on_next_pair,
)
from tests.support.factories import get_admin

pytestmark = pytest.mark.django_db


def upload_label(project, row, file_name="labels.csv", **options):
    file = ContentFile(f"id_a,id_b,match\n{row}\n".encode(), file_name)
    return imports.upload_label_file(project, get_admin(project), file, **options)


def get_gold_rows(project):
    return load_gold_labels(project).select("key_a", "key_b", "match", "held_out").rows()


@pytest.fixture
def held_out_conflict():
    """An applied import for measuring only, which overwrote a review label."""
    project, (ann,), _ = make_queue(annotators=1, votes_per_pair=1)
    vote_on_next_pair(project, ann, "match")
    label_import = upload_label(project, "r0,r1,N", held_out=True)
    return imports.apply_label_import(label_import, get_admin(project), overwrite_conflicts=True)


def test_held_out_label_that_wins_conflict_does_not_train(held_out_conflict):
    assert load_training_labels(held_out_conflict.project).is_empty()
    assert get_gold_rows(held_out_conflict.project) == [("r0", "r1", False, True)]


def test_undoing_held_out_import_restores_review_label(held_out_conflict):
    imports.undo_label_import(held_out_conflict, get_admin(held_out_conflict.project))
    assert get_gold_rows(held_out_conflict.project) == [("r0", "r1", True, False)]


@pytest.mark.parametrize("purpose", [Purpose.REVIEW, Purpose.AUDIT])
@pytest.mark.parametrize("overwrite_conflicts", [False, True])
def test_cannot_tell_ruling_is_replaced_only_as_conflict(client, purpose, overwrite_conflicts):
    project, _, _ = make_queue(pairs=0)
    adjudicate_as_admin(project, *add_to_queue(project, ("r0", "r1"), purpose=purpose), None)
    label_import = upload_label(project, "r0,r1,Y")
    assert (label_import.counts["new"], label_import.counts["conflict"]) == (0, 1)
    client.force_login(get_admin(project))
    assert "Cannot tell" in client.get(label_import.get_absolute_url()).text
    imports.apply_label_import(label_import, get_admin(project), overwrite_conflicts)
    assert get_gold_rows(project) == ([("r0", "r1", True, purpose == Purpose.AUDIT)] if overwrite_conflicts else [])


def test_file_name_does_not_make_api_batch():
    project, _, _ = make_queue()
    imports.apply_label_import(upload_label(project, "r0,r1,Y", "Through the API"), get_admin(project))
    assert project.ruling_batches.get().is_from_api is False
