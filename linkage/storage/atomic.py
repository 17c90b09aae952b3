"""Atomic file writes, and recognition of the errors that a full disk causes."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

PARTIAL_SUFFIX = ".partial"


@contextmanager
def write_atomically(target: Path) -> Iterator[Path]:
    """Yield a temporary path, which is synced and renamed to `target` if the block succeeds."""
    partial_path = target.with_name(uuid4().hex + PARTIAL_SUFFIX)
    try:
        yield partial_path
        fsync_file(partial_path)
        partial_path.replace(target)
    finally:
        partial_path.unlink(missing_ok=True)


def fsync_file(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


# SQLite, PostgreSQL and polars each report a full disk in their own exception, with no errno.
DISK_FULL_MESSAGES = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT), "database or disk is full")


def is_disk_full_error(error: BaseException) -> bool:
    return any(message in str(error) for message in DISK_FULL_MESSAGES)
