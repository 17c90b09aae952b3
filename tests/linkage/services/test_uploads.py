import io
from datetime import date

import polars as pl
import pytest
from django.core.files.base import ContentFile

from linkage.engine.errors import InputError
from linkage.engine.io.readers import ReadOptions
from linkage.services.datasets import records, uploads
from linkage.storage import files as storage
from tests.support.factories import add_dataset, make_csv_file, make_project
from tests.support.workbooks import make_workbook

PEOPLE = {"ref": ["0033", "7", "x/1"], "name": ["Ada King", "NA", "Ada Byron"], "town": ["Leeds", None, "York"]}


@pytest.fixture
def project(db):
    return make_project(data=False)


def test_records_are_loaded_by_id_with_raw_values(project):
    records_by_id = records.load_records_by_id(add_dataset(project, PEOPLE), ["7", "0033", "33", "zzz"])
    assert {record_id: record.values for record_id, record in records_by_id.items()} == {
        "0033": {"name": "Ada King", "town": "Leeds"},
        "7": {"name": "NA", "town": None},
    }


def test_headers_may_equal_the_stored_column_names(project):
    table = {"key": ["a b", "a b"], "row": ["1", "1"], "hash": ["x", "y"], "c0": ["u", "v"]}
    assert records.load_sources([add_dataset(project, table)]).sources[0].frame.to_dict(as_series=False) == table


def test_search_requires_every_word(project):
    assert records.search_records([add_dataset(project, PEOPLE)], "ADA york").to_list() == [2]


def test_search_text_is_not_a_regular_expression(project):
    assert records.search_records([add_dataset(project, PEOPLE)], ".*").is_empty()


def test_new_version_inherits_the_id_column(project):
    uploads.add_dataset(project, "a", make_csv_file(PEOPLE), None, id_column="name")
    newer = add_dataset(project, PEOPLE)
    assert (newer.version, newer.id_column) == (2, "name")
    assert project.get_current_datasets() == [newer]


def test_draft_is_not_a_current_dataset(project):
    first = add_dataset(project, PEOPLE)
    uploads.upload_draft(project, "a", make_csv_file(PEOPLE), None)
    assert project.get_current_datasets() == [first]


def test_accepted_version_is_immutable(project):
    dataset = add_dataset(project, PEOPLE)
    uploads.reparse_draft(dataset, ReadOptions(header_row=0))
    uploads.discard_draft(dataset)
    assert records.scan_raw_cells(project.get_current_datasets()[0]).collect().to_dict(as_series=False) == PEOPLE


def test_upload_with_duplicate_ids_stores_nothing(project):
    with pytest.raises(InputError, match="line 3"):
        uploads.add_dataset(project, "a", ContentFile(b"id,name\n1,a\n1,b\n", "a.csv"), None, id_column="id")
    assert not project.datasets.exists()
    assert not list(storage.get_storage_path(project.directory).rglob("*.*"))


def test_invalid_id_column_is_skipped_with_a_note(project):
    dataset = add_dataset(project, {"ID": ["1", "1"], "name": ["Ann", "Bo"]})
    assert dataset.id_column == ""
    assert "already used on line 2" in dataset.notes[0]


def test_large_file_is_parsed_in_a_job(project, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_INLINE_BYTES", 10)
    draft = uploads.upload_draft(project, "a", make_csv_file(PEOPLE), None)
    assert draft.job.done
    assert uploads.accept_draft(draft, None).record_count == 3


@pytest.fixture
def workbook_dataset(project):
    workbook = io.BytesIO()
    born = pl.DataFrame({"id": ["a", "b"], "born": [date(1926, 8, 2), None], "name": ["Ann", "Bo"]})
    born.write_excel(workbook, dtype_formats={pl.Date: "mm/dd/yy"})
    return uploads.add_dataset(project, "a", ContentFile(workbook.getvalue(), "a.xlsx"), None)


def test_workbook_dates_are_displayed_in_their_cell_format(workbook_dataset):
    assert records.load_records_by_id(workbook_dataset, ["a"])["a"].values == {"born": "08/02/26", "name": "Ann"}


def test_workbook_dates_are_compared_with_the_full_year(workbook_dataset):
    assert records.load_sources([workbook_dataset]).sources[0].frame.rows() == [("1926-08-02", "Ann"), (None, "Bo")]


@pytest.mark.parametrize("column", ["customer_id", "Kundennummer"])
def test_repeated_value_in_an_id_candidate_gets_a_note(project, column):
    draft = uploads.upload_draft(project, "a", ContentFile(f"{column},name\nC1,Ann\nC2,Bo\nC1,Cy\n", "a.csv"), None)
    assert draft.id_column == ""
    assert "line 4: the id “C1” is already used on line 2" in draft.notes[0]


def test_first_column_with_few_distinct_codes_gets_no_id_note(project):
    draft = uploads.upload_draft(project, "a", ContentFile("ward_code,name\nW1,Ann\nW1,Bo\nW1,Cy\n", "a.csv"), None)
    assert draft.notes == []


def test_id_over_the_length_limit_is_rejected(project):
    file = ContentFile(f"id,name\n{'a' * 1000},Ann\n{'é' * 501},Bo\n".encode(), "a.csv")
    assert "line 3: the id in “id” is over 1,000 bytes" in uploads.upload_draft(project, "a", file, None).problem


def test_sheets_are_offered_when_the_first_is_unreadable(project):
    content = make_workbook(
        First=[["name", "name"], ["Ann", "Lee"], ["Bo", "Ng"]], Second=[["id", "name"], ["1", "Cy"]]
    )
    draft = uploads.upload_draft(project, "a", ContentFile(content, "a.xlsx"), None)
    assert "both called “name”" in draft.problem
    assert draft.sheet_names == ["First", "Second"]
