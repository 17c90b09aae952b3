"""The statistics of the Team page: progress, pace, agreement and each user's votes."""

from dataclasses import dataclass
from datetime import timedelta

import polars as pl
from django.contrib.auth.models import User

from annotations.models import Answer, Ruling, RulingOrigin
from annotations.services.db.raw_sql import fetch_frame
from annotations.services.review.context import ReviewContext
from annotations.services.statistics import agreement
from annotations.services.statistics.agreement import Agreement, PairwiseKappa
from annotations.services.statistics.progress import ReviewProgress, get_review_progress
from linkage.models import Project

# Longer durations are clipped, because the pair was probably left open during a break.
MAX_VOTE_SECONDS = 120
MIN_TIMED_VOTES = 5


@dataclass(frozen=True)
class AnnotatorStatistics:
    username: str
    role: str
    """Empty for a former member."""
    vote_count: int = 0
    match_count: int = 0
    unsure_count: int = 0
    skip_count: int = 0
    mean_seconds: float | None = None
    adjudicated_count: int = 0
    upheld_count: int = 0
    control_count: int = 0
    correct_control_count: int = 0


@dataclass(frozen=True)
class TeamStatistics:
    progress: ReviewProgress
    annotators: list[AnnotatorStatistics]
    agreement: Agreement
    kappas: list[tuple[str, str, PairwiseKappa]]
    """Each with the two usernames."""
    seconds_per_vote: float | None

    @property
    def remaining_time(self) -> timedelta | None:
        """The estimated review time that remains, summed over all users."""
        if not self.seconds_per_vote:
            return None
        return timedelta(seconds=self.progress.remaining_vote_count * self.seconds_per_vote)


def compute_team_statistics(context: ReviewContext) -> TeamStatistics:
    votes = agreement.load_effective_votes(context.project)
    votes = votes.with_columns(pl.col("seconds").clip(upper_bound=MAX_VOTE_SECONDS))
    counts_by_user = {row.pop("user"): row for row in _aggregate_votes_by_user(context.project, votes).to_dicts()}
    users = User.objects.filter(pk__in={*context.roles, *counts_by_user}).order_by("username")
    usernames = dict(users.values_list("pk", "username"))
    substantive_votes = agreement.filter_substantive_votes(votes)
    durations = substantive_votes["seconds"].drop_nulls()
    return TeamStatistics(
        progress=get_review_progress(context),
        annotators=[
            AnnotatorStatistics(username, context.roles.get(user_id, ""), **counts_by_user.get(user_id, {}))
            for user_id, username in usernames.items()
        ],
        agreement=agreement.compute_krippendorff_alpha(substantive_votes),
        kappas=[
            (usernames[kappa.first_user_id], usernames[kappa.second_user_id], kappa)
            for kappa in agreement.compute_cohen_kappas(substantive_votes)
        ],
        seconds_per_vote=float(durations.sum()) / len(durations) if len(durations) >= MIN_TIMED_VOTES else None,
    )


def _aggregate_votes_by_user(project: Project, votes: pl.DataFrame) -> pl.DataFrame:
    adjudications = Ruling.objects.filter(batch__project=project, batch__source=RulingOrigin.ADJUDICATION).effective()
    rulings = fetch_frame(adjudications, pair=int, match=bool, batch__user=int).rename({"user": "adjudicator"})
    answer = pl.col("answer")
    voted_match = pl.when(answer == Answer.MATCH.value).then(True).when(answer == Answer.NON_MATCH.value).then(False)
    # A user's own rulings say nothing about the quality of that user's votes.
    is_upheld = pl.when(pl.col("adjudicator") != pl.col("user")).then(voted_match == pl.col("match"))
    is_substantive = answer != Answer.SKIP.value
    return (
        votes.join(rulings.unique("pair", keep="last"), on="pair", how="left")
        .group_by("user")
        .agg(
            vote_count=is_substantive.sum(),
            match_count=(answer == Answer.MATCH.value).sum(),
            unsure_count=(answer == Answer.UNSURE.value).sum(),
            skip_count=(~is_substantive).sum(),
            mean_seconds=pl.col("seconds").filter(is_substantive).mean(),
            adjudicated_count=is_upheld.count(),
            upheld_count=is_upheld.sum(),
            control_count=(is_substantive & pl.col("expected").is_not_null()).sum(),
            correct_control_count=(voted_match == pl.col("expected")).sum(),
        )
    )
