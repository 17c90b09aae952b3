import random
from datetime import timedelta

import pytest
from django.utils import timezone

from annotations.models import Lease, Purpose
from annotations.services.review import leases, votes
from annotations.services.review.context import load_review_context
from linkage.engine.errors import InputError
from tests.annotations.helpers import (
    add_to_queue,
    lease_pair,
    make_queue,
    reload_row,
    vote_on_next_pair,
)

pytestmark = pytest.mark.django_db


def expire_leases():
    Lease.objects.update(expires_at=timezone.now() - timedelta(seconds=1))


def test_skipped_pair_is_not_leased_to_same_user():
    project, (ann, *_), _ = make_queue(annotators=3)
    vote_on_next_pair(project, ann, "skip")
    assert lease_pair(project, ann) is None


def test_skip_does_not_occupy_slot():
    project, users, (pair,) = make_queue(annotators=3)
    for user, answer in zip(users, ["skip", "match", "match"], strict=True):
        vote_on_next_pair(project, user, answer)
    assert reload_row(pair).match is True


def test_started_pairs_are_leased_first():
    project, (ann, bob, cy), (_, second) = make_queue(pairs=2, annotators=3, votes_per_pair=3)
    Lease.objects.filter(pk=lease_pair(project, ann).pk).update(pair=second)
    vote_on_next_pair(project, ann, "match")
    assert lease_pair(project, bob).pair == lease_pair(project, cy).pair == second


def test_lease_occupies_slot_until_it_expires():
    project, (ann, bob, cy), (pair,) = make_queue(annotators=3)
    lease_pair(project, ann)
    vote_on_next_pair(project, bob, "match")
    assert lease_pair(project, cy) is None
    expire_leases()
    assert lease_pair(project, cy).pair == pair


def test_vote_on_expired_lease_is_rejected_if_slot_is_taken():
    project, (ann, bob, cy), (pair,) = make_queue(annotators=3)
    expired_lease = lease_pair(project, ann)
    vote_on_next_pair(project, bob, "match")
    expire_leases()
    lease_pair(project, cy)
    with pytest.raises(InputError, match="not saved"):
        votes.cast_vote(load_review_context(project), ann, expired_lease.token, "non_match")
    vote_on_next_pair(project, cy, "match")
    assert reload_row(pair).votes_counted == 2


def test_vote_on_expired_lease_counts_if_slot_is_free():
    project, (ann, _), (pair,) = make_queue()
    lease = lease_pair(project, ann)
    expire_leases()
    votes.cast_vote(load_review_context(project), ann, lease.token, "match")
    assert reload_row(pair).votes_counted == 1


def test_lease_on_pair_answered_in_another_tab_is_released():
    project, (ann, _), (first, second) = make_queue(pairs=2, votes_per_pair=3)
    vote_on_next_pair(project, ann, "match")
    lease = leases.acquire_lease(load_review_context(project), [first], ann)
    with pytest.raises(InputError, match="already answered"):
        votes.cast_vote(load_review_context(project), ann, lease.token, "non_match")
    assert lease_pair(project, ann).pair == second


def test_audit_pairs_are_interleaved_with_review_pairs():
    random.seed(0)
    project, (ann,), pairs = make_queue(pairs=10, annotators=1, votes_per_pair=1)
    add_to_queue(project, *((pair.key_a, pair.key_b) for pair in pairs), purpose=Purpose.AUDIT)
    assert {vote_on_next_pair(project, ann, "match").pair.purpose for _ in range(10)} == {Purpose.REVIEW, Purpose.AUDIT}
