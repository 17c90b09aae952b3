import polars as pl
import pytest

from tests.annotations.results.helpers import (
    generate_distinct_people,
    get_entity_ids,
    get_page_url,
    get_record_index,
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

pytestmark = pytest.mark.django_db


def test_restored_id_is_assigned_once(project):
    merge_by_record_ids(project, "p10", "p1")
    split_off_records(project, "p10")
    split_off_records(project, "q10")
    entity_ids = get_entity_ids(project)
    assert len({entity_ids["p1"], entity_ids["p10"], entity_ids["q10"]}) == 3


def test_ids_persist_through_a_changed_reordered_version(project):
    split_off_records(project, "r1")
    expected = get_entity_ids(project)
    expected["new0"] = expected["p40"]
    del expected["p2"]
    table = without_records(with_cell(make_planted_table(), "q7", "city", "Elsewhere"), "p2")
    run = upload_and_run(project, pl.concat([table, with_id_prefix(make_planted_table()[40], "new")]).reverse())
    assert run.summary["fresh_records"] == 2
    assert get_entity_ids(project) == expected


def test_returning_record_id_with_other_content_does_not_take_an_id_in_use(project):
    table = without_records(make_planted_table(), "q10")
    upload_and_run(project, table)
    other_person = generate_distinct_people(seed=1)[0].with_columns(id=pl.lit("q10"))
    assert upload_and_run(project, pl.concat([table, other_person])).updated_from
    entity_ids = get_entity_ids(project)
    assert list(entity_ids.values()).count(entity_ids["q10"]) == 1


@pytest.mark.parametrize(("separated", "remaining"), [("p10", "q10"), ("q10", "p10")])
def test_id_of_an_evenly_split_entity_stays_with_the_remaining_record(project, separated, remaining):
    previous_ids = get_entity_ids(project)
    split_off_records(project, separated)
    entity_ids = get_entity_ids(project)
    assert entity_ids[remaining] == previous_ids[remaining] != entity_ids[separated]


def test_ids_are_restored_after_a_wrong_upload(project):
    expected = get_entity_ids(project)
    assert upload_and_run(project, with_id_prefix(make_planted_table(), "other")).summary["fresh_records"] is None
    assert not set(get_entity_ids(project).values()) & set(expected.values())
    upload_and_run(project, make_planted_table().reverse())
    assert get_entity_ids(project) == expected


def test_merged_id_redirects_to_its_successor(client, project):
    previous_ids = get_entity_ids(project)
    merge_by_record_ids(project, "p10", "p1")
    response = client.get(get_page_url(project, f"entities/{previous_ids['p10']}/"))
    assert response.url == get_page_url(project, f"entities/{previous_ids['p1']}/")


def test_unassigned_id_is_not_found(client, project):
    assert client.get(get_page_url(project, f"entities/{10**30}/")).status_code == 404


def get_entity_page(client, project, entity_id):
    return client.get(get_page_url(project, f"entities/{entity_id}/"))


def test_page_of_an_entity_whose_records_were_removed_has_a_notice(client, project):
    entity_id = get_entity_ids(project)["p40"]
    # The id is retired and restored first, so its history holds a merge that no longer applies.
    undo_edit(merge_by_record_ids(project, "p40", "p0"))
    upload_and_run(project, without_records(make_planted_table(), "p40"))
    page = get_entity_page(client, project, entity_id)
    assert "not in the current version" in page.text
    assert page.context["events"] == client.get(get_page_url(project, "entities/history/")).context["events"]


def test_merged_id_does_not_redirect_once_its_successor_is_split(client, project):
    entity_id = get_entity_ids(project)["p40"]
    merge_by_record_ids(project, "p40", "p0")
    merge_by_record_ids(project, "p10", "p0")
    split_off_records(project, "p40", "p10", "q10")
    page = get_entity_page(client, project, entity_id)
    assert "may now be in more than one" in page.text
    assert page.context["events"][0]["to_id"] == get_entity_ids(project)["p40"]


def test_split_of_the_larger_part_names_the_ids_of_the_history(client, project):
    indices = [get_record_index(project, record_id) for record_id in ("p0", "q0")]
    page = post_edit(client, project, "p0", "split", records=indices)
    (event,) = page.context["events"]
    assert f"entity {event['from_id']}</a>, and the rest is entity {event['to_id']}." in page.text
