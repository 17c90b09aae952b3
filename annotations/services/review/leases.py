"""Assigns pairs to users. A pair has `votes_per_pair` slots, and a vote or an active lease occupies one."""

import random
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from annotations.models import MISSING_RECORD_FINGERPRINT, OPEN_STATUSES, Lease, Purpose, QueuedPair, Status
from annotations.services.review import queries, staleness, status, task_selection
from annotations.services.review.context import ReviewContext
from annotations.services.review.pair_content import PairContent, load_pair_content, load_pair_contents
from annotations.services.review.queries import AvailablePair
from linkage.models import Role

# The purpose of each next pair is sampled with these weights, so that its position does not identify an audit pair.
PURPOSE_WEIGHTS = {Purpose.REVIEW: 2, Purpose.AUDIT: 1, Purpose.NAME: 1}
# Concurrent requests find the same first pairs, so each request fetches several to try.
MAX_LEASE_CANDIDATES = 8
# Bounds the search after an upload that replaced every record, when no queued pair can be displayed.
MAX_ATTEMPTS = 25


def lease_next_pair(context: ReviewContext, user: User) -> tuple[Lease, PairContent] | None:
    """Renew the user's lease, or else acquire a new one. Return None if no pair is available to the user."""
    previous_lease = queries.get_lease(context.project.pk, user.pk)
    for _ in range(MAX_ATTEMPTS):
        lease = (previous_lease and _renew_lease(context, user, previous_lease)) or _lease_available_pair(context, user)
        if lease is None:
            return None
        # Loading all pairs at once caches their records for `load_task`.
        if content := load_pair_contents(context.datasets, lease.pairs).get(lease.pair_id):
            return lease, content
        previous_lease = None
        with transaction.atomic():
            (pair,) = queries.lock_pairs([lease.pair_id])
            queries.release_lease(lease)
            staleness.set_pair_fingerprint(pair, MISSING_RECORD_FINGERPRINT)
            status.update_pair_status([pair], context.rules)
    return None


def find_leased_pair(context: ReviewContext, user: User, token: UUID) -> tuple[Lease, PairContent] | None:
    """Return the user's lease and its content, or None if `token` or the leased dataset versions are outdated."""
    lease = queries.get_lease(context.project.pk, user.pk)
    if lease is None or (lease.token, lease.data_version) != (token, context.data_version):
        return None
    content = load_pair_content(context.datasets, lease.pair)
    return (lease, content) if content else None


def has_free_slot(context: ReviewContext, pair: QueuedPair, user: User, *, has_active_lease: bool = False) -> bool:
    return bool(filter_free_pairs(context, [pair], user, has_active_lease=has_active_lease))


def filter_free_pairs(
    context: ReviewContext, pairs: Sequence[QueuedPair], user: User, *, has_active_lease: bool = False
) -> list[QueuedPair]:
    """Return the locked `pairs` that accept a vote by `user`. With `has_active_lease`, other leases are ignored."""
    rules = context.rules
    pairs = [pair for pair in pairs if not pair.complete and pair.status not in (Status.SETTLED, Status.UNDECIDED)]
    contested_ids = [] if has_active_lease else [pair.pk for pair in pairs]
    leased_counts = queries.count_leased_slots(contested_ids, user.pk) if contested_ids else Counter()
    return [
        pair
        for pair in pairs
        if rules.has_unlimited_slots(pair) or pair.votes_counted + leased_counts[pair.pk] < rules.votes_per_pair
    ]


def acquire_lease(context: ReviewContext, pairs: Sequence[QueuedPair], user: User) -> Lease:
    """Lease a slot of each locked pair, replacing any other lease of `user` in the project."""
    now = timezone.now()
    lease = Lease(project=context.project, user=user, pair=pairs[0], data_version=context.data_version)
    lease.started_at, lease.expires_at, lease.pairs = now, _compute_expiry(context, now), list(pairs)
    queries.save_lease(lease)
    return lease


def expire_lease(context: ReviewContext, user: User, token: UUID) -> None:
    """Free the slot of a user who left the page. `token` stays valid for as long as the pair has a free slot."""
    Lease.objects.filter(project=context.project, user=user, token=token).update(expires_at=timezone.now())


def _compute_expiry(context: ReviewContext, now: datetime) -> datetime:
    return now + timedelta(minutes=context.settings.lease_minutes)


def _renew_lease(context: ReviewContext, user: User, lease: Lease) -> Lease | None:
    """The token and the pairs are unchanged, so that a second tab on the same screen stays valid."""
    now = timezone.now()
    with transaction.atomic():
        open_pairs = _lock_open_pairs([pair.pk for pair in lease.pairs])
        is_usable = lease.data_version == context.data_version and open_pairs
        is_active = lease.expires_at > now
        if is_usable and filter_free_pairs(context, open_pairs, user, has_active_lease=is_active) == open_pairs:
            return lease if lease.get_rows().update(started_at=now, expires_at=_compute_expiry(context, now)) else None
        queries.release_lease(lease)
    return None


def _lease_available_pair(context: ReviewContext, user: User) -> Lease | None:
    """Candidates are selected without a lock, so each is checked again once it is locked."""
    for _ in range(MAX_ATTEMPTS):
        candidates = _select_lease_candidates(context, user)
        if not candidates:
            break
        for candidate in candidates:
            pair_ids = task_selection.select_task_pairs(context, user, candidate)
            with transaction.atomic():
                if pairs := filter_free_pairs(context, _lock_open_pairs(pair_ids), user):
                    return acquire_lease(context, pairs, user)
    return None


def _lock_open_pairs(pair_ids: Sequence[int]) -> list[QueuedPair]:
    return [pair for pair in queries.lock_pairs(pair_ids) if pair.status in OPEN_STATUSES]


def _select_lease_candidates(context: ReviewContext, user: User) -> list[AvailablePair]:
    round_id = context.rules.open_round_id
    if round_id and (round_pairs := queries.find_unanswered_round_pairs(round_id, user.pk)):
        return round_pairs
    purposes = list(PURPOSE_WEIGHTS)
    # Only annotators get control pairs, because the other roles can look up their answers.
    if context.roles.get(user.pk) == Role.ANNOTATOR and random.randrange(context.settings.known_answer_every) == 0:
        purposes.append(Purpose.KNOWN)
    available_pairs = queries.find_available_pairs(
        context.project.pk, user.pk, purposes, context.rules.votes_per_pair, MAX_LEASE_CANDIDATES
    )
    work_pairs = [pair for pair in available_pairs if pair.purpose != Purpose.KNOWN]
    if not work_pairs:
        return []
    if control_pairs := [pair for pair in available_pairs if pair.purpose == Purpose.KNOWN]:
        return [random.choice(control_pairs)]
    # Started pairs take priority, whatever their purpose.
    purposes = sorted({Purpose(pair.purpose) for pair in work_pairs if pair.status == work_pairs[0].status})
    (selected_purpose,) = random.choices(purposes, [PURPOSE_WEIGHTS[purpose] for purpose in purposes])
    return [pair for pair in work_pairs if pair.purpose == selected_purpose]
