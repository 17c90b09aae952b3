import signal

from linkage.services.runs import lifecycle as runs
from tests.annotations.erasure.helpers import QUICK_CONFIG, SURNAME, make_table, queue_erasure
from tests.annotations.results.helpers import get_entity_ids
from tests.faults.conftest import wait_for_job
from tests.support.factories import get_admin, make_project
from tests.support.servers import wait_until
from tests.support.stored_text import find_stored_text


def test_erasure_waits_for_a_run_and_survives_kill_9_between_files_and_rows(start_worker, blocked_jobs, tmp_path):
    project = make_project(data=[make_table()], run=False)
    first_worker = start_worker()
    run = runs.start_run(project, get_admin(project), QUICK_CONFIG)
    blocked_jobs.wait_for_start()
    erasure = queue_erasure(project, "r1")
    wait_until(project.erasures.filter(job__stage__startswith="Waiting").exists)

    blocked_jobs.release()
    wait_until((tmp_path / "blocked").exists)
    first_worker.stop(signal.SIGKILL)
    second_worker = start_worker()

    job = wait_for_job(erasure.job)
    assert (job.status, job.attempts) == ("done", 2)
    project.refresh_from_db()
    assert project.current_run == run and set(get_entity_ids(project)) == set(make_table()["id"]) - {"r1"}
    assert find_stored_text(SURNAME) == set()
    assert SURNAME not in first_worker.output + second_worker.output
