"""Requesting and executing erasures.

The job closes the project, plans each erasure and applies the plan, reopens the project, and compacts the database.
Every step can be repeated, so after a crash the next attempt continues. Between a saved plan and its completion, files
and rows disagree, and the project stays closed.
"""

import time
from collections.abc import Collection

import polars as pl
from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models.functions import Now

from annotations.services.erasure import comparison_files, database, dataset_files, label_files, run_files
from annotations.services.erasure.plan import ErasurePlan
from annotations.services.erasure.redaction import Redactor, find_distinctive_terms
from annotations.services.erasure.scope import find_record_ids, find_scope, list_versions
from annotations.services.publishing import feed
from linkage.engine.errors import InputError
from linkage.jobs import queue as jobs
from linkage.jobs.registry import register_job
from linkage.models import Erasure, Job, Project
from linkage.services.datasets import blocklist
from linkage.services.datasets.record_keys import RecordKey
from linkage.services.runs import cluster_runs
from linkage.storage import files as storage
from linkage.storage.caches import clear_stale_caches, invalidate_caches
from linkage.storage.compaction import purge_deleted_rows
from linkage.storage.locks import lock_file, lock_project_files, prepare_lock_path
from linkage.storage.zip_files import STAGING_DIRECTORY_NAME

MAX_REQUESTED_RECORDS = 1000
POLL_INTERVAL_SECONDS = 0.05
# The subdirectories of a project whose files are built again on request.
CACHE_DIRECTORIES = ("archive", "changes", "downloads", "lookup", STAGING_DIRECTORY_NAME)


def request_erasure(project: Project, user: User, keys: Collection[RecordKey]) -> Erasure:
    """The caller must not hold the project's file lock, for which the job waits."""
    if not 0 < len(keys) <= MAX_REQUESTED_RECORDS:
        raise InputError(f"An erasure takes 1 to {MAX_REQUESTED_RECORDS:,} records, not {len(keys):,}.")
    if not project.is_erasing:
        with lock_project_files(settings.MEDIA_ROOT, project.pk):
            _check_records_exist(project, keys)
    with transaction.atomic():
        erasure = project.erasures.create(records=sorted(set(keys)), created_by=user)
        resume_erasures(project)
    erasure.refresh_from_db()
    return erasure


@transaction.atomic
def resume_erasures(project: Project) -> None:
    """Give the unfinished erasures that have no active job one."""
    project = project.lock_for_update()
    unfinished = project.erasures.filter(finished_at=None)
    # A job that has not closed the project yet will execute every erasure that it then finds.
    waiting = None if project.is_erasing else unfinished.filter(receipt={}, job__status__in=Job.ACTIVE).first()
    if jobless_ids := list(unfinished.exclude(job__status__in=Job.ACTIVE).values_list("pk", flat=True)):
        # The job has no project, so that it is neither withheld while that is closed nor cancelled by a user.
        job = (
            waiting.job
            if waiting
            else jobs.enqueue_job(execute_erasures, None, queue=jobs.SHORT, project_id=project.pk)
        )
        Erasure.objects.filter(pk__in=jobless_ids).update(job=job)


@register_job("erasure.execute")
def execute_erasures(progress: jobs.ProgressCallback, project_id: int) -> None:
    project = Project.objects.filter(pk=project_id)
    progress("Waiting for the project's other work to end", 0)
    _wait_for_running_jobs(project_id)
    # The outer lock excludes other erasure jobs, which would otherwise reopen the project that this one has closed.
    with lock_file(prepare_lock_path(settings.MEDIA_ROOT, f"erasure-{project_id}"), is_exclusive=True):
        project.update(is_erasing=True)
        _wait_for_running_jobs(project_id)
        with lock_project_files(settings.MEDIA_ROOT, project_id, is_exclusive=True):
            erasures = list(Erasure.objects.filter(project=project_id, finished_at=None).order_by("pk"))
            try:
                cluster_runs.delete_abandoned_work_directories()
                for erasure in erasures:
                    _execute_erasure(progress, erasure)
            finally:
                invalidate_caches()
                if not any(ErasurePlan.load(erasure.directory) for erasure in erasures):
                    project.update(is_erasing=False)
        progress("Overwriting the database's free space", 0.9)
        transaction.on_commit(purge_deleted_rows)
        Erasure.objects.filter(pk__in=[erasure.pk for erasure in erasures]).update(finished_at=Now())


def _execute_erasure(progress: jobs.ProgressCallback, erasure: Erasure) -> None:
    clear_stale_caches()
    plan = ErasurePlan.load(erasure.directory)
    if plan is None and not erasure.receipt:
        plan = _build_plan(progress, erasure)
    if plan:
        progress("Replacing the files", 0.8)
        plan.apply_to_files()
        if not erasure.receipt:
            database.apply_to_database(erasure, plan)
        feed.erase_records(erasure.project, plan.keys)
        invalidate_caches()
    storage.delete_directory(erasure.directory)


def _build_plan(progress: jobs.ProgressCallback, erasure: Erasure) -> ErasurePlan:
    storage.delete_directory(erasure.directory)
    progress("Finding the records", 0.05)
    project, requested_keys = erasure.project, {(side, record_id) for side, record_id in erasure.records}
    scope = find_scope(project, requested_keys)
    plan = ErasurePlan(
        directory=erasure.directory,
        keys=scope.keys,
        identifiers=scope.identifiers,
        receipt=scope.count_contents() | {"not_found": len(requested_keys - scope.keys)},
        override_ids=[override.pk for override in scope.find_overrides()],
        deleted_names=[f"{project.directory}/{name}" for name in CACHE_DIRECTORIES],
    )
    progress("Rewriting the tables", 0.1)
    dataset_files.plan_datasets(scope, plan)
    progress("Rewriting the runs", 0.3)
    plan.terms = find_distinctive_terms(scope, comparison_files.plan_comparison_stores(scope, plan))
    redactor = Redactor(plan.terms)
    run_files.plan_runs(scope, plan, redactor)
    progress("Rewriting the entities and labels", 0.7)
    run_files.plan_snapshots(scope, plan)
    label_files.plan_label_files(scope, plan, redactor)
    plan.save()
    return plan


def _wait_for_running_jobs(project_id: int) -> None:
    while Job.objects.filter(project=project_id, status=Job.Status.RUNNING).exists():
        time.sleep(POLL_INTERVAL_SECONDS)


def _check_records_exist(project: Project, keys: Collection[RecordKey]) -> None:
    """An id that was erased before is accepted, so that a request can be repeated."""
    unknown_keys = set(keys)
    for dataset in list_versions(project):
        unknown_keys -= {(dataset.side, record_id) for record_id in find_record_ids(dataset, keys).values()}
    for side, record_id in sorted(unknown_keys):
        if not blocklist.mark_erased_ids(project, pl.Series([record_id])).item():
            raise InputError(f"No version of the source {side} has a record with the id “{record_id[:80]}”.")
