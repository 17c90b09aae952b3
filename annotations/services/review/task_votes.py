"""Stores the answer to a task as one ordinary vote per pair, in one transaction."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from uuid import UUID, uuid5, uuid7

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from annotations.models import SUBSTANTIVE_ANSWERS, Answer, Lease, Purpose, QueuedPair, RequestedBy, Vote
from annotations.services.review import calibration, implied_labels, leases, queries, staleness, status, votes
from annotations.services.review.context import ReviewContext
from annotations.services.review.pair_content import PairContent
from annotations.services.review.pair_graph import Node
from annotations.services.review.tasks import TaskAnswer, load_task
from linkage.engine.errors import InputError


class SavedAnswer(NamedTuple):
    votes: list[Vote]
    refused_count: int = 0
    """The leased or picked pairs that got no vote, because they were finished or the user had answered them."""


def answer_task(context: ReviewContext, user: User, token: UUID, answer: TaskAnswer, note: str = "") -> SavedAnswer:
    """Answer the task of the lease with `token`. A repeated request returns the stored votes."""
    lease = queries.get_lease(context.project.pk, user.pk)
    if lease is None or lease.token != token or len(lease.pairs) == 1:
        return _get_repeated_answer(context, user, token, answer)
    if lease.data_version != context.data_version:
        raise InputError(votes.RECORDS_CHANGED_MESSAGE)
    task = load_task(context, lease)
    answers_by_nodes = task.expand_answer(answer)

    with transaction.atomic():
        pair_ids = _get_or_create_pair_ids(context, lease, list(answers_by_nodes))
        answers = {pair_ids[nodes]: pair_answer for nodes, pair_answer in answers_by_nodes.items()}
        contents = {
            pair_id: PairContent.from_records(task.records[left], task.records[right])
            for (left, right), pair_id in pair_ids.items()
        }
        asked_ids = set(answers) if task.is_pick else {pair.pk for pair in lease.pairs} & set(answers)
        pairs = queries.lock_pairs(answers)
        if not queries.release_lease(lease):
            return _get_repeated_answer(context, user, token, answer)
        _prepare_pairs(context, pairs, contents, asked_ids)
        previous_votes = queries.get_last_votes(pairs, user.pk)
        pairs = [
            pair
            for pair in pairs
            if pair.pk not in previous_votes or previous_votes[pair.pk].answer == Answer.WITHDRAWN
        ]
        if answer.answer in SUBSTANTIVE_ANSWERS:
            pairs = _filter_free_pairs(context, user, lease, pairs)
        if not pairs:
            raise InputError(votes.NO_FREE_SLOT_MESSAGE)
        seconds = (timezone.now() - lease.started_at).total_seconds() / len(pairs)
        shared_fields = {"task_token": token, "note": note, "seconds": seconds}
        previous_ids, new_votes = {pair_id: vote.pk for pair_id, vote in previous_votes.items()}, []
        # Sequential tokens share a page of their index.
        for pair in pairs:
            fields = {"answer": answers[pair.pk], "replaces_id": previous_ids.get(pair.pk), "token": uuid7()}
            new_votes.append(votes.build_vote(context, pair, user, contents[pair.pk], lease, **fields, **shared_fields))
        new_votes[0].token = _derive_answer_token(token, answer)
        votes.save_votes(context, new_votes)
    if any(map(context.rules.is_calibration_pair, pairs)):
        calibration.close_round_if_finished(context)
    return SavedAnswer(new_votes, len(asked_ids - {pair.pk for pair in pairs}))


def describe_votes(answer_votes: Sequence[Vote]) -> str:
    counts = Counter(vote.answer for vote in answer_votes)
    return ", ".join(f"{counts[answer]} × {answer.label}" for answer in Answer if counts[answer])


def _get_or_create_pair_ids(
    context: ReviewContext, lease: Lease, node_pairs: Sequence[tuple[Node, Node]]
) -> dict[tuple[Node, Node], int]:
    """A new pair is retired until it has a vote. It then needs its other votes like any started pair.

    Pairs are inserted in key order and before any is locked, which prevents deadlocks.
    """
    pair_ids = {context.graph.get_nodes(pair): pair.pk for pair in lease.pairs}
    if keys := {nodes: context.graph.get_pair_key(*nodes) for nodes in node_pairs if nodes not in pair_ids}:
        stored_ids = queries.find_pair_ids(context.project.pk, keys.values())
        if new_rows := sorted((*key, 0) for key in keys.values() if key not in stored_ids):
            queries.insert_pair_rows(context.project.pk, Purpose.REVIEW, RequestedBy.NOBODY, new_rows)
            stored_ids = queries.find_pair_ids(context.project.pk, keys.values())
        pair_ids |= {nodes: stored_ids[key] for nodes, key in keys.items()}
    return {nodes: pair_ids[nodes] for nodes in node_pairs}


def _prepare_pairs(
    context: ReviewContext, pairs: Sequence[QueuedPair], contents: Mapping[int, PairContent], asked_ids: set[int]
) -> None:
    """Store the fingerprints of the locked `pairs`, and reopen those of `asked_ids` that have an implied label."""
    unanswered_pairs = [pair for pair in pairs if not pair.fingerprint]
    for pair in unanswered_pairs:
        pair.fingerprint = contents[pair.pk].fingerprint
    queries.update_pair_fingerprints(unanswered_pairs)
    if changed_pairs := [pair for pair in pairs if staleness.set_pair_fingerprint(pair, contents[pair.pk].fingerprint)]:
        status.update_pair_status(changed_pairs, context.rules)
    implied_labels.withdraw_implied_labels([pair for pair in pairs if pair.pk in asked_ids], context.rules)


def _filter_free_pairs(context: ReviewContext, user: User, lease: Lease, pairs: list[QueuedPair]) -> list[QueuedPair]:
    reserved_ids = {pair.pk for pair in lease.pairs} if lease.expires_at > timezone.now() else set()
    reserved_pairs = [pair for pair in pairs if pair.pk in reserved_ids]
    other_pairs = [pair for pair in pairs if pair.pk not in reserved_ids]
    free_pairs = leases.filter_free_pairs(context, reserved_pairs, user, has_active_lease=True)
    return free_pairs + leases.filter_free_pairs(context, other_pairs, user)


def _derive_answer_token(token: UUID, answer: TaskAnswer) -> UUID:
    """The token of an answer's first vote, by which a repeated answer is distinguished from a different one."""
    return uuid5(token, f"{answer.answer} {answer.picked_row} {answer.entities} {answer.ticked_pair_ids}")


def _get_repeated_answer(context: ReviewContext, user: User, token: UUID, answer: TaskAnswer) -> SavedAnswer:
    stored_votes = list(context.project.votes.filter(user=user, task_token=token, replaced_by=None))
    if not stored_votes:
        raise InputError(votes.OUTDATED_PAGE_MESSAGE)
    if _derive_answer_token(token, answer) not in {vote.token for vote in stored_votes}:
        raise InputError("You had already answered those records, and that answer stands. Undo takes it back.")
    return SavedAnswer(stored_votes)
