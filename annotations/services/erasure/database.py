"""Applies an erasure's plan to the database."""

from collections.abc import Callable, Collection
from typing import Any

from django.apps import apps
from django.db import transaction
from django.db.models import Exists, ManyToOneRel, Model, OuterRef, Q, QuerySet

from annotations.models import Audit, EntityEdit, GoldSet, Guideline, Lease, RulingBatch, RulingOrigin, Vote
from annotations.services.db.throttling import throttle_id_batches
from annotations.services.erasure.plan import ErasurePlan
from annotations.services.erasure.redaction import Redactor
from annotations.services.erasure.scope import filter_pairs
from annotations.services.review import queries
from linkage.jobs import queue as jobs
from linkage.models import (
    Activity,
    Configuration,
    Dataset,
    Erasure,
    Job,
    LookupIndex,
    MergeRules,
    Override,
    Project,
    Run,
)
from linkage.services import activity
from linkage.services.datasets import blocklist, sources
from linkage.services.datasets.record_keys import RecordKey

# Fields of text that users type or that may quote a record.
PROSE_FIELDS: dict[type[Model], tuple[str, ...]] = {
    Activity: ("detail",),
    Dataset: ("notes", "problem"),
    GoldSet: ("method",),
    Guideline: ("text",),
    Job: ("error", "stage"),
    MergeRules: ("sources",),
    Override: ("value",),
    RulingBatch: ("note",),
    Run: ("error",),
    Vote: ("note",),
}
# JSON fields that hold a configuration or a summary.
SETTINGS_FIELDS: dict[type[Model], tuple[str, ...]] = {
    Audit: ("subgrouping",),
    Configuration: ("config",),
    Job: ("arguments", "result"),
    Project: ("config",),
    Run: ("requested", "config", "summary"),
}


@transaction.atomic
def apply_to_database(erasure: Erasure, plan: ErasurePlan) -> None:
    """The receipt is saved in the same transaction, and so marks this step as done."""
    project = erasure.project
    for label, pk, fields in plan.row_updates:
        apps.get_model(label)._base_manager.filter(pk=pk).update(**fields)
    _delete_pairs(project, plan.keys)
    _update_entity_edits(project, plan.keys)
    Override.objects.filter(pk__in=plan.override_ids).delete()
    for override in project.overrides.all():
        if plan.keys & set(override.record_keys):
            remaining_keys = [key for key in override.record_keys if key not in plan.keys]
            Override.objects.filter(pk=override.pk).update(records=remaining_keys)
    _delete_transient_rows(project)
    _delete_unreferenced_jobs(project)
    redactor = Redactor(plan.terms)
    _redact_fields(project, PROSE_FIELDS, redactor.redact_prose)
    _redact_fields(project, SETTINGS_FIELDS, redactor.redact_settings)
    blocklist.add_identifiers(project, plan.get_identifiers())
    erasure.records, erasure.receipt = [], plan.receipt
    erasure.save(update_fields=["records", "receipt"])
    activity.log_activity(project, erasure.created_by, "erased records", str(erasure))


def _delete_pairs(project: Project, keys: Collection[RecordKey]) -> None:
    pairs = filter_pairs(project, keys)
    # Such a batch has one ruling, and its note is the reason for that.
    single_origins = RulingOrigin.ADJUDICATION, RulingOrigin.IMPLIED
    batch_ids = list(
        project.ruling_batches.filter(source__in=single_origins, rulings__pair__in=pairs).values_list("pk", flat=True)
    )
    for pair_ids in throttle_id_batches(pairs.values_list("pk", flat=True)):
        queries.delete_pairs(pair_ids)
    for batch in throttle_id_batches(batch_ids):
        RulingBatch.objects.filter(pk__in=batch, rulings=None).delete()


def _update_entity_edits(project: Project, keys: set[RecordKey]) -> None:
    for edit in EntityEdit.objects.filter(batch__project=project):
        if keys & set(edit.record_keys):
            edit.records, edit.other_records = (
                [stored for stored in stored_records if tuple(stored[:2]) not in keys]
                for stored_records in (edit.records, edit.other_records)
            )
            edit.save(update_fields=["records", "other_records"])
            if len(edit.record_keys) < 2:
                edit.batch.delete()


def _delete_transient_rows(project: Project) -> None:
    """Delete the rows of deleted files, and the leases, which hold row numbers."""
    row_sets: list[QuerySet[Any]] = [
        project.downloads.all(),
        project.datasets.filter(version=None),
        project.label_imports.filter(counts={}),
        LookupIndex.objects.filter(project=project),
    ]
    for rows in row_sets:
        for job in Job.objects.filter(pk__in=rows.values("job")):
            jobs.cancel_job(job)
        rows.delete()
    sources.delete_unused_sources(project)
    Lease.objects.filter(project=project).delete()


def _delete_unreferenced_jobs(project: Project) -> None:
    """An ended job that no row refers to is a cache: its result is a preview, or names a file that is deleted."""
    ended_jobs = project.jobs.exclude(status__in=Job.ACTIVE)
    for relation in Job._meta.get_fields(include_hidden=True):
        if isinstance(relation, ManyToOneRel):
            references = relation.field.model._base_manager.filter(**{relation.field.name: OuterRef("pk")})
            ended_jobs = ended_jobs.exclude(Exists(references))
    ended_jobs.delete()


def _redact_fields(
    project: Project, fields_by_model: dict[type[Model], tuple[str, ...]], redact: Callable[[Any], Any]
) -> None:
    for model, fields in fields_by_model.items():
        rows = model._base_manager.filter(Q(pk=project.pk) if model is Project else Q(project=project))
        for field in fields:
            for pk, value in list(rows.exclude(**{field: ""}).values_list("pk", field)):
                if (redacted := redact(value)) != value:
                    model._base_manager.filter(pk=pk).update(**{field: redacted})
