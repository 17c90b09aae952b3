"""Precision, recall and F1 at every threshold. A pair is a match when its score is at or above the threshold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linkage.engine.evaluation.confusion import ConfusionMatrix


@dataclass(frozen=True)
class CurvePoint:
    threshold: float
    counts: ConfusionMatrix


@dataclass(frozen=True)
class ThresholdCurve:
    """`scores` holds the distinct scores, highest first; `tp` and `fp` count the pairs at or above each."""

    scores: NDArray[np.float64]
    tp: NDArray[np.number]
    fp: NDArray[np.number]
    unscored_match_count: float = 0

    @classmethod
    def from_scores(
        cls, scores: ArrayLike, actual: ArrayLike, weights: ArrayLike = 1, unscored_match_count: float = 0
    ) -> Self:
        """`unscored_match_count` counts matches without a score: false negatives at every threshold."""
        values = np.asarray(scores, dtype=float)
        order = np.argsort(-values)
        values, is_match = values[order], np.asarray(actual, dtype=bool)[order]
        weight = np.broadcast_to(weights, order.shape)[order]
        is_last = np.diff(values, append=-np.inf) != 0
        return cls(
            values[is_last],
            np.cumsum(weight * is_match)[is_last],
            np.cumsum(weight * ~is_match)[is_last],
            unscored_match_count,
        )

    def get_counts(self, threshold: float) -> ConfusionMatrix:
        tp, fp = self._count_top_scores(int(np.searchsorted(-self.scores, -threshold, side="right")))
        total_tp, total_fp = self._count_top_scores(len(self.scores))
        return ConfusionMatrix(tp, fp, total_tp - tp + self.unscored_match_count, total_fp - fp)

    def sample_points(self, step_count: int = 100) -> list[CurvePoint]:
        """The curve at evenly spaced thresholds from 0 to 1, for plotting."""
        return [CurvePoint(step / step_count, self.get_counts(step / step_count)) for step in range(step_count + 1)]

    def find_best_f1(self) -> CurvePoint | None:
        """Return the point of highest F1, or None if no scored pair is a true match."""
        return self._select_best_point(self.tp / (self.tp + self.fp + self._match_count), self.tp > 0)

    def find_point_for_precision(self, required: float) -> CurvePoint | None:
        """The most recall among thresholds that reach this precision, or None if none does."""
        return self._select_best_point(self.tp, (self.tp > 0) & (self.tp / (self.tp + self.fp) >= required))

    def find_point_for_recall(self, required: float) -> CurvePoint | None:
        """The most precision among thresholds that reach this recall, or None if none does."""
        is_reached = (self.tp > 0) & (self.tp / (self._match_count or 1) >= required)
        return self._select_best_point(self.tp / (self.tp + self.fp), is_reached, prefer_lowest=True)

    @property
    def _match_count(self) -> float:
        return self._count_top_scores(len(self.scores))[0] + self.unscored_match_count

    def _count_top_scores(self, count: int) -> tuple[float, float]:
        return (self.tp[count - 1].item(), self.fp[count - 1].item()) if count else (0, 0)

    def _select_best_point(
        self, objective: NDArray[np.number], is_allowed: NDArray[np.bool_], prefer_lowest: bool = False
    ) -> CurvePoint | None:
        if not is_allowed.any():
            return None
        tied_indices = np.flatnonzero(is_allowed & (objective == objective[is_allowed].max()))
        index = tied_indices[-1 if prefer_lowest else 0]
        next_score = self.scores[index + 1] if index + 1 < len(self.scores) else self.scores[index]
        threshold = _round_midpoint(float(next_score), float(self.scores[index]))
        return CurvePoint(threshold, self.get_counts(threshold))


def _round_midpoint(low: float, high: float) -> float:
    """A short decimal near the middle of (low, high], which is unchanged by being displayed and typed in again."""
    rounded = (round((low + high) / 2, digits) for digits in range(2, 16))
    return next((value for value in rounded if low < value <= high), high)
