"""A project's reference sets, and the job that prepares large runs for evaluation."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from django.contrib.auth.models import User

from annotations.services.evaluation.audit_reference import AuditReference
from annotations.services.evaluation.ground_truth_reference import GroundTruthReference
from annotations.services.evaluation.label_reference import LabelReference
from annotations.services.evaluation.run_evaluation import ReferenceSet
from annotations.services.evaluation.subgrouping import Subgrouping
from annotations.services.labels.frozen import load_gold_set_labels
from annotations.services.labels.queries import load_gold_labels
from linkage.jobs import queue as jobs
from linkage.jobs.registry import get_job_name, register_job
from linkage.models import Job, Project, Run, Truth

# Up to this many candidates, evaluating in the request is faster than starting a job.
MAX_INLINE_CANDIDATES = 500_000
LABELS_KEY = "labels"


def build_label_reference(project: Project) -> LabelReference:
    return LabelReference(LABELS_KEY, "Labels", partial(load_gold_labels, project))


def get_reference_sets(project: Project) -> dict[str, ReferenceSet]:
    """Return the reference sets by key, the most informative first."""
    audits = project.audits.select_related("job", "run__project").prefetch_related("run__input_datasets")
    reference_sets = [
        *map(GroundTruthReference, Truth.objects.filter(project=project)),
        *map(AuditReference, audits),
        build_label_reference(project),
        *(
            LabelReference(f"gold-{gold_set.number}", str(gold_set), partial(load_gold_set_labels, gold_set))
            for gold_set in project.gold_sets.exclude(method="")
        ),
    ]
    return {reference_set.key: reference_set for reference_set in reference_sets}


def ensure_evaluation_job(
    project: Project,
    user: User,
    reference_set: ReferenceSet,
    runs: Sequence[Run],
    retry_job_id: str = "",
    subgrouping: Subgrouping | None = None,
) -> Job | None:
    """Return None if `runs` can be evaluated in the request, or else the active or failed job that prepares them.

    A failed job is restarted only if `retry_job_id` is its id, so that reloading a page cannot loop.
    """
    unprepared_runs = [run for run in runs if not reference_set.is_prepared(run, subgrouping)]
    if sum(run.summary["candidates"] for run in unprepared_runs) <= MAX_INLINE_CANDIDATES:
        return None
    key, run_ids = reference_set.key, [run.pk for run in unprepared_runs]
    previous_jobs = project.jobs.filter(function=get_job_name(prepare_evaluations), arguments__reference_set_key=key)
    job = previous_jobs.order_by("pk").last()
    if (
        job is None
        or job.done
        or (not job.active and (retry_job_id == str(job.pk) or run_ids[0] not in job.arguments["run_ids"]))
    ):
        job = jobs.enqueue_job(
            prepare_evaluations,
            project,
            user=user,
            reference_set_key=key,
            run_ids=run_ids,
            subgrouping=subgrouping and subgrouping.to_dict(),
        )
    return None if job.done else job


def evaluate_on_best_reference(run: Run, user: User, retry_job_id: str = "") -> dict[str, Any]:
    """Return the best `reference_set` that describes all of `run` and its `evaluation`, or the preparing `job`."""
    for reference_set in get_reference_sets(run.project).values():
        if not reference_set.is_representative:
            continue
        if job := ensure_evaluation_job(run.project, user, reference_set, [run], retry_job_id):
            return {"job": job}
        if (evaluation := reference_set.evaluate_run(run)).metric_rows:
            return {"reference_set": reference_set, "evaluation": evaluation}
    return {}


@register_job("evaluation.prepare")
def prepare_evaluations(
    progress: jobs.ProgressCallback,
    reference_set_key: str,
    run_ids: list[int],
    subgrouping: dict[str, Any] | None = None,
) -> None:
    for index, run in enumerate(Run.objects.filter(pk__in=run_ids)):
        progress(f"Measuring {run}", index / len(run_ids))
        if reference_set := get_reference_sets(run.project).get(reference_set_key):
            reference_set.evaluate_run(run)
            if subgrouping:
                reference_set.evaluate_subgroups(run, Subgrouping.from_dict(subgrouping))
