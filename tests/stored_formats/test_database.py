"""What only a whole 0.1.0 database holds: jobs, name studio data and the ids in its URLs."""

import inspect
import shutil

import pytest
from django.apps import apps

from linkage.jobs import queue as jobs
from linkage.jobs.registry import get_job_function
from linkage.models import Job, Project
from tests.stored_formats.fixtures import EXPECTED, FIXTURE_DIRECTORY
from tests.stored_formats.observations import read_csv_columns

pytestmark = pytest.mark.sqlite


def test_migration_keeps_every_row(migrated_admin):
    row_counts = {label: apps.get_model(label).objects.count() for label in EXPECTED["row_counts"]}
    # 16 of the 48 stored jobs are partitions of a run's comparisons: temporary rows, which 0.1.0 also deleted.
    assert row_counts == EXPECTED["row_counts"] | {"linkage.Job": 32}


def test_every_stored_job_fits_a_registered_function(migrated_admin):
    assert Job.objects.values("function").distinct().count() == 23
    for job in Job.objects.all():
        inspect.signature(get_job_function(job.function)).bind(jobs.ignore_progress, **job.arguments)


def test_pages_keep_their_urls(migrated_client):
    status_codes = {}
    for path in EXPECTED["pages"]:
        response = migrated_client.get(path, follow=True)
        status_codes[path] = response.status_code
        response.getvalue()
    assert status_codes == dict.fromkeys(EXPECTED["pages"], 200)


def test_gold_set_and_name_studio_files_keep_every_column(migrated_client):
    for path, expected_columns in EXPECTED["csv_files"].items():
        columns = read_csv_columns(migrated_client, path)
        assert {name: columns.get(name) for name in expected_columns} == expected_columns, path


def test_export_page_finds_its_finished_job(migrated_client):
    page = migrated_client.get(f"/projects/{EXPECTED['projects']['deduplication']['id']}/settings/export/")
    assert "Save the archive" in page.text


def test_queued_import_is_executed(migrated_admin, tmp_path):
    upload = tmp_path / EXPECTED["staged_upload"]
    upload.parent.mkdir(parents=True)
    shutil.copy(FIXTURE_DIRECTORY / "staged.tailor.zip", upload)
    job = Job.objects.get(function="archive.import", status=Job.Status.QUEUED)

    jobs.execute_job_inline(job.pk)

    job.refresh_from_db()
    assert Project.objects.get(pk=job.result, memberships__user=migrated_admin).datasets.get().record_count == 2
