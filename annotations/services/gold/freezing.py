"""Freezing a project's labels as a numbered gold set."""

import polars as pl
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max

from annotations.models import Audit, GoldSet
from annotations.services.evaluation.audit_reference import AuditReference
from annotations.services.gold import history, method_note, tables
from annotations.services.labels import queries
from linkage.engine.errors import InputError
from linkage.jobs import queue as jobs
from linkage.jobs.registry import register_job
from linkage.models import Dataset, Project
from linkage.services import activity
from linkage.services.datasets import records
from linkage.services.datasets.pair_keys import PAIR_KEY_SCHEMA
from linkage.services.runs.outputs import RECORD_ID_COLUMNS
from linkage.storage import files as storage

WEIGHT_SCHEMA = PAIR_KEY_SCHEMA | {"answer": bool, "selection_probability": float, "weight": float}


@transaction.atomic
def freeze_gold_set(project: Project, user: User, name: str = "") -> GoldSet:
    project.lock_for_update()
    if not queries.count_gold_labels(project):
        raise InputError("There are no labels to freeze yet. Review some pairs, or import labels.")
    number = (project.gold_sets.aggregate(last=Max("number"))["last"] or 0) + 1
    gold_set = project.gold_sets.create(number=number, name=name, created_by=user)
    activity.log_activity(project, user, "froze a gold set", str(gold_set))
    return jobs.enqueue_job_for(gold_set, write_gold_set, project, user=user, queue=jobs.SHORT)


@register_job("gold_set.freeze")
def write_gold_set(progress: jobs.ProgressCallback, pk: int) -> None:
    gold_set = GoldSet.objects.get(pk=pk)
    if gold_set.method:
        return
    project, datasets = gold_set.project, gold_set.project.get_review_datasets()
    progress("Gathering the labels and their records", 0.1)
    audit, weights = _load_audit_weights(project)
    labels = queries.load_gold_labels(project).join(weights, on=RECORD_ID_COLUMNS, how="left", maintain_order="left")
    is_linking = project.kind == Project.Kind.LINK
    for index, member in enumerate("ab"):
        member_datasets = [datasets[index]] if is_linking else datasets
        columns = list(dict.fromkeys(column for dataset in member_datasets for column in dataset.compared_columns))
        values = pl.concat(_scan_member_values(dataset, member, columns) for dataset in member_datasets)
        labels = labels.lazy().join(values, on=[f"source_{member}", f"key_{member}"], maintain_order="left").collect()
        gold_set.columns[member] = columns
    progress("Gathering the votes and rulings", 0.6)
    answers = history.build_answer_history(project)
    storage.write_frame(f"{gold_set.directory}/labels.parquet", labels)
    storage.write_frame(f"{gold_set.directory}/answers.parquet", answers)
    progress("Writing the workbooks", 0.8)
    tables.write_large_workbooks(gold_set)
    gold_set.label_count, gold_set.match_count = len(labels), int(labels["match"].sum())
    gold_set.method = method_note.render_method_note(gold_set, labels, answers, audit)
    gold_set.save(update_fields=["columns", "label_count", "match_count", "method"])


def _scan_member_values(dataset: Dataset, member: str, columns: list[str]) -> pl.LazyFrame:
    """Return the source, key and `columns` of each record, named for one member of a pair. Absent columns are null."""
    cells = {column: records.select_cell(dataset, column) for column in dataset.compared_columns}
    return records.scan_records(dataset).select(
        pl.col("key").alias(f"key_{member}"),
        pl.lit(dataset.side).alias(f"source_{member}"),
        *(cells.get(column, pl.lit(None, pl.String)).alias(f"{member}{index}") for index, column in enumerate(columns)),
    )


def _load_audit_weights(project: Project) -> tuple[Audit | None, pl.DataFrame]:
    """Return the newest audit that has estimates, and its weights. Weights of different audits cannot be combined."""
    for reference in map(AuditReference, project.audits.all()):
        if (evaluation := reference.evaluate_run(reference.audit.run)).metric_rows:
            weighted = evaluation.pairs.with_columns(pl.col("selection_probability").fill_null(1))
            return reference.audit, weighted.select(list(WEIGHT_SCHEMA)).collect()
    return None, pl.DataFrame(schema=WEIGHT_SCHEMA)
