"""The download tables of the current result."""

import numpy as np
import polars as pl

from annotations.services.results import browsing, decisions, id_history
from annotations.services.results.entities import CurrentResult
from linkage.engine.data.decisions import Decision
from linkage.engine.io.column_names import append_columns
from linkage.models import Dataset
from linkage.services.datasets import diffs, records
from linkage.services.entities import merged_records, snapshots

# The column `records` of the deduplicated table lists at most this many.
MAX_LISTED_RECORDS = 100
_NAMES_BY_DECISION = {member.value: member.name.lower() for member in Decision}
DECISION_NAME = pl.col("decision").replace_strict(_NAMES_BY_DECISION, return_dtype=pl.Enum(_NAMES_BY_DECISION.values()))


def build_entity_id_table(result: CurrentResult, dataset: Dataset) -> pl.DataFrame:
    members = load_dataset_members(result, dataset)
    return append_columns(records.scan_raw_cells(dataset).collect(), members.select("entity_id", "entity_size"))


def build_unmatched_table(result: CurrentResult, dataset: Dataset) -> pl.DataFrame:
    members = load_dataset_members(result, dataset)
    possible_matches = decisions.load_current_decisions(result).filter(decision=Decision.POSSIBLE.value)
    is_undecided = pl.col("record").is_in(pl.concat([possible_matches["left"], possible_matches["right"]]).implode())
    added_columns = members.select("entity_id", has_possible_match=_format_yes_no(is_undecided))
    table = append_columns(records.scan_raw_cells(dataset).collect(), added_columns)
    return table.filter(members["entity_size"] == 1)


def build_deduplicated_table(result: CurrentResult, with_sources: bool = False) -> pl.DataFrame:
    members, titles = snapshots.read_snapshot_table(result.snapshot, "members"), _load_record_titles(result)
    entities = (
        members.with_columns(title=titles)
        .group_by("entity_id")
        .agg(entity_size=pl.len(), records=pl.col("title").head(MAX_LISTED_RECORDS).str.join("; "))
        .sort("entity_id")
    )
    columns: list[pl.Series] = []
    for column in merged_records.build_merged_columns(result.run, result.snapshot, members):
        columns.append(column.rows["value"].alias(column.name))
        if with_sources:
            aggregate = pl.when(pl.col("value").is_not_null()).then(pl.lit(column.rule_description.lower()))
            provenance = pl.coalesce("chosen by " + pl.col("user"), pl.lit(titles).gather(pl.col("record")), aggregate)
            columns.append(column.rows.select(provenance).to_series().alias(f"{column.name} source"))
    *value_columns, entity_ids, sizes, record_lists = append_columns(columns, entities)
    return pl.DataFrame([entity_ids, *value_columns, sizes, record_lists])


def build_joined_table(result: CurrentResult) -> pl.DataFrame:
    """Build the full outer join of two datasets on the entity id."""
    datasets_by_column = dict(zip(("left", "right"), result.run.datasets, strict=True))
    left, right = (
        load_dataset_members(result, dataset).select("entity_id", pl.col("record").alias(index_column))
        for index_column, dataset in datasets_by_column.items()
    )
    matches = decisions.load_current_decisions(result).filter(decision=Decision.MATCHED.value)
    rows = left.join(right, on="entity_id", how="full", coalesce=True, maintain_order="left_right").join(
        decisions.add_decision_origins(result, matches), on=["left", "right"], how="left", maintain_order="left"
    )
    source_columns = [
        column.gather(rows[index_column] - _get_record_range(result, dataset).start).alias(
            f"{column.name} ({dataset.side.upper()})"
        )
        for index_column, dataset in datasets_by_column.items()
        for column in records.scan_raw_cells(dataset).collect()
    ]
    transitive_origin = pl.when(pl.col("left").is_not_null(), pl.col("right").is_not_null()).then(pl.lit("same entity"))
    decided_by = pl.col("decided_by").fill_null(transitive_origin)
    return append_columns(source_columns, rows.select("entity_id", "probability", decided_by, "people"))


def build_scored_pair_table(result: CurrentResult, decision: Decision | None = None) -> pl.DataFrame:
    pairs = decisions.load_current_decisions(result)
    if decision is not None:
        pairs = pairs.filter(decision=decision.value)
    pairs = decisions.add_decision_origins(result, pairs).sort("probability", descending=True, maintain_order=True)
    members = snapshots.read_snapshot_table(result.snapshot, "members")
    identities = diffs.identify_records(result.run.datasets, members["record"])
    indices_by_suffix = {"a": pairs["left"], "b": pairs["right"]}

    def gather_pair_columns(name: str, values: pl.Series) -> list[pl.Series]:
        return [values.gather(indices).alias(f"{name}_{suffix}") for suffix, indices in indices_by_suffix.items()]

    table = pairs.select(
        *gather_pair_columns("id", identities["key"]),
        "probability",
        DECISION_NAME,
        "decided_by",
        "people",
        *gather_pair_columns("entity_id", members["entity_id"]),
    )
    if _has_several_source_pairs(result):
        table = table.with_columns(gather_pair_columns("source", _get_source_names(result, identities["side"])))
    if all(dataset.id_column for dataset in result.run.datasets):
        return table
    # Without an id column, a record id is a digest that does not appear in the user's file.
    return table.with_columns(gather_pair_columns("row", identities["row"] + 1))


def build_best_candidate_table(result: CurrentResult, dataset: Dataset) -> pl.DataFrame:
    """Add to each record its two best candidates: matched pairs rank first, and then the more probable."""
    members = load_dataset_members(result, dataset)
    pairs = decisions.load_current_decisions(result)
    candidates = (
        browsing.to_directed_links(pairs)
        .join(members.select("record"), on="record", how="semi")
        .sort(
            "record",
            pl.col("decision") == Decision.MATCHED.value,
            "probability",
            "neighbour",
            descending=[False, True, True, False],
            nulls_last=True,
        )
        .with_columns(rank=pl.int_range(pl.len()).over("record"), candidate_count=pl.len().over("record"))
        .filter(pl.col("rank") < 2)
        .with_columns(left=pl.min_horizontal("record", "neighbour"), right=pl.max_horizontal("record", "neighbour"))
    )
    candidates = decisions.add_decision_origins(result, candidates)
    has_id_columns = all(source.id_column for source in result.run.datasets)
    all_records = pl.int_range(result.run.pair_space.record_count, dtype=pl.Int32, eager=True)
    identities = diffs.identify_records(result.run.datasets, all_records)
    source_names = _get_source_names(result, identities["side"])
    best, second = (
        members.select("record").join(candidates.filter(rank=rank), on="record", how="left", maintain_order="left")
        for rank in (0, 1)
    )
    added_columns = [members["entity_id"], best["candidate_count"].fill_null(0)]
    for prefix, ranked in ("best_", best), ("second_", second):
        columns = ranked.select(
            *([source_names.gather(ranked["neighbour"])] if _has_several_source_pairs(result) else []),
            identities["key"].gather(ranked["neighbour"]).alias("id"),
            *([] if has_id_columns else [identities["row"].gather(ranked["neighbour"]) + 1]),
            "probability",
            DECISION_NAME,
            "decided_by",
        )
        added_columns.extend(columns.select(pl.all().name.prefix(prefix)))
    return append_columns(records.scan_raw_cells(dataset).collect(), added_columns)


def build_crosswalk_table(result: CurrentResult) -> pl.DataFrame:
    members = snapshots.read_snapshot_table(result.snapshot, "members")
    identities = diffs.identify_records(result.run.datasets, members["record"])
    table = pl.select(
        _get_source_names(result, identities["side"]), id=identities["key"], entity_id=members["entity_id"]
    )
    if all(dataset.id_column for dataset in result.run.datasets):
        return table
    return table.with_columns(identities["row"] + 1)


def build_id_history_table(result: CurrentResult) -> pl.DataFrame:
    events = id_history.load_id_history(result).reverse()
    return events.select(pl.col("at").dt.strftime("%Y-%m-%dT%H:%M:%SZ"), pl.exclude("at"))


def _has_several_source_pairs(result: CurrentResult) -> bool:
    return len(result.run.pair_space.source_pairs) > 1


def _get_source_names(result: CurrentResult, sides: pl.Series) -> pl.Series:
    return sides.replace({dataset.side: str(dataset.source) for dataset in result.run.datasets}).alias("source")


def _get_record_range(result: CurrentResult, dataset: Dataset) -> range:
    return result.run.pair_space.record_ranges[result.run.datasets.index(dataset)]


def load_dataset_members(result: CurrentResult, dataset: Dataset) -> pl.DataFrame:
    members = snapshots.read_snapshot_table(result.snapshot, "members")
    record_range = _get_record_range(result, dataset)
    entity_ids = members["entity_id"].to_numpy()
    entity_sizes = pl.Series("entity_size", np.bincount(entity_ids)[entity_ids], pl.UInt32)
    return members.with_columns(entity_sizes).slice(record_range.start, len(record_range))


def _load_record_titles(result: CurrentResult) -> pl.Series:
    """Return each record's `Record.title`, prefixed with its side if there are several datasets."""
    titles = []
    for dataset in result.run.datasets:
        prefix = f"{dataset.side.upper()}:" if len(result.run.datasets) > 1 else ""
        title = pl.col("key") if dataset.id_column else pl.format("row {}", pl.col("row") + 1)
        titles.append(records.scan_records(dataset).select(title=prefix + title))
    return pl.concat(titles).collect().to_series()


def _format_yes_no(condition: pl.Expr) -> pl.Expr:
    return pl.when(condition).then(pl.lit("Y")).otherwise(pl.lit("N"))
