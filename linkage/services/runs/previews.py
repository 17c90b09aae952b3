"""The preview of a run: its inferred fields and blocking rules, and the pair count of each rule.

Computing it takes seconds on a large table, so it is a job, and `Job.result` serves as the cache.
"""

import json
from dataclasses import asdict
from hashlib import sha256
from typing import Any

from linkage.engine.autoconfig import complete_config
from linkage.engine.autoconfig.column_groups import profile_source
from linkage.engine.config import Config
from linkage.engine.errors import InputError
from linkage.engine.io.yaml_settings import validate_settings
from linkage.engine.searching.candidates import check_pair_budget, get_default_pair_budget, preview_blocking_rules
from linkage.jobs import queue as jobs
from linkage.jobs.registry import get_job_name, register_job
from linkage.models import Dataset, Job, Project, Run
from linkage.models.source import build_pair_space
from linkage.services.datasets import records
from linkage.services.runs import incremental
from linkage.services.runs.field_extension import extend_fields

# The settings that determine the candidate pairs and their vectors, and the subset that can be inferred.
COMPARISON_SETTINGS = (
    "version",
    "seed",
    "cardinality",
    "pair_budget",
    "fields",
    "searching",
    "duplicate_free_sources",
    "deduplicate",
)
INFERRED_SETTINGS = ("fields", "searching")


def normalize_config(project: Project, config: dict[str, Any]) -> dict[str, Any]:
    """Return `config` with every default filled in, and with the settings of the project's sources."""
    sources = [dataset.source for dataset in project.get_current_datasets()] or list(project.sources.all())
    project_settings = project.get_source_settings(sources) | {"id_column": None}
    return validate_settings(config | project_settings, Config, "The configuration").model_dump(mode="json")


def ensure_preview_job(project: Project, datasets: list[Dataset], retry: bool = False) -> Job:
    """Return the preview job of the project's configuration. Enqueue one if none exists, or to `retry` a failed one."""
    config = normalize_config(project, project.config)
    job = _find_preview_job(project, datasets, config)
    if job and (job.active or job.done or not retry):
        return job
    return jobs.enqueue_job(
        compute_preview,
        project,
        queue=jobs.select_queue(sum(dataset.record_count for dataset in datasets)),
        cache_key=_compute_preview_digest(datasets, config),
        dataset_ids=[dataset.pk for dataset in datasets],
        config=config,
    )


@register_job("run.preview")
def compute_preview(
    progress: jobs.ProgressCallback, cache_key: str, dataset_ids: list[int], config: dict[str, Any]
) -> dict[str, Any]:
    progress("Looking at the columns", 0.1)
    datasets = list(Dataset.objects.filter(pk__in=dataset_ids).order_by("side"))
    project, sources = datasets[0].project, records.load_sources(datasets)
    if retained_config := _find_retained_config(project, datasets, config):
        config = retained_config
    preview: dict[str, Any] = {
        "kept": bool(retained_config),
        "all_pairs": build_pair_space(config, sources.record_counts).pair_count,
        "budget": config["pair_budget"] or get_default_pair_budget(sources.record_count),
        "types": {column.name: column.type for source in sources.sources[::-1] for column in profile_source(source)},
    }
    try:
        completed_config, encoded = complete_config(sources, extend_fields(sources, Config.model_validate(config)))
        preview["proposed"] = completed_config.model_dump(mode="json", include=set(INFERRED_SETTINGS))
        progress("Counting the pairs", 0.7)
        preview["rules"] = [asdict(rule) for rule in preview_blocking_rules(encoded, completed_config.searching)]
        preview["pairs"] = sum(rule["pairs"] for rule in preview["rules"])
        check_pair_budget(completed_config.searching, [rule["pairs"] for rule in preview["rules"]], preview["budget"])
    except InputError as error:
        preview["problem"] = str(error)
    return preview


def get_inferred_settings(project: Project, datasets: list[Dataset], config: dict[str, Any]) -> dict[str, Any]:
    """Return the fields and rules for a normalized `config`, or {} if its preview is not ready."""
    return _get_preview(project, datasets, config).get("proposed", {})


def check_preview(project: Project, datasets: list[Dataset], config: dict[str, Any]) -> None:
    """Raise the error of a cached preview. Without one, the run detects the same error before it generates pairs."""
    if problem := _get_preview(project, datasets, config).get("problem"):
        raise InputError(problem)


def has_same_comparisons(run: Run, config: dict[str, Any]) -> bool:
    """Whether each of the `COMPARISON_SETTINGS` of `config` is the one that `run` requested or inferred."""
    return all(config.get(key) in (run.requested.get(key), run.config.get(key)) for key in COMPARISON_SETTINGS)


def _find_retained_config(project: Project, datasets: list[Dataset], config: dict[str, Any]) -> dict[str, Any] | None:
    """Return the current result's configuration if a run would retain its fields and rules, as reruns and updates do.

    Like the cache key, this depends on `COMPARISON_SETTINGS` only, so the preview is valid for every model.
    """
    run = project.current_run
    if not run or not has_same_comparisons(run, config):
        return None
    if datasets == run.datasets or incremental.can_update_incrementally(project, datasets, run.requested):
        return run.config
    return None


def _get_preview(project: Project, datasets: list[Dataset], config: dict[str, Any]) -> dict[str, Any]:
    job = _find_preview_job(project, datasets, config)
    return (job and job.result) or {}


def _find_preview_job(project: Project, datasets: list[Dataset], config: dict[str, Any]) -> Job | None:
    return project.jobs.filter(
        function=get_job_name(compute_preview), arguments__cache_key=_compute_preview_digest(datasets, config)
    ).last()


def _compute_preview_digest(datasets: list[Dataset], config: dict[str, Any]) -> str:
    inputs = [[dataset.pk for dataset in datasets], [config.get(key) for key in COMPARISON_SETTINGS]]
    return "plan-" + sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()
