"""Enqueuing and cancelling jobs.

A job's function has a `@register_job` name and is called as `function(progress, **arguments)` in another process.
It may run again after a crash, so its writes must be idempotent. Its return value is stored as JSON in `Job.result`;
the message of an `InputError` that it raises is shown to the user.
"""

from typing import Any

from django.conf import settings
from django.contrib.auth.models import AnonymousUser, User
from django.db import transaction
from django.db.models import Model
from django.db.models.functions import Now

from linkage.engine.errors import InputError
from linkage.engine.progress import ProgressCallback as ProgressCallback
from linkage.engine.progress import ignore_progress
from linkage.jobs.attempts import Attempt
from linkage.jobs.registry import JobFunction, get_job_function, get_job_name
from linkage.models import Job, Project

SHORT, LONG = Job.Queue.SHORT, Job.Queue.LONG
MAX_SHORT_QUEUE_RECORDS = 150_000


def select_queue(record_count: int) -> Job.Queue:
    """A job on a small table takes seconds, and should not wait behind one that takes minutes."""
    return SHORT if record_count <= MAX_SHORT_QUEUE_RECORDS else LONG


def enqueue_job(
    function: JobFunction,
    project: Project | None,
    /,
    *,
    queue: Job.Queue = LONG,
    user: User | AnonymousUser | None = None,
    **arguments: Any,
) -> Job:
    """Queue `function`. `user` may watch and cancel the job, as may the project's admins."""
    job = Job.objects.create(
        project=project,
        user_id=user.pk if user else None,
        function=get_job_name(function),
        arguments=arguments,
        queue=queue,
    )
    if settings.JOBS_INLINE:
        execute_job_inline(job.pk)
        job.refresh_from_db()
    return job


def enqueue_job_for[Row: Model](row: Row, function: JobFunction, project: Project | None, /, **options: Any) -> Row:
    """Queue `function(progress, pk, ...)` as the `job` of a saved row, whose page shows its progress."""
    job = enqueue_job(function, project, pk=row.pk, **options)
    type(row)._default_manager.filter(pk=row.pk).update(job=job)
    row.refresh_from_db()
    return row


@transaction.atomic
def enqueue_exclusive_job_for[Row: Model](
    row: Row, function: JobFunction, project: Project, /, *, error_message: str, **options: Any
) -> Row:
    """Like `enqueue_job_for`, but raise `InputError` with `error_message` if the row's job is still active."""
    project.lock_for_update()
    if type(row)._default_manager.filter(pk=row.pk, job__status__in=Job.ACTIVE).exists():
        raise InputError(error_message)
    return enqueue_job_for(row, function, project, **options)


def execute_job_inline(job_id: int) -> None:
    """Execute a queued job in this process, without a worker."""
    if attempt := Attempt.claim(job_id):
        try:
            attempt.succeed(get_job_function(attempt.job.function)(ignore_progress, **attempt.job.arguments))
        except InputError as error:
            attempt.fail(str(error))


def complete_job(job: Job) -> bool:
    """Mark `job` as done from within the transaction that publishes its result. Return False if it was cancelled.

    A concurrent cancellation therefore either precedes the result and prevents it, or has no effect. The job's
    process may be killed as soon as that transaction commits.
    """
    active_job = Job.objects.filter(pk=job.pk, status__in=Job.ACTIVE)
    return bool(active_job.update(status=Job.Status.DONE, fraction=1, finished_at=Now()))


def cancel_job(job: Job) -> None:
    Job.objects.filter(pk=job.pk, status__in=Job.ACTIVE).update(status=Job.Status.CANCELLED, finished_at=Now())
