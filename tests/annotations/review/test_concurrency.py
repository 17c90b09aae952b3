"""Twenty concurrent annotators, each with a separate connection to the configured test database."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import combinations, cycle
from threading import Barrier

import pytest
from django.db import connection
from django.utils import timezone

from annotations.models import SUBSTANTIVE_ANSWERS, Lease, QueuedPair, Status, Vote
from annotations.services.review import leases, status, task_votes, votes
from annotations.services.review.consensus import PairState
from annotations.services.review.context import load_review_context
from annotations.services.review.tasks import TaskAnswer, load_task
from linkage.engine.errors import InputError
from tests.annotations.helpers import get_labels, lease_pair, make_columns, make_queue, make_task_queue

pytestmark = pytest.mark.django_db(transaction=True)

ANNOTATOR_COUNT = 20


def run_concurrently(function, items):
    barrier = Barrier(len(items))

    def call_in_thread(item):
        try:
            connection.ensure_connection()
            barrier.wait()
            return function(item)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(call_in_thread, items))


def test_concurrent_reviewing_stores_exactly_the_needed_votes():
    project, users, pairs = make_queue(pairs=20, annotators=ANNOTATOR_COUNT, votes_per_pair=3)
    context = load_review_context(project)

    def review_all_pairs(user, answers=(*SUBSTANTIVE_ANSWERS, "skip")):
        rng, saved_votes = random.Random(user.username), []
        while leased_pair := leases.lease_next_pair(context, user):
            if rng.random() < 0.2:
                leases.expire_lease(context, user, leased_pair[0].token)
            with suppress(InputError):
                saved_votes.append(votes.cast_vote(context, user, leased_pair[0].token, rng.choice(answers)))
                if rng.random() < 0.15:
                    votes.undo_vote(context, saved_votes[-1])
        return [vote.pk for vote in saved_votes]

    saved_votes = [vote for vote_ids in run_concurrently(review_all_pairs, users) for vote in vote_ids]
    # A late skip frees a slot after the other threads have finished.
    saved_votes += [vote for user in users for vote in review_all_pairs(user, answers=SUBSTANTIVE_ANSWERS)]
    assert sorted(saved_votes) == sorted(Vote.objects.exclude(answer="withdrawn").values_list("pk", flat=True))
    effective_votes = list(Vote.objects.effective().values_list("pair", "user", "answer"))
    assert len({(pair, user) for pair, user, _ in effective_votes}) == len(effective_votes)
    assert Counter(pair for pair, _, answer in effective_votes if answer != "skip") == {pair.pk: 3 for pair in pairs}

    expected_states = list(QueuedPair.objects.order_by("pk").values_list(*PairState._fields))
    QueuedPair.objects.update(**PairState(Status.WAITING)._asdict())
    status.lock_and_update_pairs([pair.pk for pair in pairs], context.rules)
    assert list(QueuedPair.objects.order_by("pk").values_list(*PairState._fields)) == expected_states


def test_concurrent_group_answers_label_every_pair_correctly():
    record_ids = sorted(make_columns()["id"])
    project, users = make_task_queue(*combinations(record_ids, 2), annotators=6)
    context, entities = load_review_context(project), dict(zip(record_ids, cycle("ABC")))

    def answer_all_tasks(user):
        rng = random.Random(user.username)
        while leased_pair := leases.lease_next_pair(context, user):
            lease = leased_pair[0]
            names = tuple(entities[node.record_id] for node in load_task(context, lease).records)
            with suppress(InputError):
                if len(lease.pairs) == 1:
                    votes.cast_vote(context, user, lease.token, "match" if names[0] == names[1] else "non_match")
                    continue
                saved = task_votes.answer_task(context, user, lease.token, TaskAnswer("match", entities=names))
                if rng.random() < 0.3:
                    votes.undo_vote(context, saved.votes[0])

    run_concurrently(answer_all_tasks, users)
    for user in users:
        answer_all_tasks(user)
    labels = {pair: match for pair, (match, _) in get_labels(project).items()}
    assert labels == {(left, right): entities[left] == entities[right] for left, right in combinations(record_ids, 2)}
    assert max(Counter(Vote.objects.effective().values_list("pair", flat=True)).values()) == 2


def test_concurrent_lease_requests_get_only_the_free_slots():
    project, users, _ = make_queue(annotators=ANNOTATOR_COUNT)
    context = load_review_context(project)
    assert (
        sum(
            leased_pair is not None
            for leased_pair in run_concurrently(lambda user: leases.lease_next_pair(context, user), users)
        )
        == 2
    )


def test_concurrent_votes_on_expired_leases_fill_only_the_free_slots():
    project, users, (pair,) = make_queue(annotators=ANNOTATOR_COUNT)
    context, tokens = load_review_context(project), {}
    for user in users:
        tokens[user] = lease_pair(project, user).token
        Lease.objects.update(expires_at=timezone.now())

    def cast_match_vote(user):
        with suppress(InputError):
            return votes.cast_vote(context, user, tokens[user], "match")

    assert sum(vote is not None for vote in run_concurrently(cast_match_vote, users)) == pair.votes.count() == 2


def test_concurrent_repeats_of_one_request_save_one_vote():
    project, (ann, _), _ = make_queue()
    context, token = load_review_context(project), lease_pair(project, ann).token
    assert set(run_concurrently(lambda _: votes.cast_vote(context, ann, token, "match"), range(ANNOTATOR_COUNT))) == {
        Vote.objects.get()
    }
