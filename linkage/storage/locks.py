"""File locks by which an erasure excludes every other user of a project's files. They need no Django settings.

Requests, jobs and backups hold a project's lock shared. The operating system releases it when a process dies.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from django.core.files import locks

# A sibling of the files' directory, since backups must not copy locks.
LOCK_DIRECTORY_NAME = "locks"


def prepare_lock_path(files_directory: Path, name: str) -> Path:
    directory = files_directory.with_name(LOCK_DIRECTORY_NAME)
    directory.mkdir(mode=0o700, exist_ok=True)
    return directory / name


@contextmanager
def lock_file(path: Path, *, is_exclusive: bool = False) -> Iterator[None]:
    """Block until the lock is free."""
    with path.open("ab+") as file:
        locks.lock(file, locks.LOCK_EX if is_exclusive else locks.LOCK_SH)
        yield


def is_file_locked(path: Path) -> bool:
    with path.open("ab+") as file:
        return not locks.lock(file, locks.LOCK_EX | locks.LOCK_NB)


def lock_project_files(
    files_directory: Path, project_id: int, *, is_exclusive: bool = False
) -> AbstractContextManager[None]:
    return lock_file(prepare_lock_path(files_directory, f"project-{project_id}"), is_exclusive=is_exclusive)


@contextmanager
def lock_all_projects(files_directory: Path) -> Iterator[None]:
    """It creates no file, so another user may call it, as under sudo. A project without one has no erasure."""
    with ExitStack() as held_locks:
        for path in files_directory.with_name(LOCK_DIRECTORY_NAME).glob("project-*"):
            held_locks.enter_context(lock_file(path))
        yield
