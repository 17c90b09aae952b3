import os
import signal
import subprocess
from pathlib import Path

import pytest
from celery import Celery
from polars.testing import assert_frame_equal

from annotations.models import Status
from linkage.engine.data.decisions import Thresholds
from linkage.jobs import attempts
from linkage.jobs import queue as jobs
from linkage.models import Job, Worker
from linkage.services.runs import lifecycle as runs
from linkage.services.runs import outputs
from tests.faults import sample_jobs
from tests.faults.conftest import drop_other_connections, is_running, wait_for_job
from tests.support.factories import get_admin, make_project
from tests.support.servers import wait_until


def assert_same_result(run, other):
    for output in (outputs.scan_pairs, outputs.scan_clusters):
        assert_frame_equal(output(run).collect(), output(other).collect(), check_exact=True)


def test_a_run_survives_kill_9_of_its_process_and_then_of_its_worker(start_worker, blocked_jobs):
    reference_project, project = make_project(), make_project(run=False)
    worker = start_worker()
    run = runs.start_run(project, get_admin(project))

    os.kill(blocked_jobs.wait_for_start(1), signal.SIGKILL)
    second = blocked_jobs.wait_for_start(2)
    worker.stop(signal.SIGKILL)
    wait_until(lambda: not is_running(second))
    project.refresh_from_db()
    assert project.current_run is None
    assert not project.queued_pairs.filter(status=Status.WAITING).exists()

    blocked_jobs.release()
    start_worker()
    job = wait_for_job(run.job)
    assert (job.status, job.attempts) == ("done", 3)
    project.refresh_from_db()
    assert_same_result(project.current_run, reference_project.current_run)
    assert project.queued_pairs.count() == reference_project.queued_pairs.count()


def test_cancel_kills_the_run_before_it_becomes_current(start_worker, blocked_jobs):
    project = make_project()
    previous_run, waiting_pairs = project.current_run, project.queued_pairs.filter(status=Status.WAITING)
    previous_queue = set(waiting_pairs.all())
    start_worker()
    run = runs.apply_thresholds(previous_run, get_admin(project), Thresholds(0, 1))
    pid = blocked_jobs.wait_for_start()

    jobs.cancel_job(run.job)

    wait_until(lambda: not is_running(pid))
    project.refresh_from_db()
    assert (project.current_run, project.config, set(waiting_pairs.all())) == (previous_run, {}, previous_queue)
    assert list(project.runs.finished()) == [previous_run]
    assert wait_for_job(run.job).status == "cancelled"


def test_job_that_completes_itself_before_a_heartbeat_is_not_stopped(start_worker):
    worker = start_worker()
    jobs.enqueue_job(sample_jobs.complete_before_returning, None)
    assert worker.wait_for_output(r"complete_before_returning\) (finished|was stopped)")[1] == "finished"


def test_sigint_requeues_jobs_and_leaves_no_process(start_worker, blocked_jobs):
    worker = start_worker()
    long_job, next_long_job = (
        jobs.enqueue_job(sample_jobs.block_until_released, None),
        jobs.enqueue_job(sample_jobs.block_until_released, None),
    )
    blocked_jobs.wait_for_start()
    # A short job overtakes the long ones, in a second child process.
    assert wait_for_job(jobs.enqueue_job(sample_jobs.add, None, queue=jobs.SHORT, a=1, b=2)).result == 3
    wait_until(lambda: Job.objects.filter(pk=long_job.pk, stage="blocked", fraction=0.5).exists())
    children = subprocess.check_output(["pgrep", "-P", str(worker.popen.pid)]).split()
    assert len(children) >= 2

    os.killpg(worker.popen.pid, signal.SIGINT)

    assert worker.popen.wait(60) == 130
    assert not any(is_running(int(pid)) for pid in children)
    assert "Traceback" not in worker.output
    assert not Worker.objects.exists()
    for job in (long_job, next_long_job):
        job.refresh_from_db()
        assert (job.status, job.attempts) == ("queued", 0)


def test_worker_reports_the_cause_of_each_failure(start_worker):
    if not Path("/dev/full").exists():
        pytest.skip("this system has no /dev/full")
    worker = start_worker()

    no_space = wait_for_job(jobs.enqueue_job(sample_jobs.write_to_full_disk, None))
    no_memory = wait_for_job(jobs.enqueue_job(sample_jobs.exceed_memory_limit, None))
    killed = wait_for_job(jobs.enqueue_job(sample_jobs.kill_own_process, None))
    bug = wait_for_job(jobs.enqueue_job(sample_jobs.parse_integer, None, value="Okonkwo-Hale"))

    assert {job.status for job in (no_space, no_memory, killed, bug)} == {"failed"}
    assert "disk is full" in no_space.error
    assert "ran out of memory" in no_memory.error
    assert "ran out of memory" in killed.error
    assert killed.attempts == attempts.MAX_ATTEMPTS
    assert "in parse_integer" in worker.output
    assert "Okonkwo" not in worker.output + bug.error
    assert wait_for_job(jobs.enqueue_job(sample_jobs.add, None, a=1, b=2)).result == 3


@pytest.mark.postgresql
def test_job_is_retried_after_dropped_database_connections(start_worker, blocked_jobs):
    worker = start_worker()
    job = jobs.enqueue_job(sample_jobs.block_until_released, None)
    blocked_jobs.wait_for_start()

    drop_other_connections()
    blocked_jobs.release()

    job = wait_for_job(job)
    assert (job.status, job.attempts) == ("done", 2)
    assert "connection to the database was lost" in worker.output


@pytest.mark.postgresql
def test_a_redis_restart_loses_no_job_and_repeats_none(redis, start_worker, blocked_jobs):
    worker = start_worker()
    running_job = jobs.enqueue_job(sample_jobs.block_until_released, None)
    blocked_jobs.wait_for_start()

    redis.process.stop(signal.SIGKILL)
    queued_job = jobs.enqueue_job(sample_jobs.add, None, queue=jobs.SHORT, a=1, b=2)
    worker.wait_for_output("Waiting for the broker")
    redis.start()

    assert wait_for_job(queued_job).result == 3
    blocked_jobs.release()
    assert wait_for_job(running_job).done
    assert len(blocked_jobs.read_pids()) == 1


@pytest.mark.postgresql
def test_duplicate_messages_execute_a_job_once(redis, start_worker, blocked_jobs):
    start_worker(), start_worker()
    job = jobs.enqueue_job(sample_jobs.block_until_released, None)
    with Celery(broker=redis.url, set_as_current=False) as sender:
        for _ in range(6):
            sender.send_task("linkage.jobs.worker.tasks.receive_job", [job.pk, "long"], queue="long")
    blocked_jobs.wait_for_start()
    assert wait_for_job(jobs.enqueue_job(sample_jobs.add, None, a=1, b=2)).result == 3

    blocked_jobs.release()
    assert wait_for_job(job).attempts == 1
    assert len(blocked_jobs.read_pids()) == 1
