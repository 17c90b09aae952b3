"""Temporary directories of imports and exports. An import records the rows it creates, so it can be rolled back."""

import time
from contextlib import suppress
from datetime import timedelta

from django.contrib.auth.models import User

from linkage.models import Job, Project
from linkage.services.projects.lifecycle import erase_project
from linkage.storage import files as storage
from linkage.storage.zip_files import STAGING_DIRECTORY_NAME

IMPORT_PROGRESS_FILE = "made.json"


def create_staging_directory(project: Project | None = None) -> str:
    directory = storage.generate_storage_name(
        f"{project.directory}/{STAGING_DIRECTORY_NAME}" if project else STAGING_DIRECTORY_NAME, ""
    )
    storage.get_storage_path(directory).mkdir(parents=True)
    return directory


def record_import_progress(directory: str, project_id: int, account_ids: list[int]) -> None:
    storage.write_json(f"{directory}/{IMPORT_PROGRESS_FILE}", {"project": project_id, "accounts": account_ids})


def roll_back_import(directory: str) -> Project | None:
    """Delete a partly imported project and its new accounts. A project with members is complete: return it instead."""
    if not storage.get_storage_path(f"{directory}/{IMPORT_PROGRESS_FILE}").exists():
        return None
    created = storage.read_json(f"{directory}/{IMPORT_PROGRESS_FILE}")
    project = Project.objects.filter(pk=created["project"]).first()
    if project and project.memberships.exists():
        return project
    if project:
        erase_project(project)
        User.objects.filter(pk__in=created["accounts"], last_login=None, memberships=None).delete()
    storage.delete_files(f"{directory}/{IMPORT_PROGRESS_FILE}")
    return None


def discard_staging_directory(directory: str) -> None:
    roll_back_import(directory)
    storage.delete_directory(directory)


def find_staging_job(directory: str) -> Job | None:
    return Job.objects.filter(project=None, arguments__directory=directory).first()


def discard_abandoned_directories(max_age: timedelta) -> None:
    root = storage.get_storage_path("")
    for path in [*root.glob(f"{STAGING_DIRECTORY_NAME}/*"), *root.glob(f"projects/*/{STAGING_DIRECTORY_NAME}/*")]:
        directory = path.relative_to(root).as_posix()
        with suppress(FileNotFoundError):
            is_expired = path.stat().st_mtime < time.time() - max_age.total_seconds()
            if is_expired and not ((job := find_staging_job(directory)) and job.active):
                discard_staging_directory(directory)
