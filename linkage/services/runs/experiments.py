"""Experiments: several runs on the same datasets and labels. None of them becomes the current result."""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models.functions import Now

from linkage.engine import registry
from linkage.engine.errors import InputError
from linkage.engine.searching.searcher import Searcher
from linkage.jobs import queue as jobs
from linkage.jobs.registry import register_job
from linkage.models import Experiment, Job, Project, Run
from linkage.services import activity
from linkage.services.runs import configurations, execution, lifecycle, previews

FALLBACK_KEY_COUNT = 3


@transaction.atomic
def start_experiment(project: Project, user: User | None, name: str, variants: dict[str, dict[str, Any]]) -> Experiment:
    """`variants` maps the name of each run to its configuration."""
    if len(variants) < 2:
        raise InputError("Choose at least two to compare.")
    experiment, datasets = project.experiments.create(name=name), project.get_current_datasets()
    for run_name, config in variants.items():
        fields = {"name": run_name, "purpose": Run.Purpose.EXPERIMENT, "experiment": experiment}
        lifecycle.create_run(project, user, datasets, previews.normalize_config(project, config), **fields)
    activity.log_activity(project, user, "started an experiment", name)
    experiment.runs.update(job=jobs.enqueue_job(execute_experiment, project, user=user, experiment_id=experiment.pk))
    return experiment


@register_job("experiment.execute")
def execute_experiment(progress: jobs.ProgressCallback, experiment_id: int) -> None:
    """Execute the runs in sequence, so that later ones can reuse the comparison vectors of the first."""
    runs = list(Run.objects.filter(experiment_id=experiment_id).order_by("pk"))
    execution.freeze_labels(runs)
    for index, run in enumerate(runs):

        def report_progress(stage: str, fraction: float, index: int = index) -> None:
            progress(f"{runs[index].name}: {stage.lower()}", (index + fraction) / len(runs))

        unfinished_run = Run.objects.filter(pk=run.pk, finished_at=None)
        try:
            if unfinished_run.exists():
                execution.compute_run(run, report_progress)
                unfinished_run.update(finished_at=Now())
        except InputError as error:
            unfinished_run.update(error=str(error))


def delete_experiment(experiment: Experiment) -> None:
    for job in Job.objects.filter(pk__in=experiment.runs.values("job")):
        jobs.cancel_job(job)
    for run in experiment.runs.all():
        lifecycle.delete_run(run)
    experiment.delete()


def build_searcher_variant(project: Project, method: str) -> dict[str, Any]:
    """Return the project's configuration with only rules of `method`, on its current blocking keys and fields."""
    config = configurations.get_effective_config(project)
    if not config["fields"]:
        raise InputError("Tailor is still looking at the columns. Try again in a moment.")
    settings = registry.get_registered_methods(Searcher)[method].model_fields
    keys = [rule["key"] for rule in config["searching"] if "key" in rule] or _select_fallback_keys(project, config)
    rule: dict[str, Any] = {"method": method}
    if "fields" in settings:
        rule["fields"] = [field["name"] for field in config["fields"]]
    if "keys" in settings:
        rule["keys"] = keys
    return config | {"searching": [rule | {"key": key} for key in keys] if "key" in settings else [rule]}


def _select_fallback_keys(project: Project, config: dict[str, Any]) -> list[list[str]]:
    distinct_counts = {column["column"]: column["distinct"] for column in project.get_current_datasets()[0].profile}
    ranked = sorted(
        config["fields"], key=lambda field: -distinct_counts.get((field["columns"] or [field["name"]])[0], 0)
    )
    return [[field["name"]] for field in ranked[:FALLBACK_KEY_COUNT]]
