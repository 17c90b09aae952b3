"""Writing a download to a table of an external database."""

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from annotations.services.results import downloads, entities
from linkage.engine.errors import InputError
from linkage.jobs import queue as jobs
from linkage.jobs.registry import register_job
from linkage.models import DatabaseTarget
from linkage.services import activity
from linkage.services.databases import writing


def add_target(target: DatabaseTarget, user: User) -> DatabaseTarget:
    writing.check_write_access(target)
    _resolve_download_kind(target)
    with transaction.atomic():
        targets = target.project.lock_for_update().database_targets
        if targets.filter(connection=target.connection, table_name=target.table_name).exists():
            raise InputError(f"This project already writes to {target}.")
        target.save()
        activity.log_activity(target.project, user, "added a database table to write to", str(target))
    return target


def delete_target(target: DatabaseTarget, user: User) -> None:
    """The table remains in its database."""
    if target.job:
        jobs.cancel_job(target.job)
    activity.log_activity(target.project, user, "stopped writing to a database table", str(target))
    target.delete()


def start_write(target: DatabaseTarget, user: User) -> DatabaseTarget:
    error_message = f"{target} is being written. Wait for that, or cancel it."
    return jobs.enqueue_exclusive_job_for(
        target, execute_write, target.project, error_message=error_message, user=user, user_id=user.pk
    )


@register_job("database.write")
def execute_write(progress: jobs.ProgressCallback, pk: int, user_id: int) -> int:
    return write_target(DatabaseTarget(pk=pk), User.objects.filter(pk=user_id).first(), progress)


def write_target(target: DatabaseTarget, user: User | None, progress: jobs.ProgressCallback) -> int:
    """Replace the target's table with its download of the current result, and return the row count."""
    try:
        # The connection or the project's current result may have changed since the caller loaded it.
        target = DatabaseTarget.objects.select_related("connection", "project").get(pk=target.pk)
    except DatabaseTarget.DoesNotExist:
        raise InputError("This database table has been removed from the project.") from None
    writing.check_write_access(target)
    progress("Putting the table together", 0.05)
    frame = _resolve_download_kind(target).build_table()
    writing.replace_table(target, frame, progress)
    DatabaseTarget.objects.filter(pk=target.pk).update(written_at=timezone.now(), row_count=len(frame))
    activity.log_activity(target.project, user, "wrote a database table", f"{target}, {len(frame):,} rows")
    return len(frame)


def _resolve_download_kind(target: DatabaseTarget) -> downloads.DownloadKind:
    kinds = downloads.get_download_kinds(entities.refresh_entity_snapshot(target.project))
    if target.kind not in kinds:
        raise InputError(f"This project has no download “{target.kind}” to write to {target}.")
    return kinds[target.kind]
