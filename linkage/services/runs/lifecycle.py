"""Starting, executing and deleting runs.

A matching run or a retraining becomes the project's current result when it finishes, unless it is held: then it does
when it is published. An experiment's run never does.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max, QuerySet, RestrictedError
from django.db.models.functions import Coalesce, Now

from linkage import hooks
from linkage.engine.data.decisions import Thresholds
from linkage.engine.errors import InputError
from linkage.jobs import queue as jobs
from linkage.jobs.registry import register_job
from linkage.models import Dataset, Job, Project, Run
from linkage.services import activity
from linkage.services.runs import configurations, execution, previews, rollback_points
from linkage.services.runs.configurations import ConfigChanges
from linkage.storage import files as storage

# The previous retraining is retained because a page or a download may still be reading it.
RETAINED_RUN_COUNTS = {Run.Purpose.RETRAINING: 2, Run.Purpose.MATCHING: 20}
PUBLICATION_JOB_NAME = "run.publish"


@transaction.atomic
def start_run(
    project: Project,
    user: User | None,
    config: dict[str, Any] | None = None,
    name: str = "",
    project_settings: dict[str, Any] | None = None,
    hold: bool = False,
) -> Run:
    """Start a run on the current datasets with `config`, by default the project's configuration.

    `project_settings` are saved in the project's configuration if and when the run becomes the current result.
    The run is held with `hold`, in a project that requires publishing, and if one of the datasets is held.
    """
    is_held = project.lock_for_update().requires_publishing or hold
    claim_current_result(project)
    requested = previews.normalize_config(project, project.config if config is None else config)
    datasets = project.get_current_datasets()
    # Otherwise saving a rule or thresholds would publish data that a schedule has held or an admin has rolled back.
    is_held |= any(dataset.is_held for dataset in datasets)
    run = create_run(project, user, datasets, requested, name=name, is_held=is_held)
    previews.check_preview(project, run.datasets, run.requested)
    activity.log_activity(project, user, "started a run", str(run))
    return _enqueue_run(run, config_changes=configurations.diff_project_config(project, project_settings or {}))


def claim_current_result(project: Project) -> None:
    """Call with the project locked, before starting a job that may replace its result. A retraining is cancelled."""
    if get_publication_jobs(project).exists():
        raise InputError("A run is being published or rolled back to. Wait for it, or cancel it first.")
    for active_run in project.runs.active().exclude(purpose=Run.Purpose.EXPERIMENT).select_related("job"):
        if active_run.purpose == Run.Purpose.MATCHING:
            raise InputError(f"{active_run} is still under way. Wait for it, or cancel it first.")
        assert active_run.job
        jobs.cancel_job(active_run.job)


def get_publication_jobs(project: Project) -> QuerySet[Job]:
    """Return the active jobs that publish a run or roll back to one."""
    return project.jobs.filter(function=PUBLICATION_JOB_NAME, status__in=Job.ACTIVE)


@transaction.atomic
def start_retraining(project: Project) -> Run | None:
    """Rescore the current result's candidates with the latest labels. Calls during a run queue one more after it."""
    current_run = project.lock_for_update().current_run
    has_active_run = project.runs.active().exclude(purpose=Run.Purpose.EXPERIMENT).exists()
    has_active_run |= get_publication_jobs(project).exists()
    Project.objects.filter(pk=project.pk).update(retraining_due=has_active_run)
    if has_active_run or current_run is None:
        return None
    retraining = {"purpose": Run.Purpose.RETRAINING, "number": current_run.number, "name": current_run.name}
    return _enqueue_run(create_run(project, None, current_run.datasets, current_run.requested, **retraining))


def adopt_run(run: Run, user: User | None) -> Run:
    """Repeat `run` on the latest data and labels, and make its whole configuration the project's."""
    return start_run(
        run.project, user, run.requested, run.name, project_settings=configurations.NO_RULE_SETTINGS | run.requested
    )


def apply_thresholds(run: Run, user: User | None, thresholds: Thresholds) -> Run:
    """Repeat `run` with `thresholds`, and save only those in the project's configuration."""
    # Without review, the thresholds would be ignored.
    settings = {"cut": {"method": "probability"} | asdict(thresholds), "review": True}
    return start_run(run.project, user, run.requested | settings, run.name, project_settings=settings)


@transaction.atomic
def create_run(
    project: Project, user: User | None, datasets: list[Dataset], requested: dict[str, Any], **fields: Any
) -> Run:
    if not datasets:
        raise InputError("Upload the data first.")
    fields.setdefault("number", (project.runs.aggregate(last=Max("number"))["last"] or 0) + 1)
    run = project.runs.create(requested=requested, created_by=user, **fields)
    run.input_datasets.add(*datasets)
    return run


@register_job("run.execute")
def execute_run(progress: jobs.ProgressCallback, pk: int, config_changes: ConfigChanges | None = None) -> None:
    run = Run.objects.get(pk=pk)
    if run.finished_at:
        return
    prune_runs(run.project)
    execution.freeze_labels([run])
    execution.compute_run(run, lambda stage, fraction: progress(stage, 0.9 * fraction))
    if run.is_held:
        progress("Comparing with the current result", 0.9)
        hooks.write_preview(run)
        storage.write_json(get_config_changes_name(run), config_changes or {})
        _finish_held_run(run)
        return
    progress("Preparing the review queue and the entities", 0.9)
    commit_functions = [commit for callback in hooks.after_run if (commit := callback(run))]
    progress("Updating the project", 0.99)
    activate_run(run, run.job, config_changes or {}, commit_functions)


@transaction.atomic
def activate_run(
    run: Run, job: Job | None, config_changes: ConfigChanges, commit_functions: list[Callable[[], None]]
) -> None:
    """Switch the project's result, configuration and review queue together, unless `job` has been cancelled."""
    project = run.project.lock_for_update()
    if job and not jobs.complete_job(job):
        return
    if run.purpose != Run.Purpose.RETRAINING or run.finished_at:
        rollback_points.add_rollback_point(project, run)
    has_other_datasets = _update_held_datasets(run)
    Run.objects.filter(pk=run.pk).update(finished_at=Coalesce("finished_at", Now()), is_held=False)
    Project.objects.filter(pk=project.pk).update(current_run=run)
    configurations.apply_config_changes(project, run.created_by, config_changes)
    for commit in commit_functions:
        commit()
    if has_other_datasets:
        jobs.enqueue_job(synchronize_project, project, queue=jobs.SHORT, project_id=project.pk)
    if project.retraining_due:
        start_retraining(project)


@register_job("project.synchronize")
def synchronize_project(progress: jobs.ProgressCallback, project_id: int) -> None:
    hooks.notify_project_change(Project.objects.get(pk=project_id))


def load_config_changes(held_run: Run) -> ConfigChanges:
    """Return the changes to the project's configuration that publishing the run makes."""
    return storage.read_json(get_config_changes_name(held_run))


def get_config_changes_name(run: Run) -> str:
    return f"{run.directory}/config_changes.json"


@transaction.atomic
def _finish_held_run(run: Run) -> None:
    project = run.project.lock_for_update()
    if run.job and not jobs.complete_job(run.job):
        return
    Run.objects.filter(pk=run.pk).update(finished_at=Now())
    if project.retraining_due:
        start_retraining(project)


def _update_held_datasets(run: Run) -> bool:
    """Release the run's datasets and, if it finished earlier, hold all newer ones. Return whether any changed."""
    versions = run.project.datasets.exclude(version=None)
    changed_count = versions.filter(is_held=True, runs=run).update(is_held=False)
    if run.finished_at:
        for dataset in run.datasets:
            versions = versions.exclude(side=dataset.side, version__lte=dataset.version)
        changed_count += versions.filter(is_held=False).update(is_held=True)
    return changed_count > 0


def _enqueue_run(run: Run, **arguments: Any) -> Run:
    queue = jobs.select_queue(run.pair_space.record_count)
    return jobs.enqueue_job_for(run, execute_run, run.project, queue=queue, user=run.created_by, **arguments)


def prune_runs(project: Project) -> None:
    point_run_ids = set(rollback_points.get_rollback_points(project).values_list("run", flat=True))
    for purpose, retained_count in RETAINED_RUN_COUNTS.items():
        for run in project.runs.filter(purpose=purpose).order_by("-pk")[retained_count:]:
            if run.pk not in point_run_ids:
                with suppress(InputError):
                    delete_run(run)


def delete_run(run: Run) -> None:
    if Project.objects.filter(current_run=run).exists():
        raise InputError(f"{run} is the project's current result, so it cannot be deleted.")
    if run.status in Job.ACTIVE or get_publication_jobs(run.project).filter(arguments__run_id=run.pk).exists():
        raise InputError(f"{run} is still under way. Cancel it first.")
    if run.is_held or not run.finished_at:
        # With a null run, these snapshots would count as published, and later ones would inherit their entity ids.
        discard_unpublished_snapshots(run)
    directory = run.directory
    try:
        run.delete()
    except RestrictedError as error:
        raise InputError(f"{run} cannot be deleted while an audit or another result rests on it.") from error
    rollback_points.release_orphaned_points(run.project)
    storage.delete_directory(directory)
    if run.evidence_folder and not Run.objects.filter(evidence_folder=run.evidence_folder).exists():
        storage.delete_directory(run.evidence_folder)


def discard_unpublished_snapshots(run: Run) -> None:
    """`run` must be unfinished or held."""
    for snapshot in run.project.groupings.filter(run=run):
        snapshot.delete()
        storage.delete_directory(snapshot.folder)
