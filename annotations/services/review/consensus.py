"""Derives the state of a pair from its votes and rulings. This module does not access the database."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from annotations.models import (
    MISSING_RECORD_FINGERPRINT,
    SUBSTANTIVE_ANSWERS,
    Answer,
    Consensus,
    Dispute,
    Purpose,
    QueuedPair,
    RequestedBy,
    Status,
)
from annotations.services.review.pair_graph import PairGraph


@dataclass(frozen=True)
class ConsensusRules:
    votes_per_pair: int
    consensus: str
    member_ids: frozenset[int]
    annotator_ids: frozenset[int]
    open_round_id: int | None = None
    implication_graph: PairGraph | None = None
    """None if labels imply nothing."""

    @property
    def votes_needed(self) -> int:
        """The number of votes that an unanswered pair needs."""
        return self.count_votes_needed(())

    @property
    def expected_voter_ids(self) -> frozenset[int]:
        """A pair that all these users have answered or skipped, and that still lacks votes, goes to adjudication."""
        return self.annotator_ids if len(self.annotator_ids) >= self.votes_needed else self.member_ids

    def count_votes_needed(self, voter_ids: Iterable[int]) -> int:
        """Cap `votes_per_pair` at the number of possible voters: the members, and former members in `voter_ids`."""
        return max(1, min(self.votes_per_pair, len(self.member_ids.union(voter_ids))))

    def is_calibration_pair(self, pair: QueuedPair) -> bool:
        return self.open_round_id is not None and pair.calibration_id == self.open_round_id

    def has_unlimited_slots(self, pair: QueuedPair) -> bool:
        return self.is_calibration_pair(pair) or pair.purpose == Purpose.KNOWN


class PairState(NamedTuple):
    """The derived fields of `QueuedPair`."""

    status: int
    match: bool | None = None
    dispute: str = ""
    votes_counted: int = 0
    complete: bool = False


def aggregate_votes(
    pair: QueuedPair, answers: Mapping[int, str], rulings: Sequence[bool | None], rules: ConsensusRules
) -> PairState:
    """`answers` holds the effective votes by user id, and `rulings` the effective rulings, oldest first."""
    voter_ids = [user_id for user_id, answer in answers.items() if answer in SUBSTANTIVE_ANSWERS]
    substantive_answers = [answers[user_id] for user_id in voter_ids]
    vote_count, votes_needed = len(voter_ids), rules.count_votes_needed(voter_ids)
    # A pair that was complete is not reopened when more votes become necessary.
    has_enough_votes = vote_count >= votes_needed or (pair.complete and vote_count >= pair.votes_counted)
    is_complete = has_enough_votes and not rules.has_unlimited_slots(pair)
    state = PairState(Status.WAITING, votes_counted=vote_count, complete=is_complete)

    if rulings:
        return state._replace(status=Status.UNDECIDED if rulings[-1] is None else Status.SETTLED, match=rulings[-1])
    if is_complete:
        if consensus_answer := _find_consensus_answer(substantive_answers, rules.consensus):
            return state._replace(status=Status.SETTLED, match=consensus_answer == Answer.MATCH)
        is_split = Answer.MATCH in substantive_answers and Answer.NON_MATCH in substantive_answers
        return state._replace(status=Status.DISPUTED, dispute=Dispute.SPLIT if is_split else Dispute.UNSURE)
    is_withdrawn = pair.asked_by == RequestedBy.NOBODY and (not answers or pair.purpose != Purpose.REVIEW)
    if is_withdrawn or pair.fingerprint == MISSING_RECORD_FINGERPRINT:
        return state._replace(status=Status.RETIRED)
    if answers and rules.expected_voter_ids <= answers.keys() and not rules.has_unlimited_slots(pair):
        return state._replace(status=Status.DISPUTED, dispute=Dispute.SKIPPED)
    return state._replace(status=Status.STARTED) if answers else state


def _find_consensus_answer(answers: Sequence[str], consensus: str) -> str | None:
    answer, vote_count = Counter(answers).most_common(1)[0]
    min_vote_count = len(answers) if consensus == Consensus.UNANIMOUS else len(answers) // 2 + 1
    return answer if vote_count >= min_vote_count and answer != Answer.UNSURE else None
