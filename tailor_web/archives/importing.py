"""Creating a project from an archive. It has no members, and so is invisible, until the import is complete."""

from functools import partial
from pathlib import Path

from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction

from linkage import hooks
from linkage.engine.errors import InputError
from linkage.jobs import queue as jobs
from linkage.jobs.registry import register_job
from linkage.models import Project, Run
from linkage.services import activity
from linkage.services.maintenance import staging
from linkage.services.projects.lifecycle import make_unique_name
from linkage.storage import files as storage
from tailor_web.archives import users
from tailor_web.archives.loading import ArchiveLoader
from tailor_web.archives.reading import open_archive, read_manifest, read_stored_rows
from tailor_web.archives.schema import Manifest
from tailor_web.archives.tables import ARCHIVED_TABLES
from tailor_web.archives.upgrades import upgrade_reader

MAX_PROJECT_NAME_LENGTH = 120


def stage_archive(file: File) -> str:
    """Save an uploaded archive in a new staging directory, and return the directory's storage name."""
    directory = staging.create_staging_directory()
    default_storage.save(_get_upload_name(directory), file)
    try:
        read_staged_manifest(directory)
    except InputError:
        staging.discard_staging_directory(directory)
        raise
    return directory


def read_staged_manifest(directory: str) -> Manifest | None:
    source = storage.get_storage_path(_get_upload_name(directory))
    return read_manifest(source) if source.exists() else None


@transaction.atomic
def enqueue_import(directory: str, user: User, user_ids_by_username: dict[str, int]) -> None:
    """Idempotent: a directory gets one job."""
    User.objects.select_for_update().get(pk=user.pk)
    if not staging.find_staging_job(directory):
        jobs.enqueue_job(
            import_staged_archive,
            None,
            user=user,
            directory=directory,
            user_id=user.pk,
            user_ids_by_username=user_ids_by_username,
        )


@register_job("archive.import")
def import_staged_archive(
    progress: jobs.ProgressCallback, directory: str, user_id: int, user_ids_by_username: dict[str, int]
) -> int:
    """After any error other than an `InputError`, `directory` is retained for the next attempt."""
    source, user = storage.get_storage_path(_get_upload_name(directory)), User.objects.get(pk=user_id)
    try:
        if not source.exists():
            raise InputError("The uploaded archive is no longer on the server, as after a restore. Upload it again.")
        project = staging.roll_back_import(directory) or import_archive(
            progress, source, directory, user, user_ids_by_username
        )
    except InputError:
        staging.discard_staging_directory(directory)
        raise
    staging.discard_staging_directory(directory)
    return project.pk


def import_archive(
    progress: jobs.ProgressCallback, source: Path, directory: str, user: User, user_ids_by_username: dict[str, int]
) -> Project:
    """`user` becomes an admin. The caller then discards the staging `directory`, which undoes a partial import."""
    with open_archive(source) as (zip_file, manifest):
        users.validate_user_mapping(manifest.users, user_ids_by_username)
        read_rows = upgrade_reader(partial(read_stored_rows, zip_file, manifest), manifest.version)
        project_table, *dependent_tables = ARCHIVED_TABLES
        with transaction.atomic():
            user_id_mapping = users.get_or_create_users(manifest.users, user_ids_by_username)
            loader = ArchiveLoader(zip_file, read_rows, user_id_mapping)
            loaded_count, total_count = sum(loader.import_table(project_table)), sum(manifest.row_counts.values())
            project = Project.objects.get(pk=loader.project.pk)
            if storage.get_storage_path(project.directory).exists():
                raise InputError(
                    "The data directory holds another database's files. Give this one a directory of its own."
                )
        created_user_ids = [pk for pk in user_id_mapping.values() if pk not in user_ids_by_username.values()]
        staging.record_import_progress(directory, project.pk, created_user_ids)
        for table in dependent_tables:
            for batch_size in loader.import_table(table):
                loaded_count += batch_size
                progress("Unpacking the files, votes and labels", loaded_count / max(loaded_count, total_count))
        with transaction.atomic():
            project.current_run_id = manifest.current_run and loader.id_mappings[Run][manifest.current_run]
            project.name = make_unique_name(project.name, _get_project_names(user), MAX_PROJECT_NAME_LENGTH)
            project.save(update_fields=["current_run", "name"])
            users.create_memberships(project, manifest.users, user_id_mapping, user)
            activity.log_activity(project, user, "imported the project", _format_user_mapping(user_ids_by_username))
    hooks.notify_project_change(project)
    return project


def _get_project_names(user: User) -> set[str]:
    return set(Project.objects.filter(memberships__user=user).values_list("name", flat=True))


def _format_user_mapping(user_ids_by_username: dict[str, int]) -> str:
    accounts = User.objects.in_bulk(user_ids_by_username.values())
    return ", ".join(f"{username} is now {accounts[pk]}" for username, pk in user_ids_by_username.items())


def _get_upload_name(directory: str) -> str:
    return f"{directory}/archive.zip"
