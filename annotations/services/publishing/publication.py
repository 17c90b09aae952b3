"""Publishing a held run and rolling back to an earlier result. Each is a job that ends in one transaction."""

from functools import partial

from django.contrib.auth.models import User
from django.db import transaction

from annotations.models import Schedule
from annotations.services.publishing import previews, restoration
from annotations.services.results.entities import create_run_snapshot
from linkage import hooks
from linkage.engine.errors import InputError
from linkage.jobs import queue as jobs
from linkage.jobs.registry import JobFunction, get_job_name, register_job
from linkage.models import Job, Project, Run
from linkage.services import activity
from linkage.services.runs import lifecycle
from linkage.services.runs.rollback_points import get_rollback_points


def set_publishing_requirement(project: Project, user: User, is_required: bool) -> None:
    """Runs that have already started stay held, or not, as they were."""
    if (
        Project.objects.filter(pk=project.pk)
        .exclude(requires_publishing=is_required)
        .update(requires_publishing=is_required)
    ):
        activity.log_activity(project, user, f"turned {'on' if is_required else 'off'} publishing")
    project.requires_publishing = is_required


@transaction.atomic
def start_publication(run: Run, user: User | None) -> Job:
    _lock_held_run(run)
    lifecycle.claim_current_result(run.project)
    return _enqueue_job(publish_run, run, user)


@transaction.atomic
def start_rollback(run: Run, user: User | None) -> Job:
    _lock_idle_project(run.project)
    if not get_rollback_points(run.project).filter(run=run).exists():
        raise InputError(f"{run} is not among the earlier results that the project can be rolled back to.")
    lifecycle.claim_current_result(run.project)
    return _enqueue_job(publish_run, run, user)


@transaction.atomic
def start_preview(run: Run, user: User | None) -> Job:
    _lock_held_run(run)
    return _enqueue_job(refresh_preview, run, user)


def get_latest_job(project: Project) -> Job | None:
    """Return the latest job that publishes, rolls back or previews. At most one of them is active at a time."""
    return project.jobs.filter(function__in=map(get_job_name, (publish_run, refresh_preview))).order_by("pk").last()


@register_job("run.compare")
def refresh_preview(progress: jobs.ProgressCallback, run_id: int) -> None:
    progress("Comparing with the current result", 0.1)
    for run in Run.objects.filter(pk=run_id, is_held=True):
        previews.write_preview(run)


@register_job(lifecycle.PUBLICATION_JOB_NAME)
def publish_run(progress: jobs.ProgressCallback, run_id: int) -> None:
    """Make a finished run the current result: a held run with new entities, and any other from its rollback point."""
    run = Run.objects.get(pk=run_id)
    job = lifecycle.get_publication_jobs(run.project).filter(arguments__run_id=run_id).first()
    if job is None:
        return
    progress("Preparing the review queue and the entities", 0.1)
    if run.is_held:
        lifecycle.discard_unpublished_snapshots(run)
        callbacks, action = hooks.after_run, "published a run"
        config_changes = lifecycle.load_config_changes(run)
    else:
        point = get_rollback_points(run.project).get(run=run)
        callbacks = [callback for callback in hooks.after_run if callback is not create_run_snapshot]
        callbacks += [lambda run: restoration.stage_restoration(point), lambda run: partial(_turn_off_schedule, run)]
        action, config_changes = "rolled back", {}
    commit_functions = [commit for callback in callbacks if (commit := callback(run))]
    commit_functions.append(lambda: activity.log_activity(run.project, job.user, action, str(run)))
    progress("Updating the project", 0.99)
    lifecycle.activate_run(run, job, config_changes, commit_functions)


def _turn_off_schedule(run: Run) -> None:
    """The next scheduled run would otherwise publish the data that was rolled back."""
    Schedule.objects.filter(project=run.project).update(is_enabled=False, next_run_at=None)


def _lock_held_run(run: Run) -> None:
    _lock_idle_project(run.project)
    if not run.project.runs.held().filter(pk=run.pk).exists():
        raise InputError(f"{run} is not waiting to be published.")


def _lock_idle_project(project: Project) -> None:
    project.lock_for_update()
    if (job := get_latest_job(project)) and job.active:
        raise InputError("A run is being compared, published or rolled back to. Wait for it, or cancel it first.")


def _enqueue_job(function: JobFunction, run: Run, user: User | None) -> Job:
    queue = jobs.select_queue(run.pair_space.record_count)
    return jobs.enqueue_job(function, run.project, queue=queue, user=user, run_id=run.pk)
