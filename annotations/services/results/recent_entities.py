"""Serves the entities of a large project without reclustering: a job applies new labels to the snapshot.

Only votes and adjudication are deferred. The author of an edit, an import or a setting reads the result next.
"""

from collections.abc import Callable
from dataclasses import replace

from django.core.cache import cache

from annotations.services.results import label_evaluation
from annotations.services.results.answer_versions import get_answer_version, read_applied_version
from annotations.services.results.decisions import COUNTS_CACHE_NAME, count_current_decisions
from annotations.services.results.entities import CurrentResult, refresh_entity_snapshot
from annotations.services.review.context import ReviewContext
from annotations.services.review.synchronization import synchronize_queue
from linkage.jobs import queue as jobs
from linkage.jobs.registry import get_job_name, register_job
from linkage.models import Job, Project, Run
from linkage.services.entities import snapshots

# Up to this size, a request reclusters by itself.
MAX_INLINE_RECORDS = 20_000
# While people vote, a server process starts at most one job in this time.
MIN_REFRESH_INTERVAL_SECONDS = 15

# The functions that write what a page derives from a snapshot, by the start of their file name. apps.py adds to them.
cache_writers: dict[str, Callable[[CurrentResult], object]] = {
    COUNTS_CACHE_NAME: count_current_decisions,
    label_evaluation.CACHE_NAME: label_evaluation.evaluate_snapshot,
}


def load_recent_result(project: Project) -> CurrentResult:
    """Like `refresh_entity_snapshot`, but a large project's snapshot may lack the newest votes and rulings."""
    run = project.current_run
    if run is None or run.pair_space.record_count <= MAX_INLINE_RECORDS:
        return refresh_entity_snapshot(project)
    context, snapshot = synchronize_queue(project), snapshots.get_latest_snapshot(project)
    version = get_answer_version(context)
    applied_version = read_applied_version(snapshot) if snapshot and snapshot.run_id == run.pk else None
    if not (snapshot and applied_version and applied_version.immediate == version.immediate):
        return refresh_entity_snapshot(project)
    run.project = project
    result = CurrentResult(run, snapshot, context.datasets != run.datasets)
    if applied_version == version:
        return result
    _enqueue_refresh(project)
    return replace(result, has_newer_labels=True)


def load_large_result(run: Run) -> CurrentResult | None:
    """Return the recent result if `run` is current, and so large that pages read the caches of its snapshot."""
    is_large = run.pk == run.project.current_run_id and run.pair_space.record_count > MAX_INLINE_RECORDS
    result = load_recent_result(run.project) if is_large else None
    return result if result and result.run == run else None


def schedule_snapshot_refresh(context: ReviewContext) -> None:
    """Call after a vote or ruling, so that the snapshot is recent when somebody reads it."""
    is_large = sum(dataset.record_count for dataset in context.datasets) > MAX_INLINE_RECORDS
    cache_key = f"snapshot-refresh-{context.project.pk}"
    if is_large and context.project.current_run_id and cache.add(cache_key, True, MIN_REFRESH_INTERVAL_SECONDS):
        _enqueue_refresh(context.project)


@register_job("entities.apply_votes")
def apply_new_votes(progress: jobs.ProgressCallback, project_id: int) -> None:
    """It also writes the caches that a page has needed for an earlier snapshot, so that no request waits for them."""
    result = refresh_entity_snapshot(Project.objects.get(pk=project_id))
    for name, write_cache in cache_writers.items():
        if snapshots.has_cache_file(result.project, name):
            write_cache(result)
    result.project.jobs.filter(function=get_job_name(apply_new_votes), status=Job.Status.DONE).delete()


def _enqueue_refresh(project: Project) -> None:
    if not project.jobs.filter(function=get_job_name(apply_new_votes), status__in=Job.ACTIVE).exists():
        jobs.enqueue_job(apply_new_votes, project, queue=jobs.SHORT, project_id=project.pk)
