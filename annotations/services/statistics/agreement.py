"""Inter-annotator agreement. Match, non-match and unsure are three nominal categories, and skips are excluded."""

from dataclasses import dataclass

import polars as pl
from django.core.cache import cache

from annotations.models import SUBSTANTIVE_ANSWERS, Purpose
from annotations.services.db.raw_sql import fetch_frame
from linkage.models import Project

# Loading this many votes is too slow for a page, and one more minute of votes barely changes the statistics.
MIN_VOTES_TO_CACHE = 20_000
VOTE_CACHE_SECONDS = 60


@dataclass(frozen=True)
class Agreement:
    alpha: float | None
    pair_count: int
    """The number of pairs with at least two votes."""
    unanimous_count: int


@dataclass(frozen=True)
class PairwiseKappa:
    first_user_id: int
    second_user_id: int
    pair_count: int
    observed_agreement: float
    kappa: float | None


def load_effective_votes(project: Project) -> pl.DataFrame:
    """Return pair, user, answer, seconds, purpose and expected of the effective votes, including skips."""
    cache_key = f"votes:{project.pk}"
    if (cached_votes := cache.get(cache_key)) is not None:
        return cached_votes
    votes = fetch_frame(
        project.votes.effective(), pair=int, user=int, answer=str, seconds=float, pair__purpose=int, pair__expected=bool
    )
    if len(votes) >= MIN_VOTES_TO_CACHE:
        cache.set(cache_key, votes, VOTE_CACHE_SECONDS)
    return votes


def filter_substantive_votes(votes: pl.DataFrame) -> pl.DataFrame:
    """Control pairs are excluded too: they are selected for being easy, and would inflate the agreement."""
    is_substantive = pl.col("answer").is_in([answer.value for answer in SUBSTANTIVE_ANSWERS])
    return votes.filter(is_substantive, pl.col("purpose") != Purpose.KNOWN.value)


def compute_project_agreement(project: Project) -> Agreement:
    return compute_krippendorff_alpha(filter_substantive_votes(load_effective_votes(project)))


def compute_krippendorff_alpha(votes: pl.DataFrame) -> Agreement:
    """Compute nominal alpha from rows of (pair, answer). It is None if all answers are equal."""
    pairable_votes = votes.filter(pl.len().over("pair") > 1)
    answer_counts = pairable_votes.group_by("pair", "answer").agg(count=pl.len().cast(pl.Int64))
    units = answer_counts.group_by("pair").agg(size=pl.col("count").sum(), squares=pl.col("count").pow(2).sum())
    disagreements = (units["size"] ** 2 - units["squares"]) / (units["size"] - 1)
    vote_count = len(pairable_votes)
    expected_disagreement = vote_count**2 - sum(count**2 for _, count in pairable_votes["answer"].value_counts().rows())
    alpha = 1 - (vote_count - 1) * float(disagreements.sum()) / expected_disagreement if expected_disagreement else None
    return Agreement(alpha, len(units), int((disagreements == 0).sum()))


def compute_cohen_kappas(votes: pl.DataFrame) -> list[PairwiseKappa]:
    """Compute kappa for every two users over the pairs that both answered, from rows of (pair, user, answer)."""
    vote_pairs = votes.join(votes, on="pair").filter(pl.col("user") < pl.col("user_right"))
    first, second = pl.col("answer"), pl.col("answer_right")
    rates = vote_pairs.group_by("user", "user_right").agg(
        pair_count=pl.len(),
        observed=(first == second).mean(),
        expected=pl.sum_horizontal(
            (first == answer.value).mean() * (second == answer.value).mean() for answer in SUBSTANTIVE_ANSWERS
        ),
    )
    return [
        PairwiseKappa(
            first_id, second_id, count, observed, (observed - expected) / (1 - expected) if expected < 1 else None
        )
        for first_id, second_id, count, observed, expected in rates.sort("user", "user_right").rows()
    ]
