"""Confusion matrices, with precision, recall, F1 and their confidence intervals."""

from dataclasses import dataclass
from math import sqrt
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

Z95 = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    """A point estimate with its 95% confidence interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class MetricIntervals:
    """A metric is None where its denominator is zero."""

    precision: Estimate | None
    recall: Estimate | None
    f1: Estimate | None


def divide_or_none(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None


def compute_wilson_interval(successes: float, trials: float) -> Estimate | None:
    """Wilson's score interval, which keeps a sensible width at 0 and 1, where Wald's has none."""
    if not trials:
        return None
    center = successes + Z95**2 / 2
    margin = Z95 * sqrt(successes * (trials - successes) / trials + Z95**2 / 4)
    low = (center - margin) / (trials + Z95**2) if successes else 0.0
    high = (center + margin) / (trials + Z95**2) if successes < trials else 1.0
    return Estimate(successes / trials, low, high)


@dataclass(frozen=True)
class ConfusionMatrix:
    """The counts are integers unless the pairs were weighted."""

    tp: float
    fp: float
    fn: float
    tn: float = 0

    @classmethod
    def from_predictions(cls, predicted: ArrayLike, actual: ArrayLike) -> Self:
        outcomes = 2 * np.asarray(predicted, dtype=np.int8) + np.asarray(actual, dtype=np.int8)
        tn, fn, fp, tp = np.bincount(outcomes, minlength=4).tolist()
        return cls(tp, fp, fn, tn)

    @property
    def pairs(self) -> float:
        return self.tp + self.fp + self.fn + self.tn

    @property
    def matches(self) -> float:
        return self.tp + self.fn

    @property
    def precision(self) -> float | None:
        return divide_or_none(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> float | None:
        return divide_or_none(self.tp, self.matches)

    @property
    def f1(self) -> float | None:
        return divide_or_none(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    def intervals(self) -> MetricIntervals:
        """Intervals for pairs like the counted ones. They assume unweighted, independent pairs."""
        # F1 = 2J / (1 + J) rises with J = TP / (TP + FP + FN), a plain proportion, so J's interval carries over.
        jaccard = compute_wilson_interval(self.tp, self.tp + self.fp + self.fn)
        f1 = Estimate(*(2 * x / (1 + x) for x in (jaccard.value, jaccard.low, jaccard.high))) if jaccard else None
        return MetricIntervals(
            compute_wilson_interval(self.tp, self.tp + self.fp), compute_wilson_interval(self.tp, self.matches), f1
        )
