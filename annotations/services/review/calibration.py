"""Calibration rounds, in which every annotator answers the same pairs before any others."""

from dataclasses import replace
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import Count
from django.utils import timezone

from annotations.models import OPEN_STATUSES, CalibrationRound, Purpose, QueuedPair, RequestedBy, Status, Vote
from annotations.services.review.context import ReviewContext
from annotations.services.review.status import lock_and_update_pairs
from linkage.engine.errors import InputError
from linkage.services.activity import log_activity


class RoundProgress(NamedTuple):
    pair_count: int
    answer_counts: dict[int, int]
    """The number of pairs that each participant has answered or skipped, by user id."""


def start_calibration_round(context: ReviewContext, user: User, size: int) -> CalibrationRound:
    """Make a round of the first `size` unanswered review pairs. Their votes produce ordinary labels."""
    project, rules = context.project, context.rules
    is_annotators_only = rules.expected_voter_ids == rules.annotator_ids
    waiting_pairs = project.queued_pairs.filter(purpose=Purpose.REVIEW, status=Status.WAITING, calibration=None)
    pair_ids = list(waiting_pairs.order_by("position").values_list("pk", flat=True)[:size])
    if not pair_ids:
        raise InputError("A calibration round takes its pairs from the queue, which has no untouched pair.")
    try:
        with transaction.atomic():
            new_round = CalibrationRound.objects.create(project=project, is_annotators_only=is_annotators_only)
            QueuedPair.objects.filter(pk__in=pair_ids).update(calibration=new_round, asked_by=RequestedBy.REQUEST)
    except IntegrityError:
        raise InputError("A calibration round is already under way.") from None
    log_activity(project, user, "started a calibration round", f"{len(pair_ids)} pairs")
    return new_round


def close_calibration_round(context: ReviewContext, user: User | None = None) -> None:
    """Close the open round, if there is one, and aggregate the votes on its pairs."""
    round_id = context.rules.open_round_id
    if round_id and CalibrationRound.objects.filter(pk=round_id, closed_at=None).update(closed_at=timezone.now()):
        log_activity(context.project, user, "closed a calibration round")
        pair_ids = QueuedPair.objects.filter(calibration=round_id).values_list("pk", flat=True)
        lock_and_update_pairs(pair_ids, replace(context.rules, open_round_id=None))


def close_round_if_finished(context: ReviewContext) -> bool:
    """Return whether a round was open and every participant had answered all its pairs."""
    progress = get_round_progress(context)
    if progress is None or any(count < progress.pair_count for count in progress.answer_counts.values()):
        return False
    close_calibration_round(context)
    return True


def get_round_progress(context: ReviewContext) -> RoundProgress | None:
    """Return None if no round is open."""
    open_round, rules = context.open_round, context.rules
    if open_round is None:
        return None
    participant_ids = rules.annotator_ids if open_round.is_annotators_only else rules.expected_voter_ids
    pairs = open_round.pairs.filter(status__in=OPEN_STATUSES)
    counts = dict(Vote.objects.filter(pair__in=pairs).effective().values_list("user").annotate(Count("pk")))
    return RoundProgress(pairs.count(), {user_id: counts.get(user_id, 0) for user_id in participant_ids})
