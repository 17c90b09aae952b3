"""Starts scheduled runs, and moves them from stage to stage.

All state is in the database, and each transition is one transaction under the project's lock. Every worker may
therefore call `advance_schedules` at any time, and may be killed at any point.
"""

import logging

from django.contrib.auth.models import User
from django.db import Error as DatabaseError
from django.db import transaction
from django.utils import timezone

from annotations.models import Schedule, ScheduledRun
from annotations.services.publishing import publication
from annotations.services.schedules import notifications, stages, timetable
from linkage.engine.errors import InputError
from linkage.jobs.registry import get_job_name
from linkage.models import Job, Membership, Project, Run
from linkage.services import activity

logger = logging.getLogger(__name__)
Stage, Status = ScheduledRun.Stage, ScheduledRun.Status
RETAINED_HISTORY_COUNT = 200


def advance_schedules() -> None:
    """Start the schedules that are due, and the next stage of each scheduled run whose job has ended."""
    # A project that has no members is being imported or deleted. One that an erasure has closed waits.
    live_project_ids = Membership.objects.filter(project__is_erasing=False).values("project")
    for schedule in Schedule.objects.filter(next_run_at__lte=timezone.now(), project__in=live_project_ids):
        _start_due_schedule(schedule)
    scheduled_runs = ScheduledRun.objects.filter(project__in=live_project_ids)
    for scheduled_run in scheduled_runs.filter(status=Status.HELD, run__is_held=False):
        _resume_after_publication(scheduled_run)
    for scheduled_run in scheduled_runs.filter(status=Status.RUNNING).exclude(job__status__in=Job.ACTIVE):
        _advance_scheduled_run(scheduled_run)


def start_scheduled_run(project: Project, user: User) -> ScheduledRun:
    """Start the schedule's stages now, whether or not it is enabled."""
    with transaction.atomic():
        project.lock_for_update()
        if _has_running_scheduled_run(project):
            raise InputError("A scheduled run is still under way. Wait for it, or cancel it first.")
        scheduled_run = _create_scheduled_run(project, user=user)
        activity.log_activity(project, user, "started the schedule")
    _advance_scheduled_run(scheduled_run)
    scheduled_run.refresh_from_db()
    return scheduled_run


def get_latest_scheduled_run(project: Project) -> ScheduledRun | None:
    return project.scheduled_runs.exclude(status=Status.SKIPPED).select_related("job", "run").order_by("pk").last()


@transaction.atomic
def _start_due_schedule(schedule: Schedule) -> None:
    """Times that were missed while no worker ran lead to one run."""
    project = schedule.project.lock_for_update()
    unclaimed_schedule = Schedule.objects.filter(pk=schedule.pk, next_run_at=schedule.next_run_at)
    if not unclaimed_schedule.update(next_run_at=timetable.compute_next_time(schedule, timezone.now())):
        return
    if _has_running_scheduled_run(project):
        reason = "The previous scheduled run was still under way."
        _create_scheduled_run(project, status=Status.SKIPPED, reason=reason, finished_at=timezone.now())
    else:
        _create_scheduled_run(project)


@transaction.atomic
def _resume_after_publication(scheduled_run: ScheduledRun) -> None:
    """An admin has published the held run, so it is written back."""
    if not _has_running_scheduled_run(scheduled_run.project.lock_for_update()):
        ScheduledRun.objects.filter(pk=scheduled_run.pk, status=Status.HELD).update(
            status=Status.RUNNING, stage=Stage.WRITE, job=None, reason="", finished_at=None
        )


@transaction.atomic
def _advance_scheduled_run(scheduled_run: ScheduledRun) -> None:
    project = scheduled_run.project.lock_for_update()
    scheduled_run.refresh_from_db()
    scheduled_run.project = project
    if scheduled_run.status != Status.RUNNING:
        return
    while scheduled_run.is_between_stages:
        if scheduled_run.job:
            _end_stage(scheduled_run, scheduled_run.job)
        elif _has_competing_job(project):
            break
        else:
            _start_stage(scheduled_run)
    if scheduled_run.status != Status.RUNNING:
        scheduled_run.finished_at = timezone.now()
    if scheduled_run.needs_attention:
        scheduled_run.email_job = notifications.enqueue_notification(scheduled_run)
    scheduled_run.save()


def _start_stage(scheduled_run: ScheduledRun) -> None:
    try:
        with transaction.atomic():
            scheduled_run.job = stages.STAGE_FUNCTIONS[scheduled_run.stage](scheduled_run)
    except stages.HoldError as error:
        scheduled_run.status, scheduled_run.reason = Status.HELD, str(error)
    except InputError as error:
        scheduled_run.status, scheduled_run.reason = Status.FAILED, str(error)
    except DatabaseError:
        raise
    except Exception as error:  # This runs in the worker's main loop, which one project must not stop.
        logger.exception("%s could not start the stage %s", scheduled_run, scheduled_run.stage)
        scheduled_run.status = Status.FAILED
        scheduled_run.reason = f"Tailor met an unexpected error ({type(error).__name__}). See the server's log."
    else:
        if scheduled_run.job is None:
            _select_next_stage(scheduled_run)


def _end_stage(scheduled_run: ScheduledRun, job: Job) -> None:
    if not job.done:
        scheduled_run.status = Status.FAILED if job.status == Job.Status.FAILED else Status.CANCELLED
    elif reason := (job.result or {}).get("hold_reason"):
        scheduled_run.status, scheduled_run.reason = Status.HELD, reason
    elif job.function == get_job_name(publication.refresh_preview):
        scheduled_run.job = None
    else:
        _select_next_stage(scheduled_run)


def _select_next_stage(scheduled_run: ScheduledRun) -> None:
    scheduled_run.job = None
    if scheduled_run.stage == Stage.values[-1]:
        scheduled_run.status = Status.DONE
    else:
        scheduled_run.stage = Stage.values[Stage.values.index(scheduled_run.stage) + 1]


def _has_competing_job(project: Project) -> bool:
    """Whether an admin's own run or publication is under way. The next stage waits for it."""
    job = publication.get_latest_job(project)
    return bool(job and job.active) or project.runs.active().filter(purpose=Run.Purpose.MATCHING).exists()


def _has_running_scheduled_run(project: Project) -> bool:
    return project.scheduled_runs.filter(status=Status.RUNNING).exists()


def _create_scheduled_run(project: Project, **fields: object) -> ScheduledRun:
    history = project.scheduled_runs.exclude(status=Status.RUNNING).order_by("-pk")
    project.scheduled_runs.filter(pk__in=list(history.values_list("pk", flat=True)[RETAINED_HISTORY_COUNT:])).delete()
    return project.scheduled_runs.create(**fields)
