"""The content of the printable report: the data, the method, the review and the accuracy."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import polars as pl
from django.contrib.auth.models import User

from annotations.models import RulingOrigin
from annotations.services.evaluation import reference_sets
from annotations.services.evaluation.subgrouping import (
    Subgrouping,
    build_subgrouping,
    get_column_choices,
    is_column_masked,
)
from annotations.services.labels.queries import VOTES_ORIGIN, add_label_origins
from annotations.services.results import subgroups
from annotations.services.results.decisions import count_current_decisions
from annotations.services.results.entities import CurrentResult
from annotations.services.review.context import load_review_context
from annotations.services.statistics import agreement, progress
from linkage.engine.comparing.fields import Field
from linkage.services.entities import merged_records, overrides, snapshots
from linkage.services.runs import outputs

MAX_REPORTED_COLUMNS = 8


def build_report_context(
    result: CurrentResult, user: User, retry_job_id: str = "", column_keys: Sequence[str] = ()
) -> dict[str, Any]:
    """Subgroups are reported for `column_keys`, by default for the column of the newest audit that has one."""
    project, run, config = result.project, result.run, outputs.get_run_config(result.run)
    labels = snapshots.read_snapshot_table(result.snapshot, "labels")
    review_context = load_review_context(project)
    counts_by_origin = dict(add_label_origins(project, labels)["source"].value_counts().rows())
    rule_descriptions = merged_records.describe_applied_rules(run)
    columns_by_rule: dict[str, list[str]] = {}
    for column, description in rule_descriptions.items():
        columns_by_rule.setdefault(description, []).append(column)
    effective_overrides = overrides.load_effective_overrides(result.snapshot)
    column_choices = get_column_choices(run)
    if not column_keys and (audit := project.audits.exclude(subgrouping={}).first()):
        column_keys = [Subgrouping.from_dict(audit.subgrouping).key]
    subgroupings = [build_subgrouping(run, key) for key in column_choices if key in column_keys][:MAX_REPORTED_COLUMNS]
    return {
        "column_choices": column_choices,
        "balances": subgroups.compare_linked_with_unlinked(result),
        "subgroup_reports": [
            subgroups.build_subgroup_report(
                result, user, subgrouping, is_column_masked(review_context, subgrouping.column), retry_job_id
            )
            for subgrouping in subgroupings
        ],
        "run": run,
        "duplicate_free_titles": [
            dataset.title for dataset in compress(run.datasets, run.pair_space.is_duplicate_free)
        ],
        "config": config,
        "model": _describe_method(config.model),
        "cut": _describe_method(config.cut),
        "fields": [_describe_field(field, len(run.datasets)) for field in config.fields],
        "review_context": review_context,
        "review": progress.get_review_progress(review_context),
        "agreement": agreement.compute_project_agreement(project),
        "annotator_count": project.votes.values("user").distinct().count(),
        "label_count": len(labels),
        "label_origins": [
            (title, counts_by_origin[key])
            for key, title in [(VOTES_ORIGIN, VOTES_ORIGIN), *RulingOrigin.choices]
            if key in counts_by_origin
        ],
        "decision_counts": count_current_decisions(result),
        "merge_warnings": merged_records.get_merge_warnings(run),
        "columns_by_rule": columns_by_rule,
        "override_count": len(effective_overrides.filter(pl.col("column").is_in(list(rule_descriptions)))),
    } | reference_sets.evaluate_on_best_reference(run, user, retry_job_id)


def _describe_field(field: Field, source_count: int) -> list[str]:
    columns = dict.fromkeys(" + ".join(field.get_source_columns(index)) for index in range(source_count))
    methods = (field.type, field.comparator.method if field.comparator else "")
    return [field.name, " against ".join(filter(None, columns)), *(name.replace("_", " ") for name in methods)]


def _describe_method(method: object) -> str:
    return (type(method).__doc__ or type(method).__name__).strip().split("\n\n")[0]
