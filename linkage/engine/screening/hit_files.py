"""Screens sources that are in memory. An earlier hit file carries its decisions to the next screening."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from linkage.engine import pipeline
from linkage.engine.comparing.computation import compute_vectors
from linkage.engine.config import Config
from linkage.engine.data.pairs import Pairs
from linkage.engine.data.sources import SourceCollection
from linkage.engine.errors import InputError
from linkage.engine.io.readers import compute_content_hashes
from linkage.engine.io.readers.sheet import ParsedTable
from linkage.engine.preprocessing.encoding import encode_records, find_date_warnings
from linkage.engine.progress import StageTracker
from linkage.engine.screening.hits import (
    DECISION_COLUMNS,
    IS_OPEN,
    HitStatus,
    add_reasons,
    build_hit_table,
    check_threshold,
    compute_fingerprints,
    select_hit_probability,
    select_hits,
    sort_hits,
)

REQUIRED_COLUMNS = ("id", "reference_id", "status", "fingerprint")
PREVIOUS_SCHEMA = pl.Schema(dict.fromkeys((*REQUIRED_COLUMNS, *DECISION_COLUMNS), pl.String))
REFERENCE_INDEX = 1


@dataclass(frozen=True)
class ScreeningResult:
    hits: pl.DataFrame
    """Every hit, including the decided ones. Pass it as `previous` to the next screening."""
    config: Config
    warnings: list[str]

    @property
    def new_hits(self) -> pl.DataFrame:
        """The open hits that no previous table had with the same two records."""
        return self.hits.filter("is_new")


def extract_previous_hits(table: ParsedTable) -> pl.DataFrame:
    """Return the columns of `PREVIOUS_SCHEMA`. A blank status is open."""
    if missing_columns := [name for name in REQUIRED_COLUMNS if name not in table.frame.columns]:
        raise InputError(f"{table.name} has no column “{missing_columns[0]}”. Give the hits of an earlier screening.")
    hits = pl.concat([PREVIOUS_SCHEMA.to_frame(), table.frame], how="diagonal").select(PREVIOUS_SCHEMA.names())
    statuses = hits["status"].str.to_lowercase().fill_null(HitStatus.OPEN.value)
    if len(invalid_rows := (~statuses.is_in([status.value for status in HitStatus])).arg_true()):
        row = invalid_rows[0]
        raise table.build_error(row, f"status is “{hits['status'][row]}”, and should be open, cleared or confirmed.")
    return hits.with_columns(statuses)


def screen_sources(
    sources: SourceCollection,
    config: Config,
    threshold: float,
    previous_tables: Sequence[pl.DataFrame],
    stages: StageTracker | None = None,
) -> ScreeningResult:
    """Screen the first source against the second. Of `previous_tables`, the last that has a hit gives its status.

    The decisions do not train the model, so clearing one hit never changes the probability of another.
    """
    check_threshold(threshold)
    previous = pl.concat([PREVIOUS_SCHEMA.to_frame(), *previous_tables]).unique("fingerprint", keep="last")
    decided_pairs = _find_decided_pairs(sources, previous)
    result = pipeline.link_sources(sources, config, stages=stages)
    scored = result.scored_pairs
    scores = scored.pairs.to_frame().with_columns(pairwise=scored.pairwise_probability, match=scored.match_probability)
    scores = scores.select("left", "right", select_hit_probability("pairwise", "match"))
    hits = select_hits(scores.lazy(), decided_pairs, result.pair_space, REFERENCE_INDEX, threshold, result.rules)
    versions = (_describe_versions(sources, config, index, hits[name]) for index, name in enumerate(("left", "right")))
    hits = (
        hits.with_columns(compute_fingerprints(*versions))
        .join(previous.select("fingerprint", *DECISION_COLUMNS), on="fingerprint", how="left")
        .join(decided_pairs, on=["left", "right"], how="left")
        .with_columns(is_new=pl.col("status").is_null(), status=pl.col("status").fill_null(HitStatus.OPEN.value))
        .filter(pl.col("is_hit") | ~IS_OPEN | pl.col("was_confirmed").fill_null(False))
    )
    fields = result.config.fields
    vectors = compute_vectors(encode_records(sources, fields, result.pair_space), Pairs.from_frame(hits), fields)
    table = build_hit_table(sources, REFERENCE_INDEX, sort_hits(add_reasons(hits, vectors)))
    return ScreeningResult(table, result.config, find_date_warnings(sources, fields))


def _find_decided_pairs(sources: SourceCollection, previous: pl.DataFrame) -> pl.DataFrame:
    """Return left, right and was_confirmed of the decided hits whose ids still exist, changed or not."""
    decided = previous.filter(~IS_OPEN)
    return (
        decided.with_columns(
            left=pl.Series(sources.find_record_indices(0, decided["id"]), dtype=pl.Int32),
            right=pl.Series(sources.find_record_indices(REFERENCE_INDEX, decided["reference_id"]), dtype=pl.Int32),
        )
        .filter(pl.min_horizontal("left", "right") >= 0)
        .group_by("left", "right")
        .agg(was_confirmed=(pl.col("status") == HitStatus.CONFIRMED.value).any())
    )


def _describe_versions(
    sources: SourceCollection, config: Config, source_index: int, record_indices: pl.Series
) -> pl.Series:
    """Without an id column, a record's id may be its row index, which must not affect its fingerprint."""
    source = sources.sources[source_index]
    rows = record_indices - sources.get_pair_space().record_ranges[source_index].start
    hashes = compute_content_hashes(source.frame[rows])
    return source.record_ids.gather(rows) + ":" + hashes if config.get_id_columns(2)[source_index] else hashes
