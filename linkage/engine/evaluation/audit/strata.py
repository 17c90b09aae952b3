"""Stratification of a run's candidates by score, and stratified sampling."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
import polars as pl
from numpy.typing import NDArray

from linkage.engine.data.decisions import Decision

MIN_STRATUM_SIZE = 20
# Errors concentrate near the thresholds, so strata grow by this factor with their distance from a threshold.
STRATUM_GROWTH_FACTOR = 3


class DecisionBand(IntEnum):
    MATCHED = 0
    LEANING_MATCH = 1
    LEANING_NON_MATCH = 2
    UNMATCHED = 3


DECISION_BAND = (
    pl.when(pl.col("decision") == Decision.MATCHED.value)
    .then(DecisionBand.MATCHED.value)
    .when(pl.col("decision") == Decision.UNMATCHED.value)
    .then(DecisionBand.UNMATCHED.value)
    .when("guess")
    .then(DecisionBand.LEANING_MATCH.value)
    .otherwise(DecisionBand.LEANING_NON_MATCH.value)
)


@dataclass(frozen=True)
class Stratum:
    """The unlabelled candidates of one subgroup, one decision band and one range of probability."""

    decision_band: int
    min_probability: float
    max_probability: float
    size: int
    subgroup: int = 0

    @property
    def decision(self) -> Decision:
        decisions = {DecisionBand.MATCHED: Decision.MATCHED, DecisionBand.UNMATCHED: Decision.UNMATCHED}
        return decisions.get(DecisionBand(self.decision_band), Decision.POSSIBLE)


def build_strata(candidates: pl.DataFrame) -> list[Stratum]:
    """Return each subgroup's strata in descending order of probability. Equal scores are never divided."""
    if "subgroup" not in candidates.columns:
        return _build_score_strata(candidates)
    return [
        replace(stratum, subgroup=subgroup)
        for subgroup in candidates["subgroup"].unique().sort()
        for stratum in _build_score_strata(candidates.filter(subgroup=subgroup))
    ]


def _build_score_strata(candidates: pl.DataFrame) -> list[Stratum]:
    unlabelled = candidates.filter(pl.col("label").is_null())
    predicted_match_count = max(int(candidates["guess"].sum()), MIN_STRATUM_SIZE)
    strata = []
    for band in DecisionBand:
        scores = np.sort(unlabelled.filter(band.value == DECISION_BAND)["probability"].to_numpy())
        if band == DecisionBand.MATCHED:
            parts = _split_geometrically(scores, len(scores) // 20)[::-1]
        elif band == DecisionBand.UNMATCHED:
            parts = [-part[::-1] for part in _split_geometrically(-scores[::-1], predicted_match_count // 10)]
        else:
            parts = _split_geometrically(scores, len(scores) // 3)[::-1]
        strata += [Stratum(band.value, float(part[0]), float(part[-1]), len(part)) for part in parts]
    return strata


def _split_geometrically(sorted_scores: NDArray[np.floating], first_size: int) -> list[NDArray[np.floating]]:
    parts, size = [], max(first_size, MIN_STRATUM_SIZE)
    while len(sorted_scores):
        end = len(sorted_scores)
        if end >= 2 * size:
            end = int(np.searchsorted(sorted_scores, sorted_scores[size - 1], side="right"))
        parts.append(sorted_scores[:end])
        sorted_scores, size = sorted_scores[end:], max(size, end) * STRATUM_GROWTH_FACTOR
    return parts


def assign_strata(candidates: pl.DataFrame, strata: Sequence[Stratum]) -> pl.DataFrame:
    """Add `stratum`, an index into `strata`, which is null for a labelled pair."""
    subgroup = pl.col("subgroup") if "subgroup" in candidates.columns else 0
    keys = candidates.select(subgroup * len(DecisionBand) + DECISION_BAND).to_series().to_numpy()
    probability, indices = candidates["probability"].to_numpy(), np.full(len(candidates), -1, np.int16)
    for index, stratum in reversed(list(enumerate(strata))):
        is_in_band = keys == stratum.subgroup * len(DecisionBand) + stratum.decision_band
        indices[is_in_band & (probability >= stratum.min_probability)] = index
    stratum_indices = pl.lit(pl.Series(indices))
    return candidates.with_columns(
        stratum=pl.when(pl.col("label").is_null(), stratum_indices >= 0).then(stratum_indices)
    )


def draw_stratified_sample(candidates: pl.DataFrame, counts: Sequence[int], rng: np.random.Generator) -> pl.DataFrame:
    """Draw a simple random sample of each stratum, in queue order. A further draw from the rest keeps it one.

    The strata are interleaved, so that every prefix of the result is itself a stratified sample.
    """
    stratum_indices = candidates["stratum"].fill_null(-1).to_numpy()
    rows = [
        rng.choice(np.flatnonzero(stratum_indices == index), count, replace=False) for index, count in enumerate(counts)
    ]
    relative_ranks = np.concatenate([np.arange(count) / max(count, 1) for count in counts])
    return candidates[np.concatenate(rows)[np.lexsort((rng.random(len(relative_ranks)), relative_ranks))]]
