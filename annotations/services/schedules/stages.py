"""The stages of a scheduled run. Each function starts one, with the project locked, and returns its job.

It returns None if the stage has nothing to do, and raises `HoldError` to stop before anything is published.
"""

from collections.abc import Callable

from annotations.models import ScheduledRun
from annotations.services.publishing import previews, publication
from annotations.services.results.database_targets import write_target
from annotations.services.schedules.limits import find_exceeded_limits
from annotations.services.schedules.timetable import get_schedule
from linkage.jobs import queue as jobs
from linkage.jobs.registry import JobFunction, register_job
from linkage.models import Job, Project, Run
from linkage.services.databases.reading import EmptySourceError
from linkage.services.databases.sources import refresh_source
from linkage.services.runs import lifecycle
from linkage.services.runs.previews import normalize_config

RUN_NAME = "Scheduled"


class HoldError(Exception):
    """The message says why the scheduled run needs an admin. It holds no record value."""


def start_refresh(scheduled_run: ScheduledRun) -> Job | None:
    return _enqueue_job(refresh_sources, scheduled_run) if scheduled_run.project.database_sources.exists() else None


def start_matching(scheduled_run: ScheduledRun) -> Job | None:
    project, current_run = scheduled_run.project, scheduled_run.project.current_run
    if (
        current_run
        and current_run.datasets == project.get_current_datasets()
        and current_run.requested == normalize_config(project, project.config)
    ):
        return None
    scheduled_run.run = lifecycle.start_run(project, scheduled_run.user, name=RUN_NAME, hold=True)
    return scheduled_run.run.job


def start_publication(scheduled_run: ScheduledRun) -> Job | None:
    """If an erasure has deleted the preview, the job computes it again, and this stage is then repeated."""
    project, run, schedule = scheduled_run.project, scheduled_run.run, get_schedule(scheduled_run.project)
    if run is None or not run.is_held:
        return None
    if not schedule.publishes_automatically:
        raise HoldError("The schedule leaves publishing to an admin.")
    if not schedule.is_enabled and scheduled_run.user is None:
        raise HoldError("The schedule was turned off meanwhile.")
    has_later_run = project.runs.finished().filter(purpose=Run.Purpose.MATCHING, pk__gt=run.pk).exists()
    if not has_later_run and not previews.is_preview_stored(run):
        return publication.start_preview(run, scheduled_run.user)
    preview = previews.load_preview(run)
    if preview is None or has_later_run:
        raise HoldError("Another run was made or published meanwhile.")
    if reasons := find_exceeded_limits(schedule, preview):
        raise HoldError(" ".join(reasons))
    return publication.start_publication(run, scheduled_run.user)


def start_write_back(scheduled_run: ScheduledRun) -> Job | None:
    return _enqueue_job(write_targets, scheduled_run) if scheduled_run.project.database_targets.exists() else None


STAGE_FUNCTIONS: dict[str, Callable[[ScheduledRun], Job | None]] = {
    ScheduledRun.Stage.REFRESH: start_refresh,
    ScheduledRun.Stage.RUN: start_matching,
    ScheduledRun.Stage.PUBLISH: start_publication,
    ScheduledRun.Stage.WRITE: start_write_back,
}


@register_job("schedule.refresh")
def refresh_sources(progress: jobs.ProgressCallback, project_id: int) -> dict[str, str]:
    """The result has `hold_reason` if a source is empty."""
    for source in Project.objects.get(pk=project_id).database_sources.order_by("side"):
        try:
            refresh_source(source, None, progress, is_scheduled=True)
        except EmptySourceError as error:
            return {"hold_reason": str(error)}
    return {}


@register_job("schedule.write_back")
def write_targets(progress: jobs.ProgressCallback, project_id: int) -> None:
    for target in Project.objects.get(pk=project_id).database_targets.order_by("pk"):
        write_target(target, None, progress)


def _enqueue_job(function: JobFunction, scheduled_run: ScheduledRun) -> Job:
    project = scheduled_run.project
    return jobs.enqueue_job(function, project, user=scheduled_run.user, project_id=project.pk)
