"""Listing and searching entities, and reading their links."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import polars as pl

from annotations.services.results.entities import CurrentResult
from linkage.engine.entities.suspicion import MIN_LINK_PROBABILITY
from linkage.services.datasets import records
from linkage.services.entities import snapshots
from linkage.services.runs import outputs

PREVIEW_RECORD_COUNT = 3
MAX_NEIGHBOUR_COUNT = 5


@dataclass(frozen=True)
class EntityPreview:
    summary: dict[str, Any]
    """A row of `list_entities`."""
    records: list[records.Record]

    @property
    def omitted_count(self) -> int:
        return self.summary["size"] - len(self.records)


def list_entities(result: CurrentResult, query: str = "", only_suspicious: bool = False) -> pl.DataFrame:
    """List the entities of several records, most suspicious first. A `query` also finds singletons and entity ids."""
    summaries = snapshots.read_snapshot_table(result.snapshot, "entities")
    if query:
        ids_by_text = snapshots.load_entity_ids(result.snapshot, records.search_records(result.run.datasets, query))
        digits = query.removeprefix("#")
        exact_ids = snapshots.load_entity_members(result.snapshot, [int(digits)] if digits.isdecimal() else [])[
            "entity_id"
        ]
        summaries = _add_singleton_entities(summaries, pl.concat([exact_ids, ids_by_text]))
        summaries = summaries.sort(pl.col("entity_id").is_in(exact_ids.implode()), descending=True, maintain_order=True)
    return summaries.filter("suspicious") if only_suspicious else summaries


def load_entity_summaries(result: CurrentResult, entity_ids: Sequence[int]) -> pl.DataFrame:
    requested_ids = pl.Series("entity_id", entity_ids, pl.Int64)
    summaries = snapshots.scan_snapshot_table(result.snapshot, "entities")
    requested = summaries.filter(pl.col("entity_id").is_in(requested_ids.implode())).collect()
    return _add_singleton_entities(requested, requested_ids)


def find_next_suspicious_entity(result: CurrentResult, entity_id: int) -> int | None:
    """Return the suspicious entity ranked after `entity_id`, or the first if `entity_id` is not suspicious."""
    summaries = snapshots.scan_snapshot_table(result.snapshot, "entities")
    suspicious_ids = summaries.filter("suspicious").select("entity_id").collect().to_series()
    index = suspicious_ids.index_of(entity_id)
    return next(iter(suspicious_ids.slice(0 if index is None else index + 1, 1)), None)


def build_entity_previews(result: CurrentResult, summaries: pl.DataFrame) -> list[EntityPreview]:
    members = snapshots.load_entity_members(result.snapshot, summaries["entity_id"])
    indices_by_entity = dict(members.group_by("entity_id").agg(pl.col("record").head(PREVIEW_RECORD_COUNT)).rows())
    records_by_index = records.load_records_by_index(result.run.datasets, chain(*indices_by_entity.values()))
    return [
        EntityPreview(summary, [records_by_index[index] for index in indices_by_entity[summary["entity_id"]]])
        for summary in summaries.to_dicts()
    ]


def load_member_links(result: CurrentResult, members: pl.DataFrame) -> pl.DataFrame:
    """Return the labelled or plausible pairs that include a member: left, right, probability, match, broken."""
    has_member = pl.any_horizontal(pl.col("left", "right").is_in(members["record"].implode()))
    scored = outputs.scan_pairs(result.run).filter(pl.col("probability") >= MIN_LINK_PROBABILITY, has_member)
    labelled = snapshots.scan_snapshot_table(result.snapshot, "labels").filter(has_member)
    return (
        scored.select("left", "right", "probability")
        .join(labelled.select("left", "right", "match", "broken"), on=["left", "right"], how="full", coalesce=True)
        .collect()
    )


def to_directed_links(links: pl.DataFrame) -> pl.DataFrame:
    """Return each link in both directions, with left and right as record and neighbour."""
    return pl.concat(
        links.select(pl.exclude("left", "right"), record=tail, neighbour=head)
        for tail, head in (("left", "right"), ("right", "left"))
    )


def find_neighbour_entities(result: CurrentResult, members: pl.DataFrame, links: pl.DataFrame) -> pl.DataFrame:
    """Return summaries of the nearest other entities, with the highest `probability` and `has_non_match_label`."""
    outgoing = to_directed_links(links).join(members, left_on="neighbour", right_on="record", how="anti")
    nearest = (
        outgoing.with_columns(entity_id=snapshots.load_entity_ids(result.snapshot, outgoing["neighbour"]))
        .group_by("entity_id")
        .agg(pl.col("probability").max(), has_non_match_label=(~pl.col("match")).any())
        .sort("has_non_match_label", "probability", "entity_id", descending=[False, True, False], nulls_last=True)
        .head(MAX_NEIGHBOUR_COUNT)
    )
    summaries = load_entity_summaries(result, nearest["entity_id"].to_list())
    return nearest.join(summaries, on="entity_id", maintain_order="left")


def load_labelled_pairs(result: CurrentResult, labels: pl.DataFrame) -> list[dict[str, Any]]:
    """Add to rows of left, right and match their two `records`, and the `entity_id` of the left one."""
    records_by_index = records.load_records_by_index(result.run.datasets, [*labels["left"], *labels["right"]])
    rows = labels.with_columns(entity_id=snapshots.load_entity_ids(result.snapshot, labels["left"])).to_dicts()
    return [
        row | {"records": sort_pair_records(records_by_index[row["left"]], records_by_index[row["right"]])}
        for row in rows
    ]


def sort_pair_records(*pair: records.Record) -> list[records.Record]:
    return sorted(pair, key=lambda record: (record.dataset.side, record.key))


def _add_singleton_entities(summaries: pl.DataFrame, entity_ids: pl.Series) -> pl.DataFrame:
    """Return the summaries of `entity_ids`, then a row for each that has no summary because it is a singleton."""
    requested = entity_ids.unique(maintain_order=True).to_frame()
    summarized = summaries.join(requested, on="entity_id", how="semi", maintain_order="left")
    singletons = requested.join(summaries, on="entity_id", how="anti", maintain_order="left")
    return pl.concat([summarized, singletons.with_columns(size=pl.lit(1, pl.UInt32))], how="diagonal")
