"""Casts, revises and undoes votes. Each holds the pair's lock from the check for a free slot to the status update."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from annotations.models import SUBSTANTIVE_ANSWERS, Answer, Lease, QueuedPair, RulingOrigin, Vote
from annotations.services.review import (
    calibration,
    implied_labels,
    leases,
    masking,
    queries,
    retraining,
    staleness,
    status,
)
from annotations.services.review.context import ReviewContext
from annotations.services.review.pair_content import PairContent, load_pair_content, load_pair_contents
from linkage.engine.errors import InputError

RECORDS_CHANGED_MESSAGE = "These records have changed since you saw them, so that answer was not saved."
OUTDATED_PAGE_MESSAGE = "That page was out of date, so the answer was not saved."
NO_FREE_SLOT_MESSAGE = (
    "That pair was finished by others in the meantime, so your answer was not needed and was not saved."
)


def cast_vote(context: ReviewContext, user: User, token: UUID, answer: str, note: str = "") -> Vote:
    """Vote on the pair of the lease with `token`. A repeated request returns the stored vote."""
    lease = queries.get_lease(context.project.pk, user.pk)
    if lease is None or lease.token != token:
        return _get_repeated_vote(context, user, token, answer)
    content = load_pair_content(context.datasets, lease.pair)
    if content is None or lease.data_version != context.data_version:
        raise InputError(RECORDS_CHANGED_MESSAGE)

    with transaction.atomic():
        (pair,) = queries.lock_pairs([lease.pair_id])
        is_released = queries.release_lease(lease)
        was_answered = pair.fingerprint != ""
        if is_released and staleness.set_pair_fingerprint(pair, content.fingerprint) and was_answered:
            status.update_pair_status([pair], context.rules)
        previous_vote = queries.get_last_votes([pair], user.pk).get(pair.pk) if was_answered else None
        is_new = is_released and (previous_vote is None or previous_vote.answer == Answer.WITHDRAWN)
        if is_new:
            implied_labels.withdraw_implied_labels([pair], context.rules)
            now = timezone.now()
            is_active = lease.expires_at > now
            if answer in SUBSTANTIVE_ANSWERS and not leases.has_free_slot(
                context, pair, user, has_active_lease=is_active
            ):
                raise InputError(NO_FREE_SLOT_MESSAGE)
            fields = {"answer": answer, "note": note, "seconds": (now - lease.started_at).total_seconds()}
            vote = _create_vote(context, pair, user, content, lease, token=token, replaces=previous_vote, **fields)
    if not is_new:
        # A concurrent request of the same user voted first.
        return _get_repeated_vote(
            context, user, previous_vote.token if previous_vote and is_released else token, answer
        )
    if context.rules.is_calibration_pair(pair):
        calibration.close_round_if_finished(context)
    return vote


def revise_vote(context: ReviewContext, vote: Vote, answer: str, note: str) -> Vote:
    content = _load_unchanged_content(context, vote)
    with transaction.atomic():
        pair = _lock_pair_for_revision(context, vote)
        if replacement := Vote.objects.filter(replaces=vote).first():
            if (replacement.answer, replacement.note) == (answer, note):
                return replacement
            raise InputError("You changed that answer on another page. Your history has the latest.")
        needs_slot = answer in SUBSTANTIVE_ANSWERS and vote.answer not in SUBSTANTIVE_ANSWERS
        if needs_slot and not leases.has_free_slot(context, pair, vote.user):
            raise InputError(NO_FREE_SLOT_MESSAGE)
        return _create_vote(context, pair, vote.user, content, answer=answer, note=note, replaces=vote)


def undo_vote(context: ReviewContext, vote: Vote) -> None:
    """Withdraw `vote` with the other votes of its answer, and lease their pairs to its user again. Idempotent.

    Those of the other votes that are locked or were revised stay.
    """
    _load_unchanged_content(context, vote)
    user, own_votes = vote.user, context.project.votes.filter(user=vote.user)
    answer_votes = own_votes.filter(task_token=vote.task_token) if vote.task_token else own_votes.filter(pk=vote.pk)
    with transaction.atomic():
        pairs = {pair.pk: pair for pair in queries.lock_pairs(answer_votes.values_list("pair", flat=True))}
        undone_votes = list(answer_votes.filter(replaced_by=None).order_by("pair"))
        if vote not in undone_votes:
            return
        for answer_vote in (vote, *undone_votes):
            answer_vote.pair = pairs[answer_vote.pair_id]
        if reason := get_vote_lock_reason(vote):
            raise InputError(reason)
        contents = load_pair_contents(context.datasets, list(pairs.values()))
        withdrawals = [
            build_vote(context, undone.pair, user, contents[undone.pair_id], answer=Answer.WITHDRAWN, replaces=undone)
            for undone in undone_votes
            if undone.pair_id in contents and not get_vote_lock_reason(undone)
        ]
        undone_pairs = [withdrawal.pair for withdrawal in withdrawals]
        implied_labels.withdraw_implied_labels(undone_pairs, context.rules)
        save_votes(context, withdrawals)
        free_pairs = leases.filter_free_pairs(context, undone_pairs, user)
        if not free_pairs:
            raise InputError("That pair has all the votes it needs, so it cannot be reopened.")
        Lease.objects.filter(project=context.project, user=user).delete()
        # A pair that only the undone answer had added to the queue is retired again.
        leases.acquire_lease(context, [pair for pair in free_pairs if not pair.is_retired] or free_pairs, user)


def get_vote_lock_reason(vote: Vote) -> str:
    """Return the message that says why `vote` cannot be changed, or an empty string if it can."""
    pair = vote.pair
    if vote.fingerprint != pair.fingerprint:
        return "These records have changed since you answered."
    if pair.rulings.effective().exclude(batch__source=RulingOrigin.IMPLIED).exists():
        return "That pair has been ruled on, so your answer stays as it was."
    if pair.calibration and pair.calibration.closed_at and vote.created_at <= pair.calibration.closed_at:
        return "That calibration round is over, so your answer stays as it was."
    return ""


def build_vote(
    context: ReviewContext,
    pair: QueuedPair,
    user: User,
    content: PairContent,
    lease: Lease | None = None,
    **fields: Any,
) -> Vote:
    """Return an unsaved vote with the values and the guideline that `user` saw."""
    guideline = context.guideline
    if lease and guideline and guideline.created_at > lease.started_at:
        guideline = context.project.guidelines.filter(created_at__lte=lease.started_at).first()
    return Vote(
        project_id=context.project.pk,
        pair=pair,
        user_id=user.pk,
        values=masking.get_column_mask(context, user, lease.revealed if lease else ()).filter_content(content),
        fingerprint=content.fingerprint,
        guideline_id=guideline.pk if guideline else None,
        **fields,
    )


def save_votes(context: ReviewContext, votes: Sequence[Vote]) -> None:
    """Store the `votes` of one answer, whose pairs must be locked, and update those pairs."""
    queries.insert_votes(votes)
    pairs = [vote.pair for vote in votes]
    training_pairs = [pair for pair in pairs if pair.is_for_training]
    previous_labels = [pair.match for pair in training_pairs]
    status.update_pair_status(pairs, context.rules)
    if [pair.match for pair in training_pairs] != previous_labels:
        retraining.schedule_retraining_check(context)


def _lock_pair_for_revision(context: ReviewContext, vote: Vote) -> QueuedPair:
    (vote.pair,) = queries.lock_pairs([vote.pair_id])
    if reason := get_vote_lock_reason(vote):
        raise InputError(reason)
    implied_labels.withdraw_implied_labels([vote.pair], context.rules)
    return vote.pair


def _load_unchanged_content(context: ReviewContext, vote: Vote) -> PairContent:
    content = load_pair_content(context.datasets, vote.pair)
    if content is None or content.fingerprint != vote.fingerprint:
        raise InputError(RECORDS_CHANGED_MESSAGE)
    return content


def _create_vote(context: ReviewContext, *arguments: Any, **fields: Any) -> Vote:
    vote = build_vote(context, *arguments, **fields)
    save_votes(context, [vote])
    return vote


def _get_repeated_vote(context: ReviewContext, user: User, token: UUID, answer: str) -> Vote:
    vote = context.project.votes.filter(user=user, token=token).first()
    if vote is None:
        raise InputError(OUTDATED_PAGE_MESSAGE)
    if vote.answer != answer:
        raise InputError(
            f"You had already answered “{vote.get_answer_display()}” on that pair, and that answer stands. "
            "You can change it in your history."
        )
    return vote
