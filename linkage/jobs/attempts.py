"""The state transitions of a queued job. Every change is a conditional UPDATE, so only one attempt ever owns a job."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

from django.db.models import F, QuerySet
from django.db.models.functions import Now

from linkage.jobs import heartbeats
from linkage.models import Job

logger = logging.getLogger(__name__)
MAX_ATTEMPTS = 3
REQUEUED_FIELDS = {"status": Job.Status.QUEUED, "published_at": None, "stage": "", "fraction": 0}


@dataclass(frozen=True)
class Attempt:
    job: Job

    @classmethod
    def claim(cls, job_id: int) -> Self | None:
        """Returns None if the job is not queued, as when its message is delivered twice."""
        startable_job = Job.objects.startable().filter(pk=job_id)
        is_claimed = startable_job.update(
            status=Job.Status.RUNNING, attempts=F("attempts") + 1, started_at=Now(), heartbeat_at=Now()
        )
        job = Job.objects.filter(pk=job_id).first() if is_claimed else None
        return cls(job) if job else None

    def get_owned_job(self) -> QuerySet[Job]:
        """Empty once the job has ended, or another attempt has claimed it."""
        return Job.objects.filter(pk=self.job.pk, attempts=self.job.attempts, status=Job.Status.RUNNING)

    def has_completed_itself(self) -> bool:
        """Whether the job's function has called `complete_job`, which precedes the result of its process."""
        return Job.objects.filter(pk=self.job.pk, attempts=self.job.attempts, status=Job.Status.DONE).exists()

    def send_heartbeat(self, stage: str, fraction: float) -> bool:
        """Returns False once the job is cancelled, deleted or claimed by another attempt."""
        return bool(self.get_owned_job().update(heartbeat_at=Now(), stage=stage[:200], fraction=fraction))

    def succeed(self, result: Any) -> None:
        self.get_owned_job().update(status=Job.Status.DONE, result=result, fraction=1, finished_at=Now())

    def fail(self, error_message: str) -> None:
        self.get_owned_job().update(status=Job.Status.FAILED, error=error_message, finished_at=Now())

    def retry(self, cause: str) -> None:
        logger.warning("%s was interrupted in attempt %d: %s", self.job, self.job.attempts, cause)
        if self.job.attempts < MAX_ATTEMPTS:
            self.get_owned_job().update(**REQUEUED_FIELDS)
        else:
            self.fail(f"This was tried {MAX_ATTEMPTS} times and could not finish: {cause}.")

    def requeue(self) -> None:
        """For a graceful shutdown, which does not count towards MAX_ATTEMPTS."""
        self.get_owned_job().update(**REQUEUED_FIELDS, attempts=F("attempts") - 1)


def retry_abandoned_jobs(own_job_ids: Collection[int]) -> None:
    """Retry running jobs whose heartbeat has timed out, except the caller's own, which are known to be alive."""
    timed_out_jobs = Job.objects.filter(status=Job.Status.RUNNING, heartbeat_at__lt=heartbeats.get_heartbeat_cutoff())
    for job in timed_out_jobs.exclude(pk__in=own_job_ids):
        Attempt(job).retry("the worker stopped responding")
