import polars as pl
import pytest

from linkage.models import MergeRules
from linkage.services.entities import merged_records
from tests.annotations.results.helpers import (
    get_entity_ids,
    get_merged_row,
    get_page_url,
    make_planted_project,
    make_planted_table,
    upload_and_run,
    with_cell,
)
from tests.support.factories import get_admin

pytestmark = pytest.mark.django_db


def make_dated_table():
    """q0 is the newest record of its entity, and has a street of its own."""
    table = with_cell(make_planted_table(), "q0", "street", make_planted_table()["street"][0] + "x")
    return with_cell(table.with_columns(seen=pl.lit("28/12/2019")), "q0", "seen", "13/02/2020")


def test_newest_rule_selects_the_record_with_the_latest_date():
    project = make_planted_project(table=make_dated_table())
    assert get_merged_row(project, "p0")["street source"] == "p0"
    MergeRules.objects.create(project=project, by_column={"street": "newest"}, date_column="seen")
    row = get_merged_row(project, "p0")
    assert (row["street"][-1], row["street source"]) == ("x", "q0")


def test_preferred_source_rule_applies_to_matched_columns():
    project = make_planted_project("link")
    MergeRules.objects.create(project=project, by_column={"last_name": "preferred_source"}, sources=["b"])
    row = get_merged_row(project, "p10")
    assert (row["last_name source"], row["first_name source"]) == ("B:q10", "A:p10")
    assert "surname" not in row


def test_newest_rule_requires_a_date_column(client, project):
    data = {f"rule_{index}": "newest" for index in range(make_planted_table().width - 1)}
    assert "Choose the date" in client.post(get_page_url(project, "entities/rules/"), data).text
    client.post(get_page_url(project, "entities/rules/"), data | {"date_column": "birth_date"})
    assert merged_records.get_merge_settings(project).get_rules("city") == ["newest"]


def test_ambiguous_date_order_is_reported_wherever_the_column_is_used(client):
    ambiguous_dates = pl.format("0{}/11/2020", pl.col("id").str.slice(1).cast(int) % 9 + 1)
    project = make_planted_project(table=make_planted_table().with_columns(seen=ambiguous_dates))
    client.force_login(get_admin(project))
    warning = "the dates in “seen” could have the day or the month first"
    assert warning in client.get(get_page_url(project, f"runs/{project.current_run.pk}/"), follow=True).text
    assert warning not in client.get(get_page_url(project, "entities/rules/")).text
    MergeRules.objects.create(project=project, date_column="seen")
    assert warning in client.get(get_page_url(project, "entities/rules/")).text


@pytest.mark.parametrize(("rule", "setting"), [("newest", "date_column"), ("preferred_source", "source_column")])
def test_rule_without_its_column_is_reported_as_the_default(client, rule, setting):
    project = make_planted_project(table=make_dated_table())
    MergeRules.objects.create(project=project, by_column={"street": rule}, sources=["13/02/2020"], **{setting: "seen"})
    upload_and_run(project, make_dated_table().drop("seen"))
    client.force_login(get_admin(project))
    entity_page = client.get(get_page_url(project, f"entities/{get_entity_ids(project)['p0']}/"))
    report = client.get(get_page_url(project, "downloads/report/"))
    assert {value.rule_description for value in entity_page.context["values"]} == {"Most common"}
    assert list(report.context["columns_by_rule"]) == ["Most common"]
    for page in report, client.get(get_page_url(project, "entities/rules/")):
        assert "“seen”, which this version of the data lacks" in page.text


def test_form_saves_fallbacks_groups_and_aggregates(client):
    table = with_cell(make_dated_table(), "q0", "city", None).with_columns(spent=pl.lit("0.10"))
    project = make_planted_project(table=table)
    client.force_login(get_admin(project))
    url, columns = get_page_url(project, "entities/rules/"), table.drop("id").columns
    rules = {"street": "newest", "city": "with:street", "spent": "sum"}
    data = {f"rule_{index}": rules.get(column, "most_common") for index, column in enumerate(columns)}
    data |= {"date_column": "seen", f"fallback_{columns.index('street')}_1": "longest"}
    page = client.post(url, data, follow=True)
    assert {name: page.context["form"][name].value() for name in data} == data
    row = get_merged_row(project, "p0")
    assert (row["street source"], row["city"], row["spent"], row["spent source"]) == ("q0", None, "0.30", "sum")
    assert "can have no other rule" in client.post(url, data | {f"fallback_{columns.index('spent')}_1": "longest"}).text
    assert "Give “city” a rule" in client.post(url, data | {f"rule_{columns.index('street')}": "with:city"}).text
