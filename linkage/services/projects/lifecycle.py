"""Creating, updating and deleting projects."""

import time
from collections.abc import Collection
from itertools import count

from django.contrib.auth.models import User
from django.db import transaction

from linkage import hooks
from linkage.jobs import queue as jobs
from linkage.jobs.registry import register_job
from linkage.models import Job, Membership, Project, Role
from linkage.models.source import describe_initial_sources
from linkage.services import activity
from linkage.storage import files as storage
from linkage.storage.write_ahead_log import truncate_write_ahead_log

# Several heartbeat intervals. A worker kills a cancelled job's process at its next heartbeat.
JOB_STOP_SECONDS = 3


@transaction.atomic
def create_project(user: User, name: str, kind: str, cardinality: str = Project.Cardinality.MANY_TO_MANY) -> Project:
    project = Project.objects.create(name=name, kind=kind)
    for fields in describe_initial_sources(kind, cardinality):
        project.sources.create(**fields)
    Membership.objects.create(project=project, user=user, role=Role.ADMIN)
    activity.log_activity(project, user, "created the project")
    return project


def update_project(project: Project, user: User, **fields: str) -> None:
    Project.objects.filter(pk=project.pk).update(**fields)
    activity.log_activity(project, user, "changed the project's settings")
    project.refresh_from_db(fields=list(fields))
    hooks.notify_project_change(project)


def delete_project(project: Project) -> None:
    """Remove all access and files immediately. A job deletes the rows, of which there may be millions."""
    with transaction.atomic():
        active_jobs = list(project.jobs.filter(status__in=Job.ACTIVE))
        for job in active_jobs:
            jobs.cancel_job(job)
        project.invitations.all().delete()
        project.memberships.all().delete()
        has_running_job = any(job.status == Job.Status.RUNNING for job in active_jobs)
        jobs.enqueue_job(
            finish_project_deletion, None, project_id=project.pk, delay_seconds=JOB_STOP_SECONDS * has_running_job
        )
    storage.delete_directory(project.directory)


@register_job("project.delete")
def finish_project_deletion(progress: jobs.ProgressCallback, project_id: int, delay_seconds: float) -> None:
    """`delay_seconds` lets the project's cancelled jobs exit, so that their last writes are deleted too."""
    time.sleep(delay_seconds)
    for project in Project.objects.filter(pk=project_id):
        erase_project(project)


def erase_project(project: Project) -> None:
    for callback in hooks.before_project_delete:
        callback(project)
    storage.delete_directory(project.directory)
    project.delete()
    transaction.on_commit(truncate_write_ahead_log)


def make_unique_name(name: str, existing_names: Collection[str], max_length: int) -> str:
    """Return the first of "name", "name (2)", "name (3)"... that is not in `existing_names`."""
    names = (name[: max_length - 10] + (f" ({number})" if number > 1 else "") for number in count(1))
    return next(candidate for candidate in names if candidate not in existing_names)
