from datetime import timedelta

import pytest
from django.db.models.functions import Now

from linkage.jobs import attempts
from linkage.jobs import queue as jobs
from linkage.jobs.attempts import Attempt
from linkage.models import Job
from tests.faults.sample_jobs import add


@pytest.fixture
def job(db, settings):
    settings.JOBS_INLINE = False
    return jobs.enqueue_job(add, None, a=1, b=2)


def expire_heartbeats():
    Job.objects.update(heartbeat_at=Now() - timedelta(minutes=5))


def get_job_status():
    return Job.objects.get().status


def test_a_message_delivered_twice_is_claimed_once(job):
    attempt = Attempt.claim(job.pk)
    assert Attempt.claim(job.pk) is None
    attempt.succeed(3)
    assert Attempt.claim(job.pk) is None


def test_only_another_workers_timed_out_job_is_requeued(job):
    Attempt.claim(job.pk)
    attempts.retry_abandoned_jobs(own_job_ids=[])
    assert get_job_status() == "running"
    expire_heartbeats()
    attempts.retry_abandoned_jobs(own_job_ids=[job.pk])
    assert get_job_status() == "running"
    attempts.retry_abandoned_jobs(own_job_ids=[])
    assert get_job_status() == "queued"


def test_stale_attempt_cannot_update_the_job(job):
    stale_attempt = Attempt.claim(job.pk)
    expire_heartbeats()
    attempts.retry_abandoned_jobs(own_job_ids=[])
    Attempt.claim(job.pk)

    assert not stale_attempt.send_heartbeat("comparing", 0.5)
    stale_attempt.succeed(3), stale_attempt.fail("no"), stale_attempt.retry("no")
    assert get_job_status() == "running"


def test_job_fails_after_max_attempts(job):
    for _ in range(attempts.MAX_ATTEMPTS):
        assert Attempt.claim(job.pk)
        expire_heartbeats()
        attempts.retry_abandoned_jobs(own_job_ids=[])
    assert get_job_status() == "failed"
    assert "worker stopped responding" in Job.objects.get().error


def test_cancelled_job_cannot_be_claimed(job):
    jobs.cancel_job(job)
    assert Attempt.claim(job.pk) is None
