"""Executes the engine's pipeline for a run, and stores the result."""

from dataclasses import replace
from typing import Any

import numpy as np
from django.conf import settings

from linkage import hooks
from linkage.engine import pipeline
from linkage.engine.autoconfig.rule_encoding import encode_rules
from linkage.engine.config import Config
from linkage.engine.data.decisions import Decision
from linkage.engine.data.pairs import Labels
from linkage.engine.data.scored_pairs import ScoredPairs
from linkage.engine.data.sources import SourceCollection
from linkage.engine.progress import StageTracker
from linkage.engine.reports import summarize_result
from linkage.engine.result import LinkageResult
from linkage.jobs import queue as jobs
from linkage.models import Run
from linkage.services.datasets import records
from linkage.services.runs import (
    cluster_runs,
    comparison_store,
    incremental,
    label_overlay,
    learning_curve,
    outputs,
    previews,
)
from linkage.services.runs.field_extension import extend_fields
from linkage.storage import files as storage

HISTOGRAM_BIN_COUNT = 40


def compute_run(run: Run, progress: jobs.ProgressCallback) -> None:
    """Write the run's outputs. The caller marks the run as finished."""
    progress("Loading the records", 0)
    # A run may inherit a configuration of an earlier version, whose comparisons must not be reused.
    run.requested = Config.model_validate(run.requested).model_dump(mode="json")
    sources, labels = records.load_sources(run.datasets), label_overlay.load_frozen_labels(run)
    stages = StageTracker(lambda stage, fraction: progress(stage, 0.03 + 0.87 * fraction))
    previous_run = _find_run_with_same_comparisons(run)
    updated = None if previous_run else incremental.update_incrementally(run, sources, labels, stages)
    is_affected = None
    if previous_run:
        comparison_store.share_comparisons(run, previous_run)
        result = _rescore_stored_comparisons(run, previous_run.config, sources, labels, stages)
    elif not updated:
        result = _link_from_scratch(run, sources, labels, stages)
    elif updated.needs_retraining:
        result = _rescore_stored_comparisons(run, updated.update.result.config.model_dump(), sources, labels, stages)
    else:
        result, is_affected = updated.update.result, updated.update.is_affected
    progress("Storing the result", 0.9)
    outputs.write_result(run, result, is_affected)
    run.updated_from = None if is_affected is None else run.project.current_run
    run.config, run.label_count = result.config.model_dump(mode="json"), len(labels)
    summary = summarize_result(sources, result, stages.seconds)
    run.summary = summary.model_dump() | {
        "all_pairs": run.pair_space.pair_count,
        "histogram": _build_histogram(result.scored_pairs),
        "dates_assumed": summary.warnings != result.fitted_model.warnings,
        "has_weak_evidence": result.fitted_model.has_weak_evidence,
        "reused_vectors": previous_run is not None,
        "fresh_records": updated and updated.changed_record_count,
        "history": learning_curve.build_learning_history(run, run.project.current_run),
    }
    run.save(update_fields=["updated_from", "requested", "config", "label_count", "summary"])


def freeze_labels(runs: list[Run]) -> None:
    """Store the project's current labels with each run, unless a previous attempt already has."""
    labels = hooks.load_labels(runs[0]).select(*outputs.RECORD_ID_COLUMNS, "match")
    for run in runs:
        if not storage.get_storage_path(outputs.get_output_name(run, "labels")).exists():
            storage.write_frame(outputs.get_output_name(run, "labels"), labels)


def _find_run_with_same_comparisons(run: Run) -> Run | None:
    previous_runs = run.project.runs.finished().on_datasets(run.datasets).order_by("-pk")
    return next(
        (previous for previous in previous_runs if previews.has_same_comparisons(previous, run.requested)), None
    )


def _link_from_scratch(run: Run, sources: SourceCollection, labels: Labels, stages: StageTracker) -> LinkageResult:
    inferred_settings = previews.get_inferred_settings(run.project, run.datasets, run.requested)
    config = extend_fields(sources, Config.model_validate(run.requested | inferred_settings))
    if settings.SCHEDULER:
        return cluster_runs.link_on_cluster(run, sources, config, labels, stages)
    config, encoded = pipeline.prepare_records(sources, config, stages)
    rules = encode_rules(sources, config)
    required_pairs = pipeline.list_required_pairs(encoded.pair_space, config, labels, rules)
    comparison_store.write_encoded_records(run, encoded)
    comparisons = pipeline.compute_comparisons(encoded, config, stages)
    comparison_store.write_comparisons(run, comparisons)
    comparisons = pipeline.add_required_pairs(comparisons, encoded, required_pairs)
    del encoded  # The encoded records take as much memory as the comparisons.
    return pipeline.score_and_cluster(comparisons, config, labels, stages, rules)


def _rescore_stored_comparisons(
    run: Run, stored_config: dict[str, Any], sources: SourceCollection, labels: Labels, stages: StageTracker
) -> LinkageResult:
    config = Config.model_validate(run.requested | {key: stored_config[key] for key in previews.INFERRED_SETTINGS})
    comparisons = replace(comparison_store.read_comparisons(run, config.fields), record_ranks=sources.record_ranks)
    rules = encode_rules(sources, config)
    required_pairs = pipeline.list_required_pairs(comparisons.pair_space, config, labels, rules)
    if (comparisons.candidates.pairs.find_indices(required_pairs) < 0).any():
        _, encoded = pipeline.prepare_records(sources, config, stages)
        comparisons = pipeline.add_required_pairs(comparisons, encoded, required_pairs)
    return pipeline.score_and_cluster(comparisons, config, labels, stages, rules)


def _build_histogram(scored_pairs: ScoredPairs) -> dict[str, list[int]]:
    """Count the pairs of each decision by probability."""
    bins = np.minimum((scored_pairs.match_probability * HISTOGRAM_BIN_COUNT).astype(np.int8), HISTOGRAM_BIN_COUNT - 1)
    flat_indices = scored_pairs.decision * np.int16(HISTOGRAM_BIN_COUNT) + bins
    counts = np.bincount(flat_indices, minlength=len(Decision) * HISTOGRAM_BIN_COUNT).reshape(len(Decision), -1)
    return {decision.name.lower(): counts[decision].tolist() for decision in Decision}
