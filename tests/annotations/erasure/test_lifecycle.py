import sqlite3
import threading
from contextlib import closing

import polars as pl
import pytest
from django.db import connection

from annotations.services.erasure import database, lifecycle, run_files
from annotations.services.publishing import feed
from annotations.services.results.entities import refresh_entity_snapshot
from linkage.jobs import queue as jobs
from linkage.models import Job, Project, Run
from linkage.services.runs import lifecycle as runs
from linkage.storage.locks import lock_project_files
from tests.annotations.erasure.helpers import (
    QUICK_CONFIG,
    SURNAME,
    erase_records,
    execute_erasure,
    make_quick_project,
    make_table,
    queue_erasure,
)
from tests.annotations.helpers import add_to_queue, vote_on_next_pair
from tests.annotations.publishing.helpers import roll_back
from tests.annotations.results.helpers import get_entity_ids
from tests.support.factories import add_dataset, get_admin, make_project, run_project
from tests.support.fixture_cache import call_cached
from tests.support.servers import wait_until
from tests.support.stored_text import find_stored_text
from tests.tailor_web.api.conftest import make_admin_client

RECORD = {"source": "a", "id": "r1"}


@pytest.fixture
def project(db):
    return call_cached(make_quick_project)


def interrupt_erasure(project, monkeypatch, module, function_name):
    """Return an erasure whose job failed on reaching the function."""
    erasure = queue_erasure(project, "r1")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(module, function_name, lambda *arguments: 1 / 0)
        jobs.execute_job_inline(erasure.job_id)
    Job.objects.filter(pk=erasure.job_id).update(status=Job.Status.FAILED)
    project.refresh_from_db()
    return erasure


@pytest.mark.parametrize(
    ("module", "function_name", "expected_status"),
    [(run_files, "plan_snapshots", 200), (database, "_redact_fields", 503), (feed, "erase_records", 503)],
)
def test_interrupted_erasure_completes_when_tried_again(
    project, client, monkeypatch, module, function_name, expected_status
):
    expected_ids = {key: value for key, value in get_entity_ids(project).items() if key != "r1"}
    erasure = interrupt_erasure(project, monkeypatch, module, function_name)
    client.force_login(get_admin(project))
    assert client.get(f"/projects/{project.pk}/entities/").status_code == expected_status
    assert client.get("/").status_code == 200
    assert "Try again" in client.get(erasure.get_absolute_url()).text
    assert "Finished on" in client.post(erasure.get_absolute_url(), follow=True).text
    assert get_entity_ids(Project.objects.get()) == expected_ids
    assert find_stored_text(SURNAME) == set()


def test_closed_project_withholds_its_jobs_and_tells_programs_to_retry(project, monkeypatch, settings):
    settings.JOBS_INLINE = False
    retraining = runs.start_retraining(project)
    erasure = interrupt_erasure(project, monkeypatch, database, "apply_to_database")
    api = make_admin_client(project)
    assert api.get("/entities").headers["Retry-After"] and not Job.objects.startable().exists()
    assert api.get(f"/erasures/{erasure.pk}").json()["status"] == "failed"

    lifecycle.resume_erasures(project)
    execute_erasure(project.erasures.get())
    jobs.execute_job_inline(retraining.job_id)

    assert Project.objects.get().current_run == retraining and api.get("/entities").status_code == 200


def test_api_previews_erases_and_accepts_a_repeated_request(project):
    api = make_admin_client(project)
    preview = api.post("/erasures/preview", records=[RECORD]).json()
    assert preview["records"][0]["values"]["code"] == "secret7" and "Backups" in preview["unreachable"][0]
    erasure = api.post("/erasures", records=[RECORD]).json()
    assert api.get(f"/erasures/{erasure['id']}").json()["status"] == "finished"
    assert erasure["receipt"] == preview["counts"] | {"not_found": 0}
    assert api.post("/erasures", records=[RECORD]).json()["receipt"]["not_found"] == 1
    assert api.get("/erasures").json()["count"] == 2


@pytest.mark.parametrize("records", [[], [{"source": "b", "id": "r1"}], [RECORD, {"source": "a", "id": "typo"}]])
def test_api_rejects_an_invalid_request_whole(db, records):
    project = make_project(data=[make_table()], run=False)
    assert make_admin_client(project).post("/erasures", records=records).status_code in (400, 422)
    assert not project.erasures.exists()


def test_change_feed_reports_the_erasure(project):
    entity_id, cursor = get_entity_ids(project)["r1"], feed.read_changes(project, feed.INITIAL_CURSOR, 100).cursor
    erase_records(project, "r1")
    items = feed.read_changes(project, cursor, 100).items
    assert [(item["event"], item["entity_id"]) for item in items] == [("erased", entity_id)]


def test_rollback_restores_the_entity_ids_but_not_the_record(project):
    first_run, expected = project.current_run, get_entity_ids(project)
    add_dataset(project, make_table().filter(pl.col("id") != "r3"))
    run_project(project, **QUICK_CONFIG)
    erase_records(project, "r1")
    roll_back(Run.objects.get(pk=first_run.pk))
    del expected["r1"]
    assert get_entity_ids(Project.objects.get()) == expected


def test_page_from_before_the_erasure_cannot_edit_by_its_old_record_indices(project, client):
    form = {"data_version": refresh_entity_snapshot(project).data_version, "records": [2]}
    erase_records(project, "r1")
    client.force_login(get_admin(project))
    client.post(f"/projects/{project.pk}/entities/{get_entity_ids(project)['r2']}/split/", form)
    assert get_entity_ids(project)["r2"] == get_entity_ids(project)["r3"]


def start_in_thread(erasure):
    def execute_and_disconnect():
        jobs.execute_job_inline(erasure.job_id)
        connection.close()

    thread = threading.Thread(target=execute_and_disconnect)
    thread.start()
    return thread


def test_erasure_removes_what_a_request_in_progress_saves(transactional_db, settings):
    project = make_project(data=[make_table()], run=False)
    with lock_project_files(settings.MEDIA_ROOT, project.pk):
        thread = start_in_thread(queue_erasure(project, "r1"))
        wait_until(Project.objects.filter(is_erasing=True).exists)
        add_to_queue(project, ("r1", "r2"))
        vote_on_next_pair(project, get_admin(project), "non_match")
    thread.join()
    assert project.erasures.get().receipt["votes"] == 1
    assert find_stored_text(SURNAME) == set()


@pytest.mark.sqlite
def test_erasure_finishes_only_after_an_old_reader_releases_the_write_ahead_log(transactional_db):
    project = make_project(data=[make_table()], run=False)
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM linkage_dataset").fetchall()
        thread = start_in_thread(queue_erasure(project, "r1"))
        wait_until(project.erasures.exclude(receipt={}).filter(project__is_erasing=False).exists)
        assert find_stored_text(SURNAME) == {"database files"} and project.erasures.get().status == "running"
    thread.join()
    assert find_stored_text(SURNAME) == set()
