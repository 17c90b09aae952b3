"""Splits long writes to the queue into short transactions, so that they do not block votes."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import batched
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone

from annotations.models import Lease
from linkage.storage.locks import is_file_locked, lock_file, prepare_lock_path

BATCH_SIZE = 500
# For the writes that accompany every run. One batch takes a few milliseconds, for which votes wait on SQLite.
WRITE_BATCH_SIZE = 300
# The pause after a batch, as a multiple of the time that the batch took.
PAUSE_FACTOR = 0.25
# A batch waits no longer than this for answers, so that a busy team cannot stall a job.
MAX_WAIT_SECONDS = 0.1
POLL_INTERVAL_SECONDS = 0.002
# After this time an answer proceeds beside an earlier one, which may be filling a cache.
MAX_ANSWER_WAIT_SECONDS = 0.25

_answer_lock = threading.Lock()


@contextmanager
def prioritize_answer() -> Iterator[None]:
    """Delay the next batch of `throttle_batches` in every process, and on SQLite let earlier answers finish first.

    SQLite's writers poll for its lock at growing intervals, so concurrent answers take longer than consecutive ones.
    """
    with lock_file(_get_lock_path()):
        is_acquired = connection.vendor == "sqlite" and _answer_lock.acquire(timeout=MAX_ANSWER_WAIT_SECONDS)
        try:
            yield
        finally:
            if is_acquired:
                _answer_lock.release()


def throttle_batches[T](batches: Iterable[T]) -> Iterator[T]:
    """Give way to answers between batches, because SQLite admits one writer at a time."""
    elapsed_seconds = 0.0
    for batch in batches:
        can_pause = elapsed_seconds and not connection.in_atomic_block
        if can_pause and Lease.objects.filter(expires_at__gt=timezone.now()).exists():
            deadline = time.monotonic() + MAX_WAIT_SECONDS
            time.sleep(min(PAUSE_FACTOR * elapsed_seconds, MAX_WAIT_SECONDS))
            while is_file_locked(_get_lock_path()) and time.monotonic() < deadline:
                time.sleep(POLL_INTERVAL_SECONDS)
        start_time = time.monotonic()
        yield batch
        elapsed_seconds = time.monotonic() - start_time


def _get_lock_path() -> Path:
    return prepare_lock_path(settings.MEDIA_ROOT, "answers")


def throttle_id_batches(ids: Iterable[int]) -> Iterator[tuple[int, ...]]:
    """Yield `ids` in ascending order, which is the order in which rows are locked."""
    return throttle_batches(batched(sorted(ids), BATCH_SIZE, strict=False))
