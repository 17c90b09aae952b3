"""Supervises each job's child process: heartbeats, cancellation and the result."""

import logging
import threading
import time
from contextlib import nullcontext

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection

from linkage.jobs.attempts import Attempt
from linkage.jobs.worker.processes import JobProcess, ProcessPool
from linkage.models import Job
from linkage.storage.locks import lock_project_files

logger = logging.getLogger(__name__)

# Each queue has its own slots, so a short job never waits behind a long one.
CONCURRENCY_LIMITS = {Job.Queue.SHORT: 2, Job.Queue.LONG: 1}
HEARTBEAT_INTERVAL_SECONDS = 0.4
# A process that executed a longer job is killed, which frees all of its memory.
MAX_REUSABLE_JOB_SECONDS = 5
# How long a job that has marked itself as done may take to return.
COMPLETION_TIMEOUT_SECONDS = 10
PROCESS_KILLED_MESSAGE = "its process was ended, most likely because the server ran out of memory"


class Supervisor:
    def __init__(self) -> None:
        self.process_pool = ProcessPool()
        self.running_jobs: dict[int, str] = {}  # Job id -> queue.
        self.lock = threading.RLock()
        self.is_stopping = False

    def count_free_slots(self, queue: str) -> int:
        with self.lock:
            busy_queues = list(self.running_jobs.values())
        if self.is_stopping:
            return 0
        return CONCURRENCY_LIMITS[Job.Queue(queue)] - busy_queues.count(queue)

    def receive_job(self, job_id: int, queue: str) -> None:
        """Execute the job if its queue has a free slot. Otherwise it stays queued, to be published again."""
        with self.lock:
            if job_id in self.running_jobs:
                return
            if free_slot_count := self.count_free_slots(queue):
                self.running_jobs[job_id] = queue
        try:
            if not free_slot_count:
                Job.objects.filter(pk=job_id).update(published_at=None)
            elif attempt := Attempt.claim(job_id):
                # A cancelled job's process runs until the next heartbeat, and an erasure must wait for that too.
                project_id = attempt.job.project_id
                with lock_project_files(settings.MEDIA_ROOT, project_id) if project_id else nullcontext():
                    self.supervise_attempt(attempt)
        finally:
            if free_slot_count:
                with self.lock:
                    del self.running_jobs[job_id]
            connection.close()

    def supervise_attempt(self, attempt: Attempt) -> None:
        process, start_time = self.process_pool.acquire(), time.monotonic()
        logger.info("%s started in process %d", attempt.job, process.popen.pid)
        process.start_job(attempt.job)
        while (
            not process.job_ended.wait(HEARTBEAT_INTERVAL_SECONDS)
            and not self.is_stopping
            and send_job_heartbeat(attempt, process)
        ):
            if time.monotonic() - start_time > MAX_REUSABLE_JOB_SECONDS:
                self.process_pool.ensure_idle_process()
        elapsed_seconds, message = time.monotonic() - start_time, process.final_message
        if "result" in message and elapsed_seconds < MAX_REUSABLE_JOB_SECONDS:
            self.process_pool.release(process)
        else:
            process.kill()
            self.process_pool.ensure_idle_process()
        # The connection may have been dropped since the last heartbeat, and the result must still be stored.
        connection.close()
        if "result" in message:
            attempt.succeed(message["result"])
            logger.info("%s finished in %.1f s", attempt.job, elapsed_seconds)
        elif "error" in message:
            attempt.fail(message["error"])
            logger.info("%s failed after %.1f s", attempt.job, elapsed_seconds)
        elif self.is_stopping:
            attempt.requeue()
        elif attempt.get_owned_job().exists():
            attempt.retry(message.get("interrupted", PROCESS_KILLED_MESSAGE))
        else:
            logger.info("%s was stopped after %.1f s", attempt.job, elapsed_seconds)

    def stop(self) -> None:
        self.is_stopping = True
        self.process_pool.close()
        while self.running_jobs:
            time.sleep(0.05)


def send_job_heartbeat(attempt: Attempt, process: JobProcess) -> bool:
    try:
        is_owned = attempt.send_heartbeat(*process.progress)
        if not is_owned and attempt.has_completed_itself():
            process.job_ended.wait(COMPLETION_TIMEOUT_SECONDS)
        return is_owned
    except DatabaseError:
        # The job itself may not need the database at the moment, so it continues. The next heartbeat reconnects.
        connection.close()
        return True


supervisor = Supervisor()
