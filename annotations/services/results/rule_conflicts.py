"""The pairs for which a hard rule does not hold in the current entities."""

import polars as pl

from annotations.services.results.entities import CurrentResult
from linkage.engine.clustering.rule_conflicts import CONFLICT_SCHEMA, find_rule_conflicts
from linkage.services.datasets import diffs
from linkage.services.entities import snapshots
from linkage.services.runs import label_overlay, outputs
from linkage.services.runs.outputs import RECORD_INDEX_COLUMNS


def load_rule_conflicts(result: CurrentResult) -> pl.DataFrame:
    """Return rows of `CONFLICT_SCHEMA`, under the current labels."""
    if not (rules := outputs.load_rules(result.run)):
        return CONFLICT_SCHEMA.to_frame()
    labels = snapshots.read_snapshot_table(result.snapshot, "labels").sort(RECORD_INDEX_COLUMNS)
    members = snapshots.read_snapshot_table(result.snapshot, "members")
    cluster_ids = members.select(pl.col("record").min().over("entity_id")).to_series().to_numpy()
    return find_rule_conflicts(rules, result.run.pair_space, label_overlay.build_labels(labels), cluster_ids)


def build_rule_conflict_table(result: CurrentResult) -> pl.DataFrame:
    conflicts = load_rule_conflicts(result)
    left, right = (diffs.identify_records(result.run.datasets, conflicts[column]) for column in RECORD_INDEX_COLUMNS)
    return conflicts.select(
        "rule", "overruled_by", source_a=left["side"], id_a=left["key"], source_b=right["side"], id_b=right["key"]
    )
