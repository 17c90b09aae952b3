"""Labels the pairs of a pattern group that lie outside its sample, and undoes that."""

import polars as pl
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from annotations.models import Lease, PatternGroup, RequestedBy, RulingOrigin, Status
from annotations.services.db.throttling import BATCH_SIZE, throttle_batches
from annotations.services.planning import samples
from annotations.services.planning.pair_states import load_pair_states
from annotations.services.review import queries, queue, rulings, staleness
from annotations.services.review.context import ReviewContext, load_review_context
from annotations.services.review.synchronization import synchronize_queue
from linkage.engine.clustering.label_conflicts import mark_consistent_pairs
from linkage.engine.data.decisions import Decision
from linkage.engine.data.pairs import Pairs
from linkage.engine.errors import InputError
from linkage.jobs import queue as jobs
from linkage.jobs.registry import register_job
from linkage.models import Run
from linkage.services.activity import log_activity
from linkage.services.runs import label_overlay
from linkage.services.runs.outputs import RECORD_INDEX_COLUMNS
from linkage.storage import files as storage


def require_current_run(context: ReviewContext) -> Run:
    if context.run is None:
        raise InputError("There is no result for the current data yet. Run the matching first.")
    return context.run


@transaction.atomic
def decide_pattern_group(group: PatternGroup, user: User, match: bool) -> None:
    group = samples.lock_undecided_group(group)
    require_current_run(load_review_context(group.project))
    (summary,) = samples.summarize_groups([group])
    if summary.pending_count:
        raise InputError(f"The sample of {group} is not finished. Pairs still to review: {summary.pending_count:,}.")
    if match != summary.majority_label:
        raise InputError(
            f"The sample of {group} does not support that: of its {summary.finished_count:,} reviewed pairs, "
            f"{summary.match_count:,} are matches and {summary.non_match_count:,} are not."
        )
    group.match = match
    group.save(update_fields=["match"])
    log_activity(
        group.project, user, f"{'accepted' if match else 'rejected'} a pattern", f"{group}: {group.description}"
    )
    job_queue = jobs.select_queue(group.pair_count)
    jobs.enqueue_job_for(group, store_pattern_labels, group.project, user=user, queue=job_queue, user_id=user.pk)


@register_job("pattern.decide")
def store_pattern_labels(progress: jobs.ProgressCallback, pk: int, user_id: int) -> None:
    """A retried job resumes, because it passes over the pairs that have a label."""
    group, user = PatternGroup.objects.get(pk=pk), User.objects.get(pk=user_id)
    if (match := group.match) is None:
        return
    context = synchronize_queue(group.project)
    pairs = _select_labelable_pairs(group, require_current_run(context), match)
    for index, batch in enumerate(throttle_batches(pairs.iter_slices(BATCH_SIZE))):
        progress("Storing the labels", index * BATCH_SIZE / len(pairs))
        pair_ids = queue.get_or_create_pairs(group.project, batch)
        with transaction.atomic():
            # An undo replaces the group's job. The lock orders this batch before that undo, or prevents it.
            if PatternGroup.objects.select_for_update().get(pk=pk).job_id != group.job_id:
                return
            if matches := dict.fromkeys(_lock_untouched_pairs(pair_ids), match):
                note = f"{group}: {group.description}"
                group.batches.add(rulings.create_ruling_batch(context, user, matches, RulingOrigin.PATTERN, note))


@transaction.atomic
def undo_pattern_decision(group: PatternGroup, user: User) -> None:
    """The group retains its sample, and can be decided again."""
    group = PatternGroup.objects.select_for_update().get(pk=group.pk)
    if group.match is None:
        return
    if group.job:
        jobs.cancel_job(group.job)
    log_activity(group.project, user, "undid the decision of a pattern", str(group))
    job_queue = jobs.select_queue(group.pair_count)
    jobs.enqueue_job_for(group, revert_pattern_labels, group.project, user=user, queue=job_queue, user_id=user.pk)


@register_job("pattern.undo")
def revert_pattern_labels(progress: jobs.ProgressCallback, pk: int, user_id: int) -> None:
    group, user = PatternGroup.objects.get(pk=pk), User.objects.get(pk=user_id)
    batches = group.batches.filter(undone_at=None)
    for index, batch in enumerate(throttle_batches(batches)):
        progress("Undoing the labels", index / len(batches))
        rulings.undo_rulings(batch, user)
    PatternGroup.objects.filter(pk=pk).update(match=None)


def _select_labelable_pairs(group: PatternGroup, run: Run, match: bool) -> pl.DataFrame:
    """Return the unsampled, unlabelled pairs whose records are unchanged and for which `match` causes no conflict."""
    pairs = storage.scan_frame(group.pairs_file).slice(group.sample_size).collect()
    pairs = staleness.add_current_fingerprints(pairs, run.datasets).filter(fingerprint=pl.col("new_fingerprint"))
    states = load_pair_states(run)
    labels = states.drop_nulls("match")
    pairs = label_overlay.add_record_indices(run, pairs).join(labels, on=RECORD_INDEX_COLUMNS, how="anti")
    if match and run.pair_space.has_duplicate_free_source:
        # A label would displace a competing match of the model, which is the stronger evidence.
        model_matches = states.filter(pl.col("match").is_null(), decision=Decision.MATCHED.value)
        model_matches = model_matches.join(pairs, on=RECORD_INDEX_COLUMNS, how="anti")
        labels = pl.concat([labels, model_matches.with_columns(match=True)])
    return pairs.filter(
        mark_consistent_pairs(run.pair_space, label_overlay.build_labels(labels), Pairs.from_frame(pairs), match)
    )


def _lock_untouched_pairs(pair_ids: list[int]) -> list[int]:
    """Return those of `pair_ids` that nobody has answered, has leased or has asked to have reviewed."""
    pairs = queries.lock_pairs(pair_ids)
    leased_ids = set(
        Lease.objects.filter(pair__in=pair_ids, expires_at__gt=timezone.now()).values_list("pair", flat=True)
    )
    return [
        pair.pk
        for pair in pairs
        if pair.status in (Status.WAITING, Status.RETIRED)
        and pair.asked_by != RequestedBy.REQUEST
        and pair.pk not in leased_ids
    ]
