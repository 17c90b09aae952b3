import io

import openpyxl
import polars as pl
import pytest

from annotations.services.results import downloads
from annotations.services.results.entities import refresh_entity_snapshot
from linkage.engine.io.readers import read_table
from linkage.engine.io.writers import xlsx
from tests.annotations.results.helpers import (
    build_table,
    get_entity_ids,
    get_page_url,
    make_planted_project,
    make_planted_table,
    merge_by_record_ids,
    split_off_records,
    with_cell,
)
from tests.support.factories import get_admin

pytestmark = pytest.mark.django_db


def post_download(client, project, kind, file_format):
    client.force_login(get_admin(project))
    return client.post(get_page_url(project, "downloads/"), {"kind": kind, "format": file_format}, follow=True)


@pytest.fixture
def edited_project(project):
    split_off_records(project, "r0")
    merge_by_record_ids(project, "p40", "p41")
    return project


@pytest.mark.parametrize("project_kind", ["deduplicate", "link"])
def test_every_download_round_trips_through_its_file(client, project_kind):
    table = with_cell(with_cell(make_planted_table(), "p30", "city", "=1+1"), "p31", "postcode", "0033")
    project = make_planted_project(project_kind, table)
    split_off_records(project, "r0")
    for kind in downloads.get_download_kinds(refresh_entity_snapshot(project)):
        expected = build_table(project, kind).select(pl.col(pl.String, pl.Int64).cast(pl.String))
        for file_format in ("csv", "xlsx", "parquet") if kind == "table-a" else ("xlsx",):
            content = post_download(client, project, kind, file_format).getvalue()
            assert read_table(content, f"file.{file_format}").frame.select(expected.columns).equals(expected), kind


def test_uploaded_entity_id_column_is_retained():
    original = make_planted_table().with_columns(entity_id=pl.lit("theirs"))
    project = make_planted_project(table=original)
    downloaded = build_table(project, "table-a")
    assert downloaded.select(original.columns).equals(original)
    assert dict(downloaded.select("id", "entity_id_2").rows()) == get_entity_ids(project)


def test_scored_pairs_give_the_origin_of_each_current_decision(edited_project):
    username = get_admin(edited_project).username
    table = build_table(edited_project, "pairs").select("id_a", "id_b", "decision", "decided_by", "people")
    decisions = table.rows_by_key(["id_a", "id_b"], unique=True)
    assert decisions["p0", "q0"] == ("matched", "model", None)
    assert decisions["p0", "r0"] == ("unmatched", "entity edit", username)
    assert decisions["p40", "p41"] == ("matched", "entity edit", username)


def test_matches_are_the_matched_scored_pairs(edited_project):
    expected = build_table(edited_project, "pairs").filter(decision="matched")
    assert set(build_table(edited_project, "matches").rows()) == set(expected.rows())


def test_unmatched_records_follow_edits(edited_project):
    unmatched_ids = set(build_table(edited_project, "unmatched-a")["id"])
    assert {"r0", "p42"} <= unmatched_ids <= set(get_entity_ids(edited_project)) - {"p0", "p40"}


def test_joined_table_is_a_full_outer_join():
    project = make_planted_project("link")
    split_off_records(project, "q10")
    rows = set(build_table(project, "joined").select("id (A)", "id (B)").rows())
    assert {("p0", "q0"), ("p0", "r0"), ("p10", None), (None, "q10"), ("p59", None)} <= rows
    assert {record_id for row in rows for record_id in row if record_id} == set(get_entity_ids(project))


def test_row_count_of_each_kind_decides_whether_it_needs_a_job(project, monkeypatch):
    monkeypatch.setattr(downloads, "MAX_INLINE_ROWS", 100)
    result, admin = refresh_entity_snapshot(project), get_admin(project)
    assert downloads.request_download(result, admin, "table-a", "csv").job is None
    assert downloads.request_download(result, admin, "pairs", "csv").job


def test_download_built_by_a_job_is_listed_on_the_page(client, project, monkeypatch):
    monkeypatch.setattr(downloads, "MAX_INLINE_ROWS", 0)
    (download,) = post_download(client, project, "table-a", "xlsx").context["downloads"]
    content = client.get(get_page_url(project, f"downloads/{download.pk}/")).getvalue()
    assert openpyxl.load_workbook(io.BytesIO(content)).active.max_row == 86


def test_too_many_rows_for_excel_are_rejected_before_any_work(client, project, monkeypatch):
    monkeypatch.setattr(xlsx, "MAX_ROWS", 10)
    assert "Download it as CSV or Parquet" in post_download(client, project, "table-a", "xlsx").text
    assert not project.downloads.exists()
