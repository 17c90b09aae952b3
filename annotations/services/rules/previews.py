"""The effect of one rule on the current result. Computing it reads every record, so it is a job."""

from dataclasses import replace
from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet

from annotations.services.results.entities import refresh_entity_snapshot
from annotations.services.rules.editing import check_rule_names, get_project_rules
from linkage.engine.data.rules import Rule
from linkage.engine.errors import InputError
from linkage.engine.rule_reports import preview_rule
from linkage.jobs import queue as jobs
from linkage.jobs.registry import get_job_name, register_job
from linkage.models import Job, Project, Run
from linkage.services.datasets import records
from linkage.services.entities import snapshots
from linkage.services.runs import label_overlay, outputs
from linkage.services.runs.outputs import RECORD_INDEX_COLUMNS

MAX_FREQUENT_VALUES = 50


def start_rule_preview(run: Run, user: User, rule: Rule) -> Job:
    check_rule_names(run, [rule])
    queue, project = jobs.select_queue(run.pair_space.record_count), run.project
    return jobs.enqueue_job(
        compute_rule_preview, project, queue=queue, user=user, pk=project.pk, rule=rule.model_dump()
    )


@register_job("rule.preview")
def compute_rule_preview(progress: jobs.ProgressCallback, pk: int, rule: dict[str, list[str]]) -> dict[str, Any]:
    """Compare the decisions with and without `rule`, under the project's other rules and its current labels."""
    progress("Loading the records", 0.1)
    current = refresh_entity_snapshot(Project.objects.get(pk=pk))
    run, sources = current.run, records.load_sources(current.run.datasets)
    labels = label_overlay.build_labels(
        snapshots.read_snapshot_table(current.snapshot, "labels").sort(RECORD_INDEX_COLUMNS)
    )
    result = outputs.read_result(run, labels)
    result = replace(result, config=result.config.model_copy(update={"rules": get_project_rules(run.project)}))
    progress("Applying the rule", 0.5)
    preview = preview_rule(sources, result, Rule.model_validate(rule), labels)
    return {
        "data_version": current.data_version,
        "applied_count": preview.applied_count,
        "changed_count": preview.changed_count,
        "examples": preview.examples.to_dicts(),
        "frequent_value_count": len(preview.frequent_values),
        "frequent_values": preview.frequent_values.drop("rule").head(MAX_FREQUENT_VALUES).to_dicts(),
    }


def get_preview_jobs(project: Project) -> QuerySet[Job]:
    """An erasure empties the arguments of finished jobs."""
    return project.jobs.filter(function=get_job_name(compute_rule_preview), arguments__has_key="rule")


def load_rule_preview(run: Run, job: Job) -> dict[str, Any] | None:
    """Return the job's result, if it has one, with the two `records` of each example."""
    if not job.result:
        return None
    if job.result["data_version"] != records.get_data_version(run.datasets):
        raise InputError("The data has changed since this preview. Preview the rule again.")
    examples = job.result["examples"]
    indices = [example[column] for example in examples for column in RECORD_INDEX_COLUMNS]
    records_by_index = records.load_records_by_index(run.datasets, indices)
    return job.result | {
        "examples": [
            example | {"records": [records_by_index[example[column]] for column in RECORD_INDEX_COLUMNS]}
            for example in examples
        ]
    }
