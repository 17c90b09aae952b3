import threading
from collections import Counter
from dataclasses import replace
from datetime import timedelta
from io import StringIO

import pytest
from django.contrib.auth.models import User
from django.core.files.base import ContentFile
from django.core.management import CommandError, call_command
from django.db import connection

from annotations.models import Status
from annotations.services.review.synchronization import synchronize_queue
from linkage.engine.errors import InputError
from linkage.jobs import queue as jobs
from linkage.models import Project, Role
from linkage.services.datasets import uploads as datasets
from linkage.services.maintenance import staging
from linkage.services.runs import lifecycle as runs
from linkage.storage import files as storage
from tailor_web.archives import exporting, importing, reading
from tests.annotations.helpers import make_columns, make_queue, vote_on_next_pair
from tests.support.factories import get_admin, make_csv_file, make_user
from tests.tailor_web.archives.helpers import (
    count_rows_and_files,
    edit_archive,
    export_archive,
    with_manifest,
    with_value,
)


@pytest.fixture
def original_project(db):
    """It needs two votes a pair, and has one."""
    project, (annotator,), _ = make_queue(annotators=1)
    vote_on_next_pair(project, annotator, "match")
    return project


@pytest.fixture
def archive(original_project, tmp_path):
    return export_archive(original_project, tmp_path)


@pytest.fixture
def importer(client, db):
    client.force_login(user := make_user("importer", creates_projects=True))
    return user


def submit_archive(client, file, **user_choices):
    page = client.post("/projects/import/upload/", {"file": file}, follow=True)
    return client.post("/projects/import/", user_choices, follow=True) if "Who is who" in page.text else page


def import_through_pages(client, archive, **user_choices):
    return submit_archive(client, ContentFile(archive.read_bytes(), "project.zip"), **user_choices).context["project"]


def test_equal_username_does_not_map_to_an_account(client, importer, original_project, archive):
    voter = original_project.votes.get().user
    project = import_through_pages(client, archive)
    new_account = project.votes.get().user
    assert new_account.username == f"{voter}.imported"
    assert [item.user for item in project.memberships.all() if item.user.has_usable_password()] == [importer]
    synchronize_queue(project)
    assert project.queued_pairs.get().status == Status.STARTED


def test_second_import_gets_a_unique_name(client, importer, original_project, archive):
    assert [import_through_pages(client, archive).name for _ in range(2)] == [
        original_project.name,
        f"{original_project.name} (2)",
    ]


def test_only_a_site_admin_may_map_a_user_to_another_account(client, importer, original_project, archive):
    other = make_user("other")
    response = submit_archive(client, ContentFile(archive.read_bytes(), "project.zip"), person_1=other.pk)
    assert response.context["form"].errors and ">other<" not in response.text
    User.objects.filter(pk=importer.pk).update(is_superuser=True)
    assert (
        "cannot become one account"
        in client.post("/projects/import/", {"person_0": other.pk, "person_1": other.pk}).text
    )
    project = import_through_pages(client, archive, person_0=importer.pk, person_1=other.pk)
    assert project.votes.get().user == other
    assert set(project.memberships.values_list("user", "role")) == {
        (importer.pk, Role.ADMIN),
        (other.pk, Role.ANNOTATOR),
    }


def test_invalid_archive_is_rejected_without_side_effects(client, importer, original_project, archive):
    other_project, _, (other_pair,) = make_queue()
    other_file = other_project.datasets.get().records_file
    damaged = {
        "a file of another project": with_value("linkage.dataset", "records_file", other_file),
        "a path out of the project": with_value("linkage.dataset", "records_file", f"../../{other_file}"),
        "a member out of the folder": lambda members: members.update({"files/../../escaped": b"x"}),
        "a row of another project": with_value("annotations.vote", "pair", other_pair.pk),
        "an account of this installation": with_value("annotations.vote", "user", importer.pk),
        "an unknown answer": with_value("annotations.vote", "answer", "perhaps"),
        "a time that is none": with_value("annotations.vote", "created_at", 7),
        "a missing value": with_value("annotations.vote", "fingerprint", None),
        "missing rows": lambda members: members.update({"rows/annotations.vote.jsonl": b""}),
        "a missing table": lambda members: members.pop("rows/annotations.ruling.jsonl"),
        "a backup": with_manifest(format="Tailor backup"),
    }
    cases = {name: (edit_archive(archive, change), "or it is damaged") for name, change in damaged.items()} | {
        "a later version": (edit_archive(archive, with_manifest(version=99)), "from a newer Tailor"),
        "other columns": (edit_archive(archive, with_manifest(columns={})), "or it is damaged"),
        "cut short": (ContentFile(archive.read_bytes()[:-40], "project.zip"), "or it is damaged"),
        "a table": (make_csv_file(make_columns()), "not a Tailor project archive"),
    }
    previous_state = count_rows_and_files()
    for name, (file, message) in cases.items():
        assert message in submit_archive(client, file).text, name
        assert count_rows_and_files() == previous_state, name


def test_oversized_archive_is_rejected_before_extraction(client, importer, archive, monkeypatch):
    monkeypatch.setattr(reading, "ARCHIVE_FORMAT", replace(reading.ARCHIVE_FORMAT, max_bytes=10**6))
    large = edit_archive(archive, lambda members: members.update({"files/large": bytes(10**6)}))
    assert "the most that Tailor imports" in client.post("/projects/import/upload/", {"file": large}, follow=True).text


def interrupt_import(archive, importer):
    """Returns the staging directory."""

    def crash(stage, fraction):
        if fraction > 0.5:
            raise SystemExit

    directory = importing.stage_archive(ContentFile(archive.read_bytes()))
    with pytest.raises(SystemExit):
        importing.import_staged_archive(crash, directory, importer.pk, {})
    return directory


def test_interrupted_import_is_invisible(importer, archive):
    interrupt_import(archive, importer)
    assert Project.objects.count() == 2
    assert not importer.memberships.exists()


def test_retried_import_replaces_the_partial_project(importer, archive):
    previous_user_count = User.objects.count()
    importing.import_staged_archive(jobs.ignore_progress, interrupt_import(archive, importer), importer.pk, {})
    assert Project.objects.count() == 2
    assert importer.memberships.get().project.votes.count() == 1
    assert User.objects.count() == previous_user_count + 2


def test_abandoned_import_is_deleted_after_its_timeout(importer, archive):
    previous_state = count_rows_and_files()
    interrupt_import(archive, importer)
    staging.discard_abandoned_directories(timedelta(hours=1))
    assert Project.objects.count() == 2
    staging.discard_abandoned_directories(timedelta(seconds=-1))
    assert count_rows_and_files() == previous_state


def test_another_databases_files_are_never_overwritten(importer, original_project, archive):
    storage.write_json(f"projects/{original_project.pk + 1}/theirs.json", 1)
    previous_state = count_rows_and_files()
    with pytest.raises(CommandError, match="a directory of its own"):
        call_command("import_project", archive, admin="importer")
    assert count_rows_and_files() == previous_state


def test_unfinished_runs_and_drafts_are_not_exported(client, importer, original_project, tmp_path, settings):
    settings.JOBS_INLINE = False
    runs.start_run(original_project, get_admin(original_project))
    datasets.upload_draft(original_project, "a", make_csv_file(make_columns()), None)
    settings.JOBS_INLINE = True
    project = import_through_pages(client, export_archive(original_project, tmp_path))
    assert (project.runs.count(), project.datasets.get().version) == (0, 1)


def test_export_reads_a_snapshot_without_blocking_writers(
    transactional_db, client, importer, original_project, tmp_path
):
    def write_concurrently():
        vote_on_next_pair(original_project, get_admin(original_project), "match")
        storage.delete_files(original_project.datasets.get().upload_file)
        connection.close()

    def progress(stage, fraction):
        if fraction == 0:
            (thread := threading.Thread(target=write_concurrently)).start()
            thread.join()

    exporting.write_archive(progress, original_project, tmp_path / "project.zip")
    project = import_through_pages(client, tmp_path / "project.zip")
    assert (original_project.votes.count(), project.votes.count(), project.queued_pairs.get().votes_counted) == (
        2,
        1,
        1,
    )
    assert (
        storage.get_storage_path(project.datasets.get().upload_file).read_bytes()
        == make_csv_file(make_columns()).read()
    )


@pytest.fixture
def solo_archive(db, tmp_path):
    """Its only member has settled one pair, sent two to adjudication and left one."""
    project, _, _ = make_queue(pairs=4, annotators=0)
    for answer in "match", "unsure", "skip":
        vote_on_next_pair(project, get_admin(project), answer)
    return export_archive(project, tmp_path)


def assert_review_continues(project, user):
    vote_on_next_pair(project, user, "match")
    statuses = project.queued_pairs.values_list("status", flat=True)
    assert Counter(statuses) == {Status.SETTLED: 2, Status.DISPUTED: 2}


def test_sole_member_is_replaced_by_the_importer_on_the_page(client, importer, solo_archive):
    upload = {"file": ContentFile(solo_archive.read_bytes(), "project.zip")}
    form = client.post("/projects/import/upload/", upload, follow=True).context["form"]
    page = client.post("/projects/import/", {field.name: field.initial for field in form}, follow=True)
    assert_review_continues(page.context["project"], importer)


def test_sole_member_is_replaced_by_the_admin_of_the_command(importer, solo_archive):
    call_command("import_project", solo_archive, admin="importer", stdout=StringIO())
    assert_review_continues(importer.memberships.get().project, importer)


def test_queued_import_without_its_upload_asks_for_it_again(importer):
    with pytest.raises(InputError, match="Upload it again"):
        importing.import_staged_archive(jobs.ignore_progress, "staging/restored", importer.pk, {})


def test_duplicate_row_id_is_rejected(client, importer, archive):
    def duplicate_last_row(members):
        rows = members["rows/linkage.activity.jsonl"].splitlines()
        members["rows/linkage.activity.jsonl"] = b"\n".join([rows[-1], *rows[1:]])

    assert "or it is damaged" in submit_archive(client, edit_archive(archive, duplicate_last_row)).text
