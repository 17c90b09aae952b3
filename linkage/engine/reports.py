"""A result's summary, and the files that `tailor link` writes."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pydantic

from linkage.engine.clustering.rule_conflicts import find_rule_conflicts
from linkage.engine.data.decisions import Decision
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.data.sources import SourceCollection
from linkage.engine.evaluation.metrics import LinkageMetrics, compute_reduction_ratio
from linkage.engine.io.writers import write_csv
from linkage.engine.io.yaml_settings import dump_yaml
from linkage.engine.overlap import build_crosswalk, compute_source_overlap
from linkage.engine.pair_files import format_pairs
from linkage.engine.parallel import parallel_map
from linkage.engine.preprocessing.encoding import find_date_warnings
from linkage.engine.result import LinkageResult
from linkage.engine.rule_reports import describe_frequent_values, find_frequent_values

RULE_CONFLICT_FILE_NAME = "rule_conflicts.csv"


class RunSummary(pydantic.BaseModel):
    """The counts of a finished run."""

    # The field names are those of report.json, `Run.summary` and the API.
    records: int
    entities: int
    candidates: int
    matched: int
    possible: int
    unmatched: int
    conflicts: int = pydantic.Field(description="Labels that could not hold together with the others")
    thresholds: dict[str, float]
    warnings: list[str]
    seconds: dict[str, float] = pydantic.Field(description="By stage")


def summarize_result(
    sources: SourceCollection,
    result: LinkageResult,
    stage_seconds: dict[str, float],
    date_warnings: list[str] | None = None,
) -> RunSummary:
    """Without `date_warnings`, they are found in the cells of `sources`."""
    if date_warnings is None:
        date_warnings = find_date_warnings(sources, result.config.fields)
    decision_counts = np.bincount(result.scored_pairs.decision, minlength=len(Decision)).tolist()
    return RunSummary(
        records=sources.record_count,
        entities=result.clustering.cluster_count,
        candidates=len(result.scored_pairs) + result.omitted_count,
        matched=decision_counts[Decision.MATCHED],
        possible=decision_counts[Decision.POSSIBLE],
        unmatched=decision_counts[Decision.UNMATCHED] + result.omitted_count,
        conflicts=len(result.clustering.label_conflicts),
        thresholds=vars(result.thresholds),
        warnings=[*date_warnings, *result.fitted_model.warnings],
        seconds={stage: round(seconds, 3) for stage, seconds in stage_seconds.items()},
    )


def build_report(
    sources: SourceCollection,
    result: LinkageResult,
    ground_truth: Pairs | None,
    stage_seconds: dict[str, float],
    date_warnings: list[str] | None = None,
) -> dict[str, Any]:
    """Return the content of report.json."""
    summary, scored = summarize_result(sources, result, stage_seconds, date_warnings), result.scored_pairs
    pair_count = result.pair_space.pair_count
    metrics = {"reduction_ratio": compute_reduction_ratio(summary.candidates, pair_count)}
    if ground_truth is not None:
        is_true_match = ground_truth.find_indices(scored.pairs) >= 0
        outcomes = LinkageMetrics.from_decisions(scored.decision, is_true_match, len(ground_truth), pair_count)
        non_matches = np.add(outcomes.non_matches, [result.omitted_count, 0, 0]).tolist()
        metrics = replace(outcomes, non_matches=non_matches).to_dict()
    counts = summary.model_dump(include={"records", "entities", "candidates", "matched", "possible", "unmatched"})
    frequent_values = find_frequent_values(sources, result.config, result.rules)
    conflict_count = len(build_conflict_frame(sources, result))
    return {
        "counts": counts | {"labels": int(scored.is_labelled.sum()), "rule_conflicts": conflict_count},
        "thresholds": summary.thresholds,
        "measures": metrics,
        "warnings": summary.warnings + describe_frequent_values(frequent_values) + describe_conflicts(conflict_count),
        "overlap": compute_source_overlap(
            result.pair_space, result.clustering.cluster_ids, sources.source_names.to_list()
        ).to_dicts(),
        "frequent_rule_values": frequent_values.to_dicts(),
        "conflicts": format_pairs(sources, result.pair_space, result.clustering.label_conflicts).rows(),
        "seconds": summary.seconds,
    }


def describe_conflicts(conflict_count: int) -> list[str]:
    warning = f"Pairs for which a label, rule or duplicate-free table overrules a rule: {conflict_count:,}."
    return [f"{warning} Review them in {RULE_CONFLICT_FILE_NAME}."] if conflict_count else []


def build_pair_frame(sources: SourceCollection, result: LinkageResult, decision: Decision) -> pl.DataFrame:
    scored = result.scored_pairs[np.flatnonzero(result.scored_pairs.decision == decision)]
    rows = format_pairs(sources, result.pair_space, scored.pairs)
    if result.rules:
        titles = result.rules.get_titles(result.rules.find_deciding_rules(scored.pairs))
        rows = rows.with_columns(titles.set(pl.Series(scored.is_labelled), None))
    return rows.insert_column(2, pl.Series("probability", scored.match_probability).round(6))


def build_entity_frame(sources: SourceCollection, result: LinkageResult) -> pl.DataFrame:
    """Return the crosswalk, with entities numbered from 1."""
    cluster_ids = result.clustering.cluster_ids
    return build_crosswalk(sources, np.cumsum(cluster_ids == np.arange(len(cluster_ids)))[cluster_ids])


def build_conflict_frame(sources: SourceCollection, result: LinkageResult) -> pl.DataFrame:
    """Return the pairs for which a rule does not hold, with `rule` and `overruled_by`."""
    labelled = result.scored_pairs[np.flatnonzero(result.scored_pairs.is_labelled)]
    labels = Labels(labelled.pairs, labelled.decision == Decision.MATCHED)
    conflicts = find_rule_conflicts(result.rules, result.pair_space, labels, result.clustering.cluster_ids)
    rows = format_pairs(sources, result.pair_space, Pairs.from_frame(conflicts))
    return rows.hstack(conflicts.select("rule", "overruled_by"))


def write_results(
    sources: SourceCollection, result: LinkageResult, report: dict[str, Any], output_directory: Path
) -> None:
    builders: dict[str, Callable[[], pl.DataFrame]] = {
        "entities.csv": partial(build_entity_frame, sources, result),
        "matches.csv": partial(build_pair_frame, sources, result, Decision.MATCHED),
        "possible.csv": partial(build_pair_frame, sources, result, Decision.POSSIBLE),
        "to_label.csv": partial(format_pairs, sources, result.pair_space, result.query_pairs),
        RULE_CONFLICT_FILE_NAME: partial(build_conflict_frame, sources, result),
    }
    list(parallel_map(lambda name: write_csv(builders[name](), output_directory / name), builders))
    (output_directory / "config.yaml").write_text(dump_yaml(result.config), encoding="utf-8")
    (output_directory / "report.json").write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
