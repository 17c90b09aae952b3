"""Backup and restore of an embedded installation. Neither starts Django or migrates the database."""

import os
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from linkage.engine.errors import InputError
from linkage.storage import zip_files
from linkage.storage.locks import lock_all_projects
from tailor_web import data_directory

BACKUP_FORMAT = zip_files.ZipFormat("Tailor backup", version=1)
DATABASE_NAME, SECRET_KEY_NAME, FILES_NAME = "tailor.sqlite3", "secret_key", "files"
JOURNAL_NAMES = (f"{DATABASE_NAME}-wal", f"{DATABASE_NAME}-shm")


def get_embedded_data_directory() -> Path:
    if os.environ.get("DATABASE_URL"):
        raise InputError("DATABASE_URL is set, and this is for the embedded database only. See docs/deployment.md.")
    return data_directory.get_data_directory()


def create_backup(directory: Path, target: Path) -> None:
    """Write a consistent snapshot, without blocking a running server."""
    if not (directory / DATABASE_NAME).exists():
        raise InputError(f"{directory} holds no installation. Set TAILOR_DATA_DIR as you do for `tailor serve`.")
    staging_directory = directory / FILES_NAME / zip_files.STAGING_DIRECTORY_NAME
    staging_directory.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=staging_directory) as temporary_name:
        snapshot_directory = Path(temporary_name)
        try:
            # An erasure replaces files in place, so a snapshot during one would mix two states.
            with lock_all_projects(directory / FILES_NAME):
                _copy_snapshot(directory, snapshot_directory)
        except sqlite3.Error as error:
            raise InputError(f"The database could not be copied: {error}.") from None
        with BACKUP_FORMAT.open_for_writing(
            target, {"made_at": datetime.now(UTC).isoformat(timespec="seconds")}
        ) as zip_file:
            zip_file.write(directory / SECRET_KEY_NAME, SECRET_KEY_NAME)
            zip_file.write(snapshot_directory / DATABASE_NAME, DATABASE_NAME)
            for file in zip_files.list_files(snapshot_directory / FILES_NAME):
                # Skip foreign files, such as a file manager's metadata, whose names a restore would reject.
                if zip_files.SAFE_MEMBER_NAME.fullmatch(member := file.relative_to(snapshot_directory).as_posix()):
                    zip_file.write(file, member)
    # If another user created it, as under sudo, the server could not write there.
    with suppress(OSError):
        staging_directory.rmdir()


def restore_backup(source: Path, directory: Path, replace: bool = False) -> Path | None:
    """With `replace`, an existing installation is moved into the directory that is returned."""
    if _list_existing_paths(directory, DATABASE_NAME, FILES_NAME) and not replace:
        raise InputError(
            f"{directory} already holds an installation. Set TAILOR_DATA_DIR to another directory, or add --replace."
        )
    _check_database_closed(directory)
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Extract within the directory: it may be a mount point, and a rename cannot cross file systems.
    with (
        BACKUP_FORMAT.open_for_reading(source, directory) as (zip_file, _),
        TemporaryDirectory(prefix="restoring-", dir=directory) as temporary_name,
    ):
        extracted_directory, members = Path(temporary_name), zip_file.namelist()
        if not {DATABASE_NAME, SECRET_KEY_NAME} <= set(members):
            raise BACKUP_FORMAT.create_invalid_file_error()
        (extracted_directory / FILES_NAME).mkdir(mode=0o700)
        for member in members:
            zip_files.extract_member(zip_file, member, extracted_directory / member)
        _check_database_closed(directory)
        replaced_directory = _move_existing_installation(directory)
        # The database comes last, as it is what makes the directory an installation.
        for entry in FILES_NAME, SECRET_KEY_NAME, DATABASE_NAME:
            (extracted_directory / entry).rename(directory / entry)
    return replaced_directory


def _copy_snapshot(directory: Path, snapshot_directory: Path) -> None:
    with (
        closing(sqlite3.connect(directory / DATABASE_NAME, timeout=30)) as live_database,
        closing(sqlite3.connect(snapshot_directory / DATABASE_NAME)) as database_copy,
    ):
        zip_files.hard_link_tree(directory / FILES_NAME, snapshot_directory / FILES_NAME)
        live_database.execute("BEGIN")
        live_database.execute("SELECT count(*) FROM sqlite_master").fetchone()
        zip_files.hard_link_tree(directory / FILES_NAME, snapshot_directory / FILES_NAME)
        live_database.backup(database_copy)
        if database_copy.execute("PRAGMA quick_check").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("it is damaged")


def _check_database_closed(directory: Path) -> None:
    """Tailor keeps its database open, and SQLite gives this lock only to the sole connection."""
    if not (directory / DATABASE_NAME).exists():
        return
    with closing(sqlite3.connect(directory / DATABASE_NAME, timeout=0)) as database:
        try:
            database.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
        except sqlite3.DatabaseError as error:
            # Any other error means a damaged database, which is the usual reason to restore.
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InputError(f"Tailor is running on {directory}. Stop it first.") from None


def _move_existing_installation(directory: Path) -> Path | None:
    entries = _list_existing_paths(directory, DATABASE_NAME, *JOURNAL_NAMES, SECRET_KEY_NAME, FILES_NAME)
    if not entries:
        return None
    replaced_directory = directory / f"replaced-{datetime.now():%Y-%m-%d-%H%M%S}"
    replaced_directory.mkdir(mode=0o700)
    for entry in entries:
        entry.rename(replaced_directory / entry.name)
    return replaced_directory


def _list_existing_paths(directory: Path, *entry_names: str) -> list[Path]:
    return [directory / name for name in entry_names if (directory / name).exists()]
