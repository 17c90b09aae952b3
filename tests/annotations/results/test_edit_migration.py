import pytest

from annotations.migrations._entity_edits import reconstruct_entity_edit
from annotations.models import EntityEdit, RulingOrigin
from annotations.services.results.entities import refresh_entity_snapshot
from tests.annotations.helpers import add_rulings
from tests.annotations.results.helpers import (
    get_entity_ids,
    get_merged_row,
    make_planted_project,
    make_planted_table,
    merge_by_record_ids,
    split_off_records,
    upload_and_run,
    without_records,
)
from tests.support.factories import get_admin

pytestmark = pytest.mark.django_db


def add_star_edit(project, note, *labels):
    """Store an edit as 0.1.0 did, and migrate it."""
    batch = add_rulings(project, *labels, source=RulingOrigin.ENTITY_EDIT)
    rulings = batch.rulings.values_list("pair__key_a", "pair__key_b", "fingerprint", "match")
    return EntityEdit.objects.create(batch=batch, **reconstruct_entity_edit(note, project.kind, rulings))


def get_parts(edit):
    return [{record_id for _, record_id, _ in part} for part in (edit.records, edit.other_records)]


def test_migrated_merge_holds_without_its_first_record(project):
    edit = add_star_edit(project, "Merged entities 41 and 42", ("p40", "p41", True), ("p40", "p42", True))
    assert (edit.kind, get_parts(edit)) == ("merge", [{"p40", "p41", "p42"}, set()])
    upload_and_run(project, without_records(make_planted_table(), "p40"))
    entity_ids = get_entity_ids(project)
    assert entity_ids["p41"] == entity_ids["p42"]


def test_completing_a_migrated_merge_does_not_reverse_a_later_split(project):
    add_star_edit(project, "Merged", ("p40", "p41", True), ("p40", "p42", True), ("p40", "p43", True))
    split = add_star_edit(
        project, "Split", ("p42", "p43", True), ("p40", "p42", False), ("p41", "p42", False), ("p40", "p43", False)
    )
    assert (split.kind, get_parts(split), split.is_remainder_entity) == (
        "split",
        [{"p42", "p43"}, {"p40", "p41"}],
        False,
    )
    entity_ids = get_entity_ids(project)
    assert entity_ids["p40"] == entity_ids["p41"] != entity_ids["p42"] == entity_ids["p43"]
    assert refresh_entity_snapshot(project).snapshot.counts["broken"] == 0


def test_migrated_split_of_two_sources_retains_the_sides():
    project = make_planted_project("link")
    edit = add_star_edit(project, "Took a record out", ("p0", "r0", False))
    assert edit.record_keys == [("a", "p0"), ("b", "r0")]


def test_migrated_override_follows_a_chain_of_merges(project):
    project.overrides.create(
        entity_id=get_entity_ids(project)["p40"], column="city", value="Typed", user=get_admin(project)
    )
    merge_by_record_ids(project, "p40", "p10")
    merge_by_record_ids(project, "p40", "p0")
    split_off_records(project, "p10")
    assert get_merged_row(project, "p40")["city"] == "Typed"
