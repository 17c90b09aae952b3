"""The metrics of the TAILOR paper. Each is None where its denominator is zero."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from linkage.engine.evaluation.confusion import ConfusionMatrix, divide_or_none

METRIC_TITLES = {
    "reduction_ratio": "Reduction ratio",
    "pairs_completeness": "Pairs completeness",
    "accuracy": "Accuracy",
    "completeness": "Completeness",
    "completeness_with_review": "Completeness with review",
    "review_share": "Share sent to review",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
}
METRIC_DESCRIPTIONS = {
    "reduction_ratio": "The share of all pairs that needed no comparing.",
    "pairs_completeness": "The share of the true matches that searching found.",
    "accuracy": "The share of candidates decided rightly without review.",
    "completeness": "The share of the true matches that were matched outright.",
    "completeness_with_review": "The same, with those among the possible matches.",
    "review_share": "The share of candidates that people have to look at.",
    "precision": "The share of the matches that are right.",
    "recall": "The share of the true matches that are matched.",
    "f1": "Precision and recall in one figure.",
}


def compute_reduction_ratio(candidate_count: int, pair_count: int) -> float | None:
    return divide_or_none(pair_count - candidate_count, pair_count)


@dataclass(frozen=True)
class LinkageMetrics:
    """`matches` and `non_matches` count the candidates by ground truth and decision: unmatched, possible, matched.

    `pair_count` and `true_pair_count` count the whole pair space, so a match that blocking lost is a false negative.
    """

    pair_count: int
    true_pair_count: int
    matches: Sequence[int]
    non_matches: Sequence[int]

    @classmethod
    def from_decisions(cls, decision: ArrayLike, actual: ArrayLike, true_pair_count: int, pair_count: int) -> Self:
        """`decision` is 0, 1 or 2 for each candidate, and `actual` says whether the candidate is a true pair."""
        outcomes = np.asarray(decision, dtype=np.int8) + 3 * np.asarray(actual, dtype=np.int8)
        non_matches, matches = np.bincount(outcomes, minlength=6).reshape(2, 3).tolist()
        return cls(pair_count, true_pair_count, matches, non_matches)

    @property
    def candidate_count(self) -> int:
        return sum(self.matches) + sum(self.non_matches)

    @property
    def confusion(self) -> ConfusionMatrix:
        """Before review: a possible match is not yet a match."""
        tp, fp = self.matches[2], self.non_matches[2]
        return ConfusionMatrix(tp, fp, self.true_pair_count - tp, self.pair_count - self.true_pair_count - fp)

    def to_dict(self) -> dict[str, float | None]:
        """Return every metric, under the keys of `METRIC_TITLES`."""
        _, possible_matches, true_positives = self.matches
        true_negatives, possible_non_matches, _ = self.non_matches
        confusion = self.confusion
        return {
            "reduction_ratio": compute_reduction_ratio(self.candidate_count, self.pair_count),
            "pairs_completeness": divide_or_none(sum(self.matches), self.true_pair_count),
            "accuracy": divide_or_none(true_positives + true_negatives, self.candidate_count),
            "completeness": divide_or_none(true_positives, self.true_pair_count),
            "completeness_with_review": divide_or_none(true_positives + possible_matches, self.true_pair_count),
            "review_share": divide_or_none(possible_matches + possible_non_matches, self.candidate_count),
            "precision": confusion.precision,
            "recall": confusion.recall,
            "f1": confusion.f1,
        }
