"""A worker's main loop, for `tailor serve` and `tailor worker` alike."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from kombu.exceptions import OperationalError as BrokerError

from annotations.services.schedules.execution import advance_schedules
from linkage.jobs import attempts, heartbeats
from linkage.jobs import queue as jobs
from linkage.jobs.worker.dispatcher import dispatch_jobs
from linkage.jobs.worker.supervisor import CONCURRENCY_LIMITS, supervisor
from linkage.jobs.worker.tasks import probe_broker
from linkage.services.maintenance import housekeeping
from tailor_web.celery import app

logger = logging.getLogger(__name__)
WORKER_NAME = f"{socket.gethostname()}:{os.getpid()}"
POLL_INTERVAL_SECONDS = 0.1
SCHEDULE_INTERVAL_SECONDS = 1
CLEANUP_INTERVAL_SECONDS = 30 * 60


def start_consumer() -> threading.Thread:
    # One thread more than there are slots, to decline the messages that exceed them.
    controller = app.WorkController(
        pool_cls="threads",
        concurrency=sum(CONCURRENCY_LIMITS.values()) + 1,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    thread = threading.Thread(target=controller.start, daemon=True)
    thread.start()
    return thread


def send_heartbeat() -> None:
    attempts.retry_abandoned_jobs(own_job_ids=list(supervisor.running_jobs))
    probe_broker.apply_async(retry=False)
    heartbeats.send_worker_heartbeat(WORKER_NAME)


def run_worker(on_ready: Callable[[], None]) -> None:
    """Run until interrupted. Database and broker errors are retried."""
    supervisor.process_pool.ensure_idle_process()
    consumer = start_consumer()
    is_ready, next_heartbeat_time, next_cleanup_time = False, 0.0, time.monotonic() + CLEANUP_INTERVAL_SECONDS
    next_schedule_time = 0.0
    try:
        while consumer.is_alive():
            try:
                if time.monotonic() >= next_heartbeat_time:
                    send_heartbeat()
                    next_heartbeat_time = time.monotonic() + settings.HEARTBEAT_TIMEOUT.total_seconds() / 5
                if not is_ready:
                    is_ready = True
                    on_ready()
                if time.monotonic() >= next_cleanup_time:
                    next_cleanup_time = time.monotonic() + CLEANUP_INTERVAL_SECONDS
                    jobs.enqueue_job(housekeeping.run_housekeeping, None, queue=jobs.SHORT)
                if time.monotonic() >= next_schedule_time:
                    next_schedule_time = time.monotonic() + SCHEDULE_INTERVAL_SECONDS
                    advance_schedules()
                dispatch_jobs()
                time.sleep(POLL_INTERVAL_SECONDS)
            except (DatabaseError, BrokerError) as error:
                logger.warning(
                    "Waiting for the %s: %s", "broker" if isinstance(error, BrokerError) else "database", error
                )
                connection.close()
                time.sleep(2)
        raise SystemExit("tailor: the Celery worker stopped unexpectedly")
    finally:
        # A signal may have interrupted a write, whose lock would keep the running jobs from being requeued.
        connection.close()
        supervisor.stop()
        with suppress(DatabaseError):
            heartbeats.deregister_worker(WORKER_NAME)
