"""The counts from which an audit's estimates are computed.

A substratum holds the pairs of a stratum that the evaluated run decides alike. For the audited run that is usually the
whole stratum. A later run divides strata, and the sampled pairs in a substratum are a simple random sample of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from linkage.engine.data.decisions import Decision

SUBSTRATUM_COLUMNS = ["stratum", "guess", "is_reviewed"]
ADDITIVE_FIELDS = ("size", "expected_match_count", "answer_count", "match_count", "unresolved_count")


@dataclass(frozen=True)
class Substratum:
    stratum: int | None
    """None for the pairs that were labelled outside the sample."""
    predicted_match: bool
    is_reviewed: bool
    size: int
    expected_match_count: float
    """The sum of the pairs' probabilities."""
    answer_count: int = 0
    match_count: float = 0
    unresolved_count: int = 0
    """Sampled pairs that annotators saw and left without a label. They are not missing at random."""

    @property
    def key(self) -> tuple[int | None, bool, bool]:
        """The values of `SUBSTRATUM_COLUMNS`."""
        return self.stratum, self.predicted_match, self.is_reviewed


def assign_substrata(candidates: pl.DataFrame) -> pl.DataFrame:
    """Add `is_reviewed`, whether a label decides the pair or will do so, and clear the stratum of labelled pairs."""
    is_labelled = pl.col("label").is_not_null()
    is_reviewed = (is_labelled & ~pl.col("held_out")) | (pl.col("decision") == Decision.POSSIBLE.value)
    return candidates.with_columns(is_reviewed=is_reviewed, stratum=pl.when(~is_labelled).then("stratum"))


def count_substrata(candidates: pl.DataFrame) -> list[Substratum]:
    """Count rows of `assign_substrata`, before any sampled pair is answered. Labelled pairs count as answered."""
    counts = candidates.group_by(SUBSTRATUM_COLUMNS).agg(
        size=pl.len(),
        expected_match_count=pl.col("probability").sum(),
        answer_count=pl.col("label").count(),
        match_count=pl.col("label").sum(),
    )
    return [Substratum(*row) for row in counts.sort(SUBSTRATUM_COLUMNS).iter_rows()]


def add_sample_counts(substrata: list[Substratum], sample: pl.DataFrame) -> list[Substratum]:
    """`sample` has rows of `assign_substrata`, with `answer` (null until there is a label) and `is_unresolved`."""
    counts = (
        sample.drop_nulls("stratum")
        .group_by(SUBSTRATUM_COLUMNS)
        .agg(
            answer_count=pl.col("answer").count(),
            match_count=pl.col("answer").sum(),
            unresolved_count=pl.col("is_unresolved").sum(),
        )
        .rows_by_key(SUBSTRATUM_COLUMNS, named=True, unique=True)
    )
    return [replace(substratum, **counts.get(substratum.key, {})) for substratum in substrata]


def sum_by_stratum(substrata: Sequence[Substratum]) -> list[Substratum]:
    """Sum the audited run's substrata by stratum, in order. Competing pairs can divide even that run's strata.

    Each sum has the `predicted_match` and `is_reviewed` of its largest substratum.
    """
    totals: dict[int, Substratum] = {}
    for substratum in sorted(substrata, key=lambda substratum: substratum.size):
        if substratum.stratum is not None:
            subtotal = totals.get(substratum.stratum)
            sums = {name: getattr(substratum, name) + getattr(subtotal, name, 0) for name in ADDITIVE_FIELDS}
            totals[substratum.stratum] = replace(substratum, **sums)
    return [totals[stratum] for stratum in sorted(totals)]


def add_sample_weights(substrata: list[Substratum], sample: pl.DataFrame) -> pl.DataFrame:
    """Return the answered pairs of `sample`, each with its `weight`: the number of candidates that it represents."""
    weights = {substratum.key: substratum.size / max(substratum.answer_count, 1) for substratum in substrata}
    answered = sample.drop_nulls("answer")
    return answered.with_columns(
        weight=pl.Series([weights[key] for key in answered[SUBSTRATUM_COLUMNS].rows()], dtype=pl.Float64)
    )
