"""Sources that are read from a database. A refresh stores the rows as a Parquet upload."""

from io import BytesIO

from django.contrib.auth.models import User
from django.core.files import File
from django.db import transaction
from django.utils import timezone

from linkage.engine.errors import InputError
from linkage.jobs import queue as jobs
from linkage.jobs.registry import register_job
from linkage.models import DatabaseSource, Dataset, Project
from linkage.services import activity
from linkage.services.databases import reading, sessions
from linkage.services.datasets import uploads
from linkage.services.datasets.sources import get_next_source_key


def list_available_sides(project: Project) -> list[str]:
    """Reading into the key after that of the last source adds a source, as an upload does."""
    return [*project.sides, *filter(None, [get_next_source_key(project)])]


def save_source(source: DatabaseSource, user: User) -> DatabaseSource:
    """Save an unsaved `source` in place of any earlier definition for its side."""
    sessions.check_grant(source.connection, source.project)
    if source.side not in list_available_sides(source.project):
        raise InputError(f"This project has no table “{source.side[:40]}”.")
    if bool(source.table) == bool(source.query):
        raise InputError("Give either a table or a query.")
    values = {name: getattr(source, name) for name in ("connection", "table", "query", "id_column")}
    with transaction.atomic():
        source, _ = source.project.database_sources.update_or_create(side=source.side, defaults=values)
        activity.log_activity(source.project, user, "set a database source", str(source))
    return source


def delete_source(source: DatabaseSource, user: User) -> None:
    if source.job:
        jobs.cancel_job(source.job)
    activity.log_activity(source.project, user, "removed a database source", str(source))
    source.delete()


def start_refresh(source: DatabaseSource, user: User) -> DatabaseSource:
    error_message = f"{source} is being read. Wait for that, or cancel it."
    return jobs.enqueue_exclusive_job_for(
        source, execute_refresh, source.project, error_message=error_message, user=user, user_id=user.pk
    )


@register_job("database.refresh")
def execute_refresh(progress: jobs.ProgressCallback, pk: int, user_id: int) -> int:
    return refresh_source(DatabaseSource(pk=pk), User.objects.filter(pk=user_id).first(), progress).pk


def refresh_source(
    source: DatabaseSource, user: User | None, progress: jobs.ProgressCallback, *, is_scheduled: bool = False
) -> Dataset:
    """Read the rows, and accept them as the source's next version. After an error, the current version remains."""
    try:
        # The definition or its connection may have changed since the caller loaded it.
        source = DatabaseSource.objects.select_related("connection", "project").get(pk=source.pk)
    except DatabaseSource.DoesNotExist:
        raise InputError("This database source has been removed.") from None
    sessions.check_grant(source.connection, source.project)
    progress("Waiting for the database", 0.05)
    content = BytesIO()
    reading.read_source_rows(source, progress).write_parquet(content, compression="lz4", statistics=False)
    progress("Storing the records", 0.6)
    file = File(content, name=f"{(source.table or source.connection.name).replace('/', '-')}.parquet")
    dataset = uploads.add_dataset(
        source.project, source.side, file, user, source.id_column or None, is_scheduled=is_scheduled
    )
    DatabaseSource.objects.filter(pk=source.pk).update(refreshed_at=timezone.now())
    return dataset
