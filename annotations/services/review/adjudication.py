"""Adjudicates the pairs that votes did not settle, and manages control pairs."""

from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max

from annotations.models import OPEN_STATUSES, Purpose, QueuedPair, RequestedBy, RulingBatch, RulingOrigin, Status
from annotations.models.queue import QueuedPairQuerySet
from annotations.services.review import queries, queue, retraining, rulings
from annotations.services.review.context import ReviewContext
from linkage.engine.errors import InputError
from linkage.models import PairKey, Project
from linkage.services.activity import log_activity
from linkage.services.datasets import records
from linkage.services.datasets.pair_keys import build_pair_frame


def get_disputed_pairs(*projects: Project) -> QueuedPairQuerySet:
    pairs = QueuedPair.objects.filter(project__in=projects, purpose__in=queries.WORK_PURPOSES, status=Status.DISPUTED)
    return pairs.order_by("pk")


def should_hide_votes(pair: QueuedPair, user: User) -> bool:
    """An adjudicator who may still vote on `pair` must not see its other votes."""
    return pair.status in OPEN_STATUSES and not pair.votes.filter(user=user).effective().exists()


def get_ruling_state(context: ReviewContext, pair: QueuedPair) -> str:
    """Return a version for optimistic locking, which changes with the pair's rulings and the dataset versions."""
    return f"{context.data_version}/{pair.rulings.effective().aggregate(last=Max('pk'))['last']}"


@transaction.atomic
def adjudicate_pair(
    context: ReviewContext,
    user: User,
    pair: QueuedPair,
    match: bool | None,
    reason: str,
    token: UUID,
    expected_state: str,
) -> RulingBatch:
    """`expected_state` comes from `get_ruling_state`. A repeated request returns the stored batch."""
    (pair,) = queries.lock_pairs([pair.pk])
    if batch := context.project.ruling_batches.filter(token=token, rulings__pair=pair, rulings__match=match).first():
        return batch
    if expected_state != get_ruling_state(context, pair):
        raise InputError("This pair was ruled on, or its records changed, while you had it open. Look again.")
    batch = rulings.create_ruling_batch(context, user, {pair.pk: match}, RulingOrigin.ADJUDICATION, reason, token)
    log_activity(context.project, user, "ruled on a pair", str(pair))
    if pair.is_for_training:
        retraining.schedule_retraining_check(context)
    return batch


def undo_adjudication(context: ReviewContext, user: User, batch: RulingBatch) -> None:
    if batch.undone_at is None:
        rulings.undo_rulings(batch, user)
        log_activity(context.project, user, "undid a ruling", str(batch.rulings.get().pair))
        retraining.schedule_retraining_check(context)


def open_review_pair(context: ReviewContext, user: User, pair_key: PairKey, *, enqueue: bool) -> int:
    """Return the id of the review pair of two records, creating it if needed. Annotators get it only if `enqueue`."""
    if len(records.load_records_by_key(context.datasets, pair_key.record_keys)) < 2:
        raise InputError("The current data does not hold that pair of records.")
    project, pairs = context.project, build_pair_frame([pair_key])
    if not enqueue:
        return queue.get_or_create_pairs(project, pairs)[0]
    (pair_id,) = queue.enqueue_pairs(project, pairs)
    log_activity(project, user, "sent a pair to review", f"Pair {pair_id}")
    return pair_id


def create_control_pair(context: ReviewContext, user: User, pair: QueuedPair) -> None:
    """Queue a copy of a labelled pair for every annotator, to score their answers against its label."""
    pair.refresh_from_db()
    if pair.purpose != Purpose.REVIEW or pair.match is None:
        raise InputError("Only a review pair with a label can be a known answer.")
    if pair.rulings.inferred().exists():
        raise InputError("Nobody has looked at this pair, so its label cannot be a known answer. Rule on it first.")
    context.project.queued_pairs.update_or_create(
        purpose=Purpose.KNOWN,
        **pair.pair_key._asdict(),
        defaults={
            "expected": pair.match,
            "fingerprint": pair.fingerprint,
            "asked_by": RequestedBy.REQUEST,
            "status": Status.WAITING,
        },
    )
    log_activity(context.project, user, "added a known answer", str(pair))


def retire_control_pair(context: ReviewContext, user: User, pair: QueuedPair) -> None:
    queue.withdraw_pairs(context.project, [pair.pk])
    log_activity(context.project, user, "removed a known answer", str(pair))
