"""Counts of a project's queued pairs by status."""

from dataclasses import dataclass

from django.core.cache import cache
from django.db.models import Count, Q

from annotations.models import Purpose, Status
from annotations.services.review.context import ReviewContext
from annotations.services.review.queries import MIN_WAITING_TO_CACHE, WAITING_CACHE_SECONDS, WORK_PURPOSES


@dataclass(frozen=True)
class ReviewProgress:
    waiting_count: int
    started_count: int
    disputed_count: int
    settled_count: int
    undecided_count: int
    match_count: int
    stale_count: int
    remaining_vote_count: int

    @property
    def open_count(self) -> int:
        return self.waiting_count + self.started_count

    @property
    def finished_count(self) -> int:
        return self.settled_count + self.undecided_count

    @property
    def total_count(self) -> int:
        return self.open_count + self.disputed_count + self.finished_count


def get_review_progress(context: ReviewContext) -> ReviewProgress:
    project, votes_needed = context.project, context.rules.votes_needed
    pairs = project.queued_pairs.filter(purpose__in=WORK_PURPOSES)
    statuses = [Status.STARTED, Status.DISPUTED, Status.SETTLED, Status.UNDECIDED]
    counts = pairs.filter(status__in=statuses).aggregate(
        **{f"{status.name.lower()}_count": Count("pk", filter=Q(status=status)) for status in statuses},
        match_count=Count("pk", filter=Q(match=True)),
    )
    cache_key = f"waiting:{project.pk}:{project.current_run_id}"
    waiting_count = cache.get(cache_key)
    if waiting_count is None:
        waiting_count = pairs.filter(status=Status.WAITING).count()
        if waiting_count >= MIN_WAITING_TO_CACHE:
            cache.set(cache_key, waiting_count, WAITING_CACHE_SECONDS)
    answered_pairs = project.queued_pairs.filter(purpose=Purpose.REVIEW, fingerprint__gt="")
    stale_count = answered_pairs.filter(stale_match__isnull=False).exclude(status__gt=Status.DISPUTED).count()
    remaining_vote_count = waiting_count * votes_needed + pairs.count_missing_votes(votes_needed)
    return ReviewProgress(waiting_count, stale_count=stale_count, remaining_vote_count=remaining_vote_count, **counts)
