"""Drawing, extending and stopping accuracy audits. Their pairs are reviewed blind, and no run trains on them."""

import secrets

import numpy as np
import polars as pl
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max

from annotations.models import OPEN_STATUSES, Audit, Purpose, SampledPair
from annotations.services.evaluation.audit_reference import AuditReference
from annotations.services.evaluation.subgrouping import build_subgrouping
from annotations.services.labels.queries import load_gold_labels
from annotations.services.review import queue
from linkage.engine.errors import InputError
from linkage.engine.evaluation.audit import allocation, strata
from linkage.jobs import queue as jobs
from linkage.jobs.registry import register_job
from linkage.models import Project
from linkage.services import activity
from linkage.services.runs import outputs
from linkage.services.runs.outputs import RECORD_ID_COLUMNS, RECORD_INDEX_COLUMNS
from linkage.storage import files as storage

MIN_AUDIT_SIZE, DEFAULT_AUDIT_SIZE, MAX_AUDIT_SIZE = 50, 400, 5000
# Subgroups multiply the strata, and an audit grows until it has this many pairs for each.
MIN_PAIRS_PER_STRATUM = 3


@transaction.atomic
def start_audit(project: Project, user: User, size: int = DEFAULT_AUDIT_SIZE, column_key: str = "") -> Audit:
    """Audit the current run, stratified also by the subgroups of the column with `column_key`, if that is given.

    Any previous audit stops, so that annotators work on one at a time.
    """
    run = project.lock_for_update().current_run
    if run is None:
        raise InputError("There is no run to audit yet.")
    subgrouping = build_subgrouping(run, column_key).to_dict() if column_key else {}
    for previous_audit in project.audits.filter(stopped=False):
        stop_audit(previous_audit, user)
    number = (project.audits.aggregate(last=Max("number"))["last"] or 0) + 1
    audit = project.audits.create(
        number=number, run=run, size=size, subgrouping=subgrouping, seed=secrets.randbits(31), created_by=user
    )
    activity.log_activity(project, user, "drew an audit", f"{audit} of {run}, {size:,} pairs")
    return jobs.enqueue_job_for(audit, draw_audit_sample, audit.project, user=user)


@transaction.atomic
def extend_audit(audit: Audit, user: User, additional_count: int) -> Audit:
    """Draw `additional_count` more pairs, and requeue those that `stop_audit` withdrew."""
    audit = Audit.objects.select_for_update().get(pk=audit.pk)
    if audit.job and audit.job.active:
        raise InputError(f"{audit} is still being drawn.")
    audit.size, audit.stopped = audit.sample.count() + additional_count, False
    if audit.size > MAX_AUDIT_SIZE:
        raise InputError(f"An audit holds at most {MAX_AUDIT_SIZE:,} pairs.")
    audit.save(update_fields=["size", "stopped"])
    activity.log_activity(audit.project, user, "extended an audit", f"{audit} by {additional_count:,} pairs")
    return jobs.enqueue_job_for(audit, draw_audit_sample, audit.project, user=user)


def stop_audit(audit: Audit, user: User) -> None:
    """Withdraw the audit's unanswered pairs from the queue. Its answers remain valid."""
    if audit.job:
        jobs.cancel_job(audit.job)
    queue.withdraw_pairs(
        audit.project, list(audit.sample.filter(pair__status__in=OPEN_STATUSES).values_list("pair", flat=True))
    )
    Audit.objects.filter(pk=audit.pk).update(stopped=True)
    activity.log_activity(audit.project, user, "stopped an audit", str(audit))


@register_job("audit.draw_sample")
def draw_audit_sample(progress: jobs.ProgressCallback, pk: int) -> None:
    """Draw pairs until the sample has `audit.size` of them."""
    audit = Audit.objects.get(pk=pk)
    progress("Sorting the candidates by score", 0.1)
    if not storage.get_storage_path(audit.labels_file).exists():
        storage.write_frame(audit.labels_file, load_gold_labels(audit.project).drop("source"))
    candidates = AuditReference(audit).load_audited_candidates()
    audit.set_strata(audit.get_strata() or strata.build_strata(candidates))
    if not audit.strata:
        raise InputError(f"Every candidate of {audit.run} has a label already, so there is nothing to sample.")
    if audit.subgrouping:
        audit.size = max(audit.size, MIN_PAIRS_PER_STRATUM * len(audit.strata))
    progress("Drawing the sample", 0.5)
    reference = AuditReference(audit)
    substrata, sample = reference.count_sample(audit.run)
    drawn_counts, drawn_total = reference.drawn_counts, len(reference.sample)
    new_counts = allocation.allocate_sample(reference.strata, substrata, drawn_counts, audit.size - drawn_total)
    undrawn = strata.assign_strata(candidates, reference.strata)
    undrawn = undrawn.join(sample, on=RECORD_INDEX_COLUMNS, how="anti", maintain_order="left")
    new_pairs = strata.draw_stratified_sample(undrawn, new_counts, np.random.default_rng([audit.seed, drawn_total]))
    new_record_ids = outputs.add_record_ids(audit.run, new_pairs.select(RECORD_INDEX_COLUMNS))
    record_ids = pl.concat(pairs.select(RECORD_ID_COLUMNS) for pairs in (reference.sample, new_record_ids))
    with transaction.atomic():
        audit.save(update_fields=["strata", "size"])
        new_pair_ids = queue.enqueue_pairs(audit.project, record_ids, Purpose.AUDIT)[drawn_total:]
        SampledPair.objects.bulk_create(
            SampledPair(audit=audit, pair_id=pair_id, stratum=stratum, selection_probability=0)
            for pair_id, stratum in zip(new_pair_ids, new_pairs["stratum"], strict=True)
        )
        for index, stratum in enumerate(reference.strata):
            selection_probability = (drawn_counts[index] + new_counts[index]) / stratum.size
            audit.sample.filter(stratum=index).update(selection_probability=selection_probability)
