"""The result of a closed calibration round."""

from collections import Counter
from dataclasses import dataclass

import polars as pl
from django.contrib.auth.models import User

from annotations.models import (
    OPEN_STATUSES,
    SUBSTANTIVE_ANSWERS,
    Answer,
    CalibrationRound,
    QueuedPair,
    Ruling,
    Status,
    Vote,
)
from annotations.services.review.context import ReviewContext
from annotations.services.statistics.agreement import Agreement, compute_krippendorff_alpha
from linkage.models import Role


@dataclass(frozen=True)
class CalibrationPairResult:
    pair: QueuedPair
    own_vote: Vote | None
    answer_counts: list[tuple[Answer, int]]
    ruling_note: str


@dataclass(frozen=True)
class CalibrationResult:
    round: CalibrationRound
    pair_results: list[CalibrationPairResult]
    """Pairs with differing answers come first."""
    agreement: Agreement


def get_calibration_result(context: ReviewContext, user: User) -> CalibrationResult | None:
    """Return the last closed round without its open pairs and, for an annotator, without those not answered."""
    last_round = context.project.calibration_rounds.exclude(closed_at=None).order_by("pk").last()
    if last_round is None:
        return None
    pairs = last_round.pairs.exclude(status__in=[*OPEN_STATUSES, Status.RETIRED]).order_by("pk")
    ruling_notes = dict(Ruling.objects.filter(pair__in=pairs).effective().values_list("pair", "batch__note"))
    results = [
        CalibrationPairResult(
            pair,
            next((vote for vote in pair.effective_votes if vote.user_id == user.pk), None),
            Counter(Answer(vote.answer) for vote in pair.effective_votes).most_common(),
            ruling_notes.get(pair.pk, ""),
        )
        for pair in pairs.prefetch_effective_votes()
    ]
    if context.roles[user.pk] == Role.ANNOTATOR:
        results = [result for result in results if result.own_vote]
    votes = [vote for result in results for vote in result.pair.effective_votes if vote.answer in SUBSTANTIVE_ANSWERS]
    answers = pl.DataFrame([(vote.pair_id, vote.answer) for vote in votes], {"pair": int, "answer": str}, orient="row")
    results.sort(key=lambda result: len(result.answer_counts) == 1)
    return CalibrationResult(last_round, results, compute_krippendorff_alpha(answers))
