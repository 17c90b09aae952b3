"""Writing a project's archive, from a snapshot that does not block writers."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from django.contrib.auth.models import User
from django.db import connection, transaction

from linkage.engine.errors import InputError
from linkage.jobs import queue as jobs
from linkage.jobs.registry import get_job_name, register_job
from linkage.models import Job, Project
from linkage.services import activity
from linkage.services.maintenance import staging
from linkage.storage import files as storage
from linkage.storage import zip_files
from tailor_web.archives.schema import (
    ARCHIVE_FORMAT,
    MAX_ARCHIVED_USERS,
    ArchivedUser,
    Manifest,
    Row,
    get_rows_member_name,
)
from tailor_web.archives.tables import ARCHIVED_TABLES, ArchivedTable


def get_latest_export_job(project: Project) -> Job | None:
    """A finished job's result holds the archive's `file` and `bytes`."""
    return project.jobs.filter(function=get_job_name(export_project)).order_by("pk").last()


@transaction.atomic
def enqueue_export(project: Project, user: User) -> None:
    project.lock_for_update()
    if not ((job := get_latest_export_job(project)) and job.active):
        activity.log_activity(project, user, "exported the project")
        record_count = sum(dataset.record_count for dataset in project.get_current_datasets())
        jobs.enqueue_job(
            export_project, project, queue=jobs.select_queue(record_count), user=user, project_id=project.pk
        )


@register_job("archive.export")
def export_project(progress: jobs.ProgressCallback, project_id: int) -> dict[str, Any]:
    """Replaces the project's previous archive."""
    project = Project.objects.get(pk=project_id)
    name = f"{project.directory}/archive/project.zip"
    storage.get_storage_path(name).parent.mkdir(parents=True, exist_ok=True)
    write_archive(progress, project, storage.get_storage_path(name))
    return {"file": name, "bytes": storage.get_storage_path(name).stat().st_size}


def write_archive(progress: jobs.ProgressCallback, project: Project, target: Path) -> None:
    staging_directory = staging.create_staging_directory(project)
    project_path, linked_path = storage.get_storage_path(project.directory), storage.get_storage_path(staging_directory)
    raw_manifest: dict[str, Any] = {}
    try:
        with ARCHIVE_FORMAT.open_for_writing(target, raw_manifest) as zip_file:
            zip_files.hard_link_tree(project_path, linked_path)
            with _open_read_snapshot():
                project = Project.objects.get(pk=project.pk)
                zip_files.hard_link_tree(project_path, linked_path)
                manifest, storage_names = _write_rows(progress, project, zip_file)
            raw_manifest |= manifest.model_dump(mode="json", by_alias=True)
            for index, name in enumerate(sorted(storage_names)):
                progress("Packing the files", 0.4 + 0.6 * index / len(storage_names))
                files = zip_files.list_files(linked_path / name)
                if not files:
                    raise InputError(
                        f"{project.directory}/{name} is missing from the data directory. Restore it first."
                    )
                for file in files:
                    zip_file.write(file, f"files/{file.relative_to(linked_path).as_posix()}")
    finally:
        staging.discard_staging_directory(staging_directory)


def _write_rows(progress: jobs.ProgressCallback, project: Project, zip_file: ZipFile) -> tuple[Manifest, set[str]]:
    """Returns the manifest, and the storage names that the rows reference, relative to the project's directory."""
    # A deactivated user must not become a member of the imported project.
    roles = dict(project.memberships.filter(user__is_active=True).values_list("user", "role"))
    user_ids, storage_names = set(roles), set()
    row_counts = {table.name: 0 for table in ARCHIVED_TABLES}
    for index, table in enumerate(ARCHIVED_TABLES):
        progress("Packing the votes, labels and settings", 0.4 * index / len(ARCHIVED_TABLES))
        user_columns, path_columns = table.user_columns, table.path_columns
        with zip_file.open(get_rows_member_name(table.name), "w", force_zip64=True) as file:
            for row in _iterate_rows(project, table):
                user_ids.update(row[column] for column in user_columns)
                for column in path_columns:
                    row[column] = row[column].removeprefix(f"{project.directory}/")
                    storage_names.add(row[column])
                file.write(json.dumps(list(row.values()), default=str).encode() + b"\n")
                row_counts[table.name] += 1
    users = User.objects.filter(pk__in=user_ids - {None}).order_by("username")
    if len(users) > MAX_ARCHIVED_USERS:
        raise InputError(f"An archive holds the work of at most {MAX_ARCHIVED_USERS} people.")
    manifest = Manifest(
        version=ARCHIVE_FORMAT.version,
        name=project.name,
        current_run=project.current_run_id,
        people=[ArchivedUser(id=user.pk, username=user.username, role=roles.get(user.pk)) for user in users],
        columns={table.name: list(table.attributes_by_column) for table in ARCHIVED_TABLES},
        counts=row_counts,
    )
    return manifest, storage_names


def _iterate_rows(project: Project, table: ArchivedTable) -> Iterator[Row]:
    rows = table.model._base_manager.filter(table.condition, **{table.project_lookup: project.pk}).order_by("pk")
    attributes = table.attributes_by_column.values()
    row_values = map(attrgetter(*attributes), rows) if table.path_property else rows.values_list(*attributes).iterator()
    return (dict(zip(table.attributes_by_column, values, strict=True)) for values in row_values)


@contextmanager
def _open_read_snapshot() -> Iterator[None]:
    """Every read sees the snapshot of the first. On SQLite, `atomic` would take the write lock and block votes."""
    if connection.in_atomic_block:
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")
