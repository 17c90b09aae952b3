from io import BytesIO

import polars as pl
import pytest
from django.core.files.base import ContentFile
from django.db import connection
from xlsxwriter import Workbook

from annotations.services.erasure import search
from annotations.services.erasure.scope import find_scope
from annotations.services.labels import imports
from linkage.engine.errors import InputError
from linkage.engine.progress import ignore_progress
from linkage.models import Blocklist
from linkage.services.databases.sources import refresh_source
from linkage.services.datasets import uploads
from linkage.services.maintenance import staging
from tailor_web import backups
from tailor_web.archives import importing
from tests.annotations.erasure.helpers import SURNAME, erase_records, list_record_ids, make_table
from tests.annotations.results.helpers import with_cell, with_id_prefix
from tests.annotations.schedules.helpers import connect_people_table
from tests.support.factories import add_dataset, get_admin, make_csv_file, make_project
from tests.support.stored_text import decode_file, find_stored_text
from tests.tailor_web.archives.helpers import export_archive

pytestmark = pytest.mark.django_db
TABLE = make_table()
UNKEYED_TABLE = TABLE.drop("id")


def make_erased_project(table):
    project = make_project(data=[table], run=False)
    erase_records(project, list_record_ids(project.datasets.get())[1])
    return project


def assert_upload_omits_the_record(project, table, **options):
    dataset = uploads.add_dataset(project, "a", make_csv_file(table), get_admin(project), **options)
    assert (dataset.record_count, dataset.erased_count) == (len(table) - 1, 1)
    assert find_stored_text(SURNAME) == set()


@pytest.mark.parametrize(
    ("first_table", "later_table", "id_column"),
    [
        pytest.param(TABLE, with_cell(TABLE, "r1", "town", "Elsewhere"), None, id="changed values"),
        pytest.param(TABLE, with_id_prefix(TABLE, "new"), None, id="new ids"),
        pytest.param(TABLE, with_cell(TABLE, "r1", "town", "Elsewhere"), "", id="id column not selected"),
        pytest.param(UNKEYED_TABLE, UNKEYED_TABLE.reverse().select("code", "town", "name"), "", id="reordered"),
        pytest.param(UNKEYED_TABLE, UNKEYED_TABLE.rename({"name": "who"}), "", id="renamed column"),
        pytest.param(UNKEYED_TABLE, TABLE, "id", id="added id column"),
        pytest.param(*(UNKEYED_TABLE.with_columns(day=pl.lit(day)) for day in "12"), "", id="other export date"),
    ],
)
def test_later_upload_omits_the_record(first_table, later_table, id_column):
    assert_upload_omits_the_record(make_erased_project(first_table), later_table, id_column=id_column)


def test_blocklist_survives_an_archive_into_an_installation_with_another_key(tmp_path, settings):
    project = make_erased_project(TABLE)
    archive, admin = export_archive(project, tmp_path), get_admin(project)
    settings.SECRET_KEY = "another installation"
    directory = staging.create_staging_directory()
    imported = importing.import_archive(ignore_progress, archive, directory, admin, {admin.username: admin.pk})
    assert imported.erasures.get().receipt == project.erasures.get().receipt
    assert_upload_omits_the_record(imported, TABLE)


@pytest.mark.sqlite
def test_database_refresh_omits_the_record(postgresql):
    project = connect_people_table(postgresql)
    source = project.database_sources.get()
    record_count = refresh_source(source, None, ignore_progress).record_count
    assert find_stored_text("code29")
    erase_records(project, "p29")
    assert refresh_source(source, None, ignore_progress).record_count == record_count - 1
    assert find_stored_text("code29") == set()


def test_equal_record_with_its_own_id_stays():
    project = make_project(data=[TABLE], run=False)
    erase_records(project, "r2")
    assert set(list_record_ids(add_dataset(project, TABLE))) == set(TABLE["id"]) - {"r2"}


def test_exact_repeats_without_ids_go_together_with_their_content_hash():
    project = make_project(data=[UNKEYED_TABLE], run=False)
    record_id = list_record_ids(project.datasets.get())[2]
    assert erase_records(project, record_id).receipt["records"] == 2
    assert find_stored_text(record_id.partition("-")[0], "Family2") == set()


def test_record_is_erased_from_a_version_that_had_no_id_column():
    project = make_project(data=[UNKEYED_TABLE], run=False)
    uploads.add_dataset(project, "a", make_csv_file(TABLE), get_admin(project), "id")
    erase_records(project, "r1")
    assert find_stored_text(SURNAME) == set()


def test_preview_offers_the_earlier_form_of_a_changed_record_without_an_id():
    project = make_project(data=[UNKEYED_TABLE], run=False)
    dataset = add_dataset(project, with_cell(TABLE, "r1", "town", "Elsewhere").drop("id"))
    (related,) = search.find_related_records(find_scope(project, [("a", list_record_ids(dataset)[1])]))
    assert (related.dataset.version, related.values["code"]) == (1, "secret7")


def test_repeat_of_an_erased_id_is_no_error():
    project = make_erased_project(TABLE)
    assert add_dataset(project, pl.concat([TABLE, TABLE[1]])).erased_count == 2


def test_upload_of_only_erased_records_is_rejected():
    project = make_erased_project(TABLE)
    with pytest.raises(InputError, match="was erased"):
        add_dataset(project, TABLE[1])
    assert find_stored_text(SURNAME) == set()


def test_unread_sheet_of_another_source_goes():
    with Workbook(content := BytesIO()) as workbook:
        make_table(40).tail(30).write_excel(workbook, "other")
        TABLE.head(2).write_excel(workbook, "unread")
    project = make_project("link", [TABLE], run=False)
    assert uploads.add_dataset(project, "b", ContentFile(content.getvalue(), "b.xlsx"), None).record_count == 30
    erase_records(project, "r1")
    assert find_stored_text(SURNAME) == set()


def test_later_label_file_loses_the_erased_id_and_its_values():
    project = make_erased_project(make_table(id_prefix="person"))
    labels = f"id_a,id_b,match,name\nperson1,person2,N,{SURNAME}\nperson2,person3,Y,\n"
    label_import = imports.upload_label_file(project, get_admin(project), ContentFile(labels.encode(), "labels.csv"))
    assert sum(label_import.counts.values()) == label_import.counts["new"] == 1
    assert find_stored_text(SURNAME, "person1,", "'person1'") == set()


@pytest.mark.sqlite
def test_blocklist_is_in_a_backup_and_the_values_are_not(transactional_db, tmp_path):
    project = make_erased_project(TABLE)
    (tmp_path / backups.DATABASE_NAME).symlink_to(connection.settings_dict["NAME"])
    (tmp_path / backups.SECRET_KEY_NAME).write_text("key")
    backups.create_backup(tmp_path, backup_path := tmp_path / "backup.zip")
    content = b"".join(content for _, content in decode_file("backup", backup_path.read_bytes()))
    blocklist = Blocklist.objects.get(project=project)
    assert blocklist.key.encode() in content and blocklist.entries[0][-1].encode() in content
    assert SURNAME.lower().encode() not in content.lower()
