import polars as pl
import pytest

from tests.annotations.results.helpers import (
    get_merged_row,
    get_record_index,
    make_planted_project,
    make_planted_table,
    merge_by_record_ids,
    override_value,
    post_edit,
    split_off_records,
    undo_edit,
    upload_and_run,
    with_cell,
    with_id_prefix,
    without_records,
)
from tests.support.factories import get_admin

pytestmark = pytest.mark.django_db


def test_override_follows_a_merge(project):
    override_value(project, "p10", "city", "Typed")
    merge_by_record_ids(project, "p1", "p10")
    row = get_merged_row(project, "p1")
    assert (row["city"], row["city source"]) == ("Typed", f"chosen by {get_admin(project).username}")


def test_inherited_override_can_be_cleared(project):
    override_value(project, "p10", "city", "Typed")
    merge_by_record_ids(project, "p1", "p10")
    override_value(project, "p1", "city", None)
    assert get_merged_row(project, "p1")["city"] != "Typed"


def test_picked_value_lapses_when_its_record_is_split_off():
    project = make_planted_project(table=with_cell(make_planted_table(), "r1", "sex", "X"))
    override_value(project, "p1", "sex", get_record_index(project, "r1"))
    merge_by_record_ids(project, "p1", "p10")
    assert get_merged_row(project, "p1")["sex"] == "X"
    split_off_records(project, "r1")
    assert get_merged_row(project, "p1")["sex"] != "X"


def test_override_is_set_and_cleared_on_the_entity_page(client, project):
    page = post_edit(client, project, "p0", "value", column="city", value="Elsewhere")
    assert "Elsewhere" in page.text and not page.context["summary"]["confirmed"]
    assert "Elsewhere" not in post_edit(client, project, "p0", "value", column="city", clear="").text


def test_override_follows_a_chain_of_merges(project):
    override_value(project, "p40", "city", "Typed")
    merge_by_record_ids(project, "p40", "p10")
    merge_by_record_ids(project, "p40", "p0")
    merge_by_record_ids(project, "p1", "p2")
    merge_by_record_ids(project, "p1", "p3")
    merge_by_record_ids(project, "p40", "p1")
    assert get_merged_row(project, "p40")["city"] == "Typed"


@pytest.mark.parametrize(("separated", "remaining"), [("p10", "q10"), ("q10", "p10")])
def test_override_stays_with_the_entity_when_a_record_is_split_off(project, separated, remaining):
    override_value(project, "p10", "city", "Typed")
    merge_by_record_ids(project, "p10", "p0")
    split_off_records(project, separated)
    assert get_merged_row(project, remaining)["city"] == "Typed" != get_merged_row(project, separated)["city"]


def test_picked_value_follows_a_correction_of_its_record(project):
    override_value(project, "p0", "city", get_record_index(project, "r0"))
    upload_and_run(project, with_cell(make_planted_table(), "r0", "city", "Corrected"))
    assert get_merged_row(project, "r0")["city"] == "Corrected"


def test_undoing_a_merge_restores_an_override_cleared_since(project):
    override_value(project, "p10", "city", "Typed")
    batch = merge_by_record_ids(project, "p10", "p40")
    override_value(project, "p10", "city", None)
    undo_edit(batch)
    assert get_merged_row(project, "p10")["city"] == "Typed"


def test_override_stays_with_its_id_when_its_records_are_replaced(project):
    override_value(project, "p40", "city", "Typed")
    table = pl.concat([make_planted_table(), with_id_prefix(make_planted_table()[40], "new")])
    upload_and_run(project, table)
    upload_and_run(project, without_records(table, "p40"))
    assert get_merged_row(project, "new0")["city"] == "Typed"
