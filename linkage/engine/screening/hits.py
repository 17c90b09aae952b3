"""Selects, identifies, explains and orders hits. A hit is a pair of a screened record and a reference record."""

from enum import StrEnum
from hashlib import blake2b

import polars as pl

from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.data.encoded_rules import EncodedRules
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Pairs
from linkage.engine.data.sources import SourceCollection
from linkage.engine.errors import InputError
from linkage.engine.io.column_names import append_columns

# A missed match costs far more than a false hit, so this is well below the thresholds of a linkage.
DEFAULT_THRESHOLD = 0.01
DECISION_COLUMNS = ("status", "decided_by", "decided_at", "note")
_PAIR_COLUMNS = ["left", "right"]


class HitStatus(StrEnum):
    OPEN = "open"
    CONFIRMED = "confirmed"
    CLEARED = "cleared"


IS_OPEN = pl.col("status") == HitStatus.OPEN.value


def check_threshold(threshold: float) -> None:
    if not 0 < threshold <= 1:
        raise InputError(f"threshold must be a probability above 0 and at most 1, not {threshold}.")


def select_hits(
    scored_pairs: pl.LazyFrame,
    decided_pairs: pl.DataFrame,
    pair_space: PairSpace,
    reference_index: int,
    threshold: float,
    rules: EncodedRules,
) -> pl.DataFrame:
    """Return left, right, record, reference, probability, rule and is_hit for the hits and for `decided_pairs`.

    `scored_pairs` has left, right and probability. `reference_index` is the source index of the reference list.
    """
    required_pairs = pl.concat(
        [decided_pairs.select(_PAIR_COLUMNS), rules.generate_match_pairs(pair_space).to_frame()],
        how="vertical_relaxed",
    )
    is_probable = pl.col("probability") >= threshold
    scores = scored_pairs.filter(is_probable | pl.col("left").is_in(required_pairs["left"].implode())).collect()
    pairs = pl.concat([scores.filter(is_probable).select(_PAIR_COLUMNS), required_pairs], how="vertical_relaxed")
    reference_records = pair_space.record_ranges[reference_index]
    is_left_reference, is_right_reference = (
        pl.col(column).is_between(reference_records.start, reference_records.stop, closed="left")
        for column in _PAIR_COLUMNS
    )
    pairs = pairs.cast(pl.Int32).unique().filter(is_left_reference != is_right_reference)
    pairs = pairs.join(scores, on=_PAIR_COLUMNS, how="left").sort(_PAIR_COLUMNS)
    is_rule_match, is_rule_distinct = map(pl.Series, rules.mark_decided_pairs(Pairs.from_frame(pairs)))
    return pairs.with_columns(
        record=pl.when(is_left_reference).then("right").otherwise("left"),
        reference=pl.when(is_left_reference).then("left").otherwise("right"),
        rule=rules.get_titles(rules.find_deciding_rules(Pairs.from_frame(pairs))),
        is_hit=(is_probable.fill_null(False) & ~is_rule_distinct) | is_rule_match,
    )


def select_hit_probability(pairwise_probability: str, match_probability: str) -> pl.Expr:
    """Return the higher of two columns, so that a stronger hit of the same record never hides a weaker one."""
    return pl.max_horizontal(pairwise_probability, match_probability).alias("probability")


def compute_fingerprints(record_versions: pl.Series, reference_versions: pl.Series) -> pl.Series:
    """Digest each pair of texts, which hold a record's id and content hash. The letter keeps it text in Excel."""
    pairs = zip(record_versions, reference_versions, strict=True)
    digests = [f"h{blake2b('\x1e'.join(pair).encode(), digest_size=12).hexdigest()}" for pair in pairs]
    return pl.Series("fingerprint", digests, pl.String)


def add_reasons(hits: pl.DataFrame, vectors: ComparisonVectors) -> pl.DataFrame:
    """Add `reasons`: the rule that decides the pair, if any, and the agreement of each field that is in `vectors`."""
    descriptions = [
        "; ".join(f"{field.name}: {vector.describe_agreement(index)}" for index, field in enumerate(vectors.fields))
        for vector in (vectors[index : index + 1] for index in range(len(vectors)))
    ]
    agreements = vectors.pairs.to_frame().with_columns(reasons=pl.Series(descriptions, dtype=pl.String))
    return hits.join(agreements, on=_PAIR_COLUMNS, how="left", maintain_order="left").with_columns(
        reasons=pl.concat_str("rule " + pl.col("rule"), "reasons", separator="; ", ignore_nulls=True)
    )


def sort_hits(hits: pl.DataFrame) -> pl.DataFrame:
    """Keep each record's hits together. Records with a new hit come first, then those with an open one."""
    priority = pl.when(pl.col("rule").is_not_null() & pl.col("is_hit")).then(1).otherwise("probability").fill_null(0)
    record_keys = (key.max().over("record") for key in (pl.col("is_new"), IS_OPEN, priority))
    return hits.sort(*record_keys, "record", priority, "reference", descending=[True, True, True, False, True, False])


def build_hit_table(sources: SourceCollection, reference_index: int, hits: pl.DataFrame) -> pl.DataFrame:
    """Return the rows of a hit file: each hit with its decision, and the values of both of its records."""
    record_ranges = sources.get_pair_space().record_ranges
    screened_frames = (source.frame for index, source in enumerate(sources.sources) if index != reference_index)
    reference_range, record = record_ranges[reference_index], pl.col("record")
    rows = hits.select(pl.when(record >= reference_range.stop).then(record - len(reference_range)).otherwise(record))
    record_values = pl.concat(screened_frames, how="diagonal")[rows.to_series()]
    reference_values = sources.sources[reference_index].frame[hits["reference"] - reference_range.start]
    own_columns = hits.select(
        *([sources.get_source_names(hits["record"].to_numpy())] if len(sources.sources) > 2 else []),
        sources.record_ids.gather(hits["record"]).alias("id"),
        sources.record_ids.gather(hits["reference"]).alias("reference_id"),
        pl.col("probability").round(6),
        "is_new",
        *DECISION_COLUMNS,
        "reasons",
        "fingerprint",
    )
    reference_columns = (column.alias(f"reference_{column.name}") for column in reference_values)
    return append_columns(own_columns, [*record_values, *reference_columns])
