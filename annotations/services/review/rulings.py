"""Rulings: answers from adjudication, imports and entity edits. They take precedence over votes and can be undone."""

from collections.abc import Mapping
from itertools import batched
from uuid import UUID, uuid4

import polars as pl
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from annotations.models import Purpose, QueuedPair, Ruling, RulingBatch, RulingOrigin
from annotations.services.db.throttling import BATCH_SIZE
from annotations.services.review import queries, queue, staleness, status
from annotations.services.review.context import ReviewContext
from annotations.services.review.pair_content import load_pair_contents
from annotations.services.review.synchronization import synchronize_queue
from linkage.engine.errors import InputError
from linkage.models import Project
from linkage.services.datasets.pair_keys import IS_SELF_PAIR, order_pair_keys
from linkage.services.runs.outputs import RECORD_ID_COLUMNS


def record_rulings(
    project: Project, user: User, labels: pl.DataFrame, origin: RulingOrigin, note: str = ""
) -> RulingBatch:
    """Store `labels` (the pair key and match) on records of the current datasets as one batch, atomically."""
    context = synchronize_queue(project)
    with transaction.atomic():
        return create_ruling_batch(context, user, index_labels_by_pair(project, labels), origin, note)


def index_labels_by_pair(
    project: Project, labels: pl.DataFrame, purpose: Purpose = Purpose.REVIEW
) -> dict[int, bool | None]:
    """Validate `labels` (the pair key and match), create their missing pairs, and return `match` by pair id."""
    labels = order_pair_keys(labels.select(*RECORD_ID_COLUMNS, "match")).unique(maintain_order=True)
    if len(labels.filter(IS_SELF_PAIR)):
        raise InputError("A record cannot be paired with itself.")
    if len(repeated_pairs := labels.filter(pl.struct(RECORD_ID_COLUMNS).is_duplicated())):
        left_id, right_id = repeated_pairs.select("key_a", "key_b").row(0)
        raise InputError(f"The pair of {left_id} and {right_id} is given both as a match and as not one.")
    return dict(zip(queue.get_or_create_pairs(project, labels, purpose), labels["match"], strict=True))


@transaction.atomic
def create_ruling_batch(
    context: ReviewContext,
    user: User,
    match_by_pair_id: Mapping[int, bool | None],
    origin: RulingOrigin,
    note: str = "",
    token: UUID | None = None,
) -> RulingBatch:
    """If a batch with `token` exists, return it and store nothing."""
    batch, is_new = RulingBatch.objects.get_or_create(
        project=context.project, token=token or uuid4(), defaults={"user": user, "source": origin, "note": note}
    )
    if is_new:
        add_rulings(context, batch, match_by_pair_id)
    return batch


@transaction.atomic
def add_rulings(context: ReviewContext, batch: RulingBatch, match_by_pair_id: Mapping[int, bool | None]) -> None:
    """Add rulings to `batch`. None is the ruling “cannot tell”. Rulings of later batches retain precedence."""
    for pair_ids in batched(sorted(match_by_pair_id), BATCH_SIZE, strict=False):
        pairs = queries.lock_pairs(pair_ids)
        contents = load_pair_contents(context.datasets, pairs)
        for pair in pairs:
            if pair.pk not in contents:
                raise InputError(f"The current data has no pair of records {pair.key_a} and {pair.key_b}.")
            staleness.set_pair_fingerprint(pair, contents[pair.pk].fingerprint)
        Ruling.objects.bulk_create(
            Ruling(
                batch=batch,
                pair=pair,
                match=match_by_pair_id[pair.pk],
                values={"a": contents[pair.pk].left, "b": contents[pair.pk].right},
                fingerprint=pair.fingerprint,
                guideline=context.guideline,
            )
            for pair in pairs
        )
        status.update_pair_status(pairs, context.rules)


def undo_rulings(batch: RulingBatch, user: User) -> None:
    """Revert each pair of `batch` to its previous ruling, its votes or the queue. Idempotent."""
    rules = synchronize_queue(batch.project).rules
    with transaction.atomic():
        if RulingBatch.objects.filter(pk=batch.pk, undone_at=None).update(undone_at=timezone.now(), undone_by=user):
            # A stale label is removed together with its ruling.
            stale_pair_ids = batch.rulings.exclude(fingerprint=F("pair__fingerprint")).values("pair")
            QueuedPair.objects.filter(pk__in=stale_pair_ids).update(stale_match=None)
            status.lock_and_update_pairs(batch.rulings.values_list("pair", flat=True), rules)
    batch.refresh_from_db()
