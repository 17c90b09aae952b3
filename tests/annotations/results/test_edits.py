import polars as pl
import pytest

from annotations.services.results import browsing, editing, id_history
from annotations.services.results.entities import refresh_entity_snapshot
from linkage.engine.entities import edits
from linkage.engine.errors import InputError
from linkage.models import Project
from linkage.services.datasets import records, uploads
from linkage.services.runs import outputs
from tests.annotations.helpers import add_rulings
from tests.annotations.results.helpers import (
    get_entity_ids,
    get_page_url,
    make_planted_project,
    make_planted_table,
    merge_by_record_ids,
    post_edit,
    split_off_records,
    undo_edit,
    upload_and_run,
    with_cell,
    with_id_prefix,
    without_records,
)
from tests.support.factories import add_dataset, get_admin, make_csv_file, make_project, run_project, set_cardinality

pytestmark = pytest.mark.django_db


def test_split_applies_without_a_run(project):
    previous_ids = get_entity_ids(project)
    assert previous_ids["p0"] == previous_ids["q0"] == previous_ids["r0"]
    split_off_records(project, "p0")
    assert get_entity_ids(project) == previous_ids | {"p0": max(previous_ids.values()) + 1}


def test_split_constrains_the_next_run(project):
    split_off_records(project, "p0")
    expected = get_entity_ids(project)
    run = run_project(project)
    assert get_entity_ids(project) == expected
    assert outputs.scan_clusters(run).filter(entity=0).collect()["record"].to_list() == [0]


def test_undoing_a_split_after_a_run_restores_the_entity(project):
    expected = get_entity_ids(project)
    batch = split_off_records(project, "p0")
    run_project(project)
    undo_edit(batch)
    assert get_entity_ids(project) == expected
    assert id_history.load_id_history(refresh_entity_snapshot(project))["event"].to_list() == ["merge", "split"]


# A model that has learned from a merge of two strangers may join relatives, so those are no candidates.
SAME_BIRTH_DATE = [{"method": "hashing", "key": [{"field": "birth_date"}]}]


def test_merge_of_non_candidates_persists_through_a_run(project):
    previous_ids = get_entity_ids(project)
    merge_by_record_ids(project, "p10", "p1")
    expected = previous_ids | {"p10": previous_ids["p1"], "q10": previous_ids["p1"]}
    assert get_entity_ids(project) == expected
    run_project(project, searching=SAME_BIRTH_DATE)
    assert get_entity_ids(project) == expected


def test_undoing_a_merge_after_a_run_restores_the_ids(project):
    expected = get_entity_ids(project)
    batch = merge_by_record_ids(project, "p10", "p1")
    run_project(project, searching=SAME_BIRTH_DATE)
    undo_edit(batch)
    assert get_entity_ids(project) == expected


def test_labelled_records_stay_together_when_their_common_neighbour_is_split_off(project):
    add_rulings(project, ("p40", "p41", True), ("p40", "p42", True))
    split_off_records(project, "p40")
    entity_ids = get_entity_ids(project)
    assert entity_ids["p41"] == entity_ids["p42"] != entity_ids["p40"]


def test_entity_with_a_label_conflict_is_listed_first(project):
    add_rulings(project, ("p3", "q3", True), ("q3", "r3", True), ("p3", "r3", False))
    result = refresh_entity_snapshot(project)
    assert result.snapshot.counts["broken"] == 1
    first = browsing.list_entities(result).select("entity_id", "contradicted").row(0)
    assert first == (get_entity_ids(project)["p3"], True)


def test_confirming_an_entity_resolves_its_label_conflict(project):
    add_rulings(project, ("p3", "q3", True), ("q3", "r3", True), ("p3", "r3", False))
    editing.confirm_entity(refresh_entity_snapshot(project), get_admin(project), get_entity_ids(project)["p3"])
    assert refresh_entity_snapshot(project).snapshot.counts["broken"] == 0


def test_edit_is_rejected_between_an_upload_and_its_run(project):
    add_dataset(project, make_planted_table().reverse())
    with pytest.raises(InputError, match="newer version"):
        split_off_records(project, "p0")


@pytest.mark.parametrize(("record_ids", "message"), [(["p0", "p1"], "has changed"), (["p10", "q10"], "at least one")])
def test_invalid_split_saves_nothing(project, record_ids, message):
    with pytest.raises(InputError, match=message):
        split_off_records(project, *record_ids)
    assert not project.ruling_batches.exists()


def test_split_with_two_sources_separates_only_the_selected_record():
    project = make_planted_project("link")
    previous_ids = get_entity_ids(project)
    split_off_records(project, "r0")
    entity_ids = get_entity_ids(project)
    assert entity_ids["r0"] != entity_ids["p0"] == previous_ids["q0"]


@pytest.mark.parametrize(("record_id", "message"), [("p41", "all in one table"), ("p10", "holds no duplicates")])
def test_merge_outside_the_pair_space_is_rejected(record_id, message):
    project = make_planted_project("link")
    set_cardinality(project, "one-to-one")
    with pytest.raises(InputError, match=message):
        merge_by_record_ids(project, "p40", record_id)


def test_two_matches_in_a_duplicate_free_source_are_a_label_conflict():
    project = make_planted_project("link")
    set_cardinality(project, Project.Cardinality.ONE_TO_ONE)
    run_project(project)
    add_rulings(project, ("p10", "q10", True), ("p11", "q10", True))
    assert refresh_entity_snapshot(project).snapshot.counts["broken"] == 2


@pytest.mark.parametrize("max_complete_size", [edits.MAX_COMPLETE_EDIT_SIZE, 1])
@pytest.mark.parametrize("is_removed", [True, False])
def test_merge_holds_among_its_unchanged_records(client, project, monkeypatch, max_complete_size, is_removed):
    monkeypatch.setattr(edits, "MAX_COMPLETE_EDIT_SIZE", max_complete_size)
    merge_by_record_ids(project, "p10", "p40")
    table = make_planted_table()
    upload_and_run(project, without_records(table, "p10") if is_removed else with_cell(table, "p10", "city", "Other"))
    entity_ids = get_entity_ids(project)
    assert entity_ids["q10"] == entity_ids["p40"]
    assert "Changed or removed since: 1 of its records" in client.get(get_page_url(project, "entities/edits/")).text


def test_split_holds_among_its_unchanged_records():
    table = pl.concat([make_planted_table(), with_id_prefix(make_planted_table()[0], "s")])
    project = make_planted_project(table=table)
    merge_by_record_ids(project, "p0", "p40")
    split_off_records(project, "p0", "q0")
    upload_and_run(project, without_records(table, "p0", "r0"))
    entity_ids = get_entity_ids(project)
    assert entity_ids["q0"] != entity_ids["s0"] == entity_ids["p40"]


def post_undo(client, batch):
    return client.post(get_page_url(batch.project, f"entities/edits/{batch.pk}/undo/"), follow=True)


def test_undo_names_the_later_edit_that_repeats_it(client, project):
    previous_ids = get_entity_ids(project)
    first, second = merge_by_record_ids(project, "p40", "p41"), merge_by_record_ids(project, "p40", "p42")
    assert f"done later: “{second.note}”" in post_undo(client, first).text
    assert "done later" not in post_undo(client, second).text
    assert get_entity_ids(project) == previous_ids


def test_undo_does_not_name_a_later_edit_within_one_part(client, project):
    merge = merge_by_record_ids(project, "p0", "p40")
    split_off_records(project, "p40")
    post_edit(client, project, "p0", "confirm")
    assert "done later" not in post_undo(client, merge).text


@pytest.mark.parametrize("id_column", ["id", ""])
def test_edits_survive_an_added_column(id_column):
    table = make_planted_table().drop([] if id_column else ["id"])
    project = make_project(data=False, run=False)
    dataset = uploads.add_dataset(project, "a", make_csv_file(table), None, id_column)
    run_project(project)
    record_ids = records.load_record_ids(dataset)
    merge_by_record_ids(project, record_ids[10], record_ids[1])
    split_off_records(project, record_ids[2])
    run_project(project)
    expected = get_entity_ids(project)
    assert expected[record_ids[10]] == expected[record_ids[1]] and expected[record_ids[2]] != expected[record_ids[62]]
    upload_and_run(project, table.with_columns(exported=pl.lit("2026-01-01")))
    assert get_entity_ids(project) == expected
