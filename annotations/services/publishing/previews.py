"""The preview of a held run: how publishing it would change the entities, and the accuracy of both results.

It is cached with the run: `Preview` as preview.json, and the rows of `summarize_entity_changes` as preview.parquet.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import polars as pl
from django.utils import timezone
from pydantic import BaseModel, Field

from annotations.services.evaluation.reference_sets import get_reference_sets
from annotations.services.evaluation.run_evaluation import RunEvaluation, get_cache_name
from annotations.services.publishing.members import KEYED_MEMBER_SCHEMA, load_keyed_members
from annotations.services.results import entities
from annotations.services.results.recent_entities import load_recent_result
from linkage.engine.entities.changes import (
    ENTITY_CHANGES,
    compute_record_flows,
    count_regrouped_entities,
    summarize_entity_changes,
)
from linkage.engine.errors import InputError
from linkage.models import Grouping, Project, Run
from linkage.services.datasets import records
from linkage.services.runs import lifecycle
from linkage.storage import files as storage

MAX_LISTED_PARTS = 4


class SourceComparison(BaseModel):
    side: str
    name: str
    current_version: int | None = Field(description="Null if the current result lacks this table")
    current_record_count: int
    record_count: int
    missing_columns: list[str] = Field(description="Columns of the current result that the run's data lacks")


class Accuracy(BaseModel):
    precision: float | None
    recall: float | None
    f1: float | None
    f1_interval: tuple[float, float] | None = Field(description="At 95%. Null if the figures are exact")


class AccuracyComparison(BaseModel):
    key: str
    title: str = Field(description="The answers that both models were measured against")
    description: str = Field(description="What the run's figures describe, or why it has none")
    current: Accuracy | None
    held: Accuracy | None


class Preview(BaseModel):
    created_at: datetime
    snapshot_number: int | None = Field(description="The state of the current entities that the run was compared with")
    current_entity_count: int
    entity_count: int
    change_counts: dict[str, int] = Field(description="Of entities that are merged, split, added and removed")
    regrouped_count: int = Field(description="Current entities that are merged, split or removed")
    sources: list[SourceComparison]
    accuracy: list[AccuracyComparison]

    @property
    def regrouped_fraction(self) -> float:
        return self.regrouped_count / max(1, self.current_entity_count)


@dataclass(frozen=True)
class EntityPart:
    """Records that one entity takes from, or gives to, the entity `entity_id`."""

    entity_id: int
    record_count: int
    example: records.Record


@dataclass(frozen=True)
class EntityChange:
    change: str
    entity_id: int
    record_count: int
    part_count: int
    parts: list[EntityPart]
    """The `MAX_LISTED_PARTS` largest."""


def write_preview(run: Run) -> None:
    """The write_preview hook. The run's snapshot is discarded afterwards, so that its new entity ids stay unused."""
    project = Project.objects.get(pk=run.project_id)
    current = entities.refresh_entity_snapshot(project) if project.current_run else None
    current_members = load_keyed_members(current.snapshot) if current else KEYED_MEMBER_SCHEMA.to_frame()
    members = _load_future_members(run)
    changes = summarize_entity_changes(compute_record_flows(current_members, members))
    preview = Preview(
        created_at=timezone.now(),
        snapshot_number=current.snapshot.number if current else None,
        current_entity_count=current_members["entity_id"].n_unique(),
        entity_count=members["entity_id"].n_unique(),
        change_counts={name: (changes["change"] == name).sum() for name in ENTITY_CHANGES},
        regrouped_count=count_regrouped_entities(changes),
        sources=_compare_sources(run, current.snapshot if current else None),
        accuracy=_compare_accuracy(run, current.run if current else None),
    )
    storage.write_frame(get_cache_name(run, "preview.parquet"), changes)
    storage.write_json(_get_summary_name(run), preview.model_dump(mode="json"))


def is_preview_stored(run: Run) -> bool:
    """An erasure deletes it."""
    return storage.get_storage_path(_get_summary_name(run)).exists()


def load_preview(run: Run) -> Preview | None:
    """Return None if the run is not held, or its preview is not one against the data of the current result."""
    if not run.is_held or not is_preview_stored(run):
        return None
    preview, current_run = Preview.model_validate(storage.read_json(_get_summary_name(run))), run.project.current_run
    versions = {source.side: source.current_version for source in preview.sources if source.current_version}
    current_versions = {dataset.side: dataset.version for dataset in (current_run.datasets if current_run else [])}
    return preview if versions == current_versions else None


def is_preview_outdated(run: Run, preview: Preview) -> bool:
    """Whether labels, a retraining or another run may have changed the current entities since `preview`."""
    if not run.project.current_run:
        return False
    current = load_recent_result(run.project)
    return current.has_newer_labels or current.snapshot.number != preview.snapshot_number


def scan_entity_changes(run: Run, change: str | None = None) -> pl.LazyFrame:
    changes = storage.scan_frame(get_cache_name(run, "preview.parquet"))
    return changes.filter(change=change) if change else changes


def load_entity_changes(run: Run, rows: list[dict[str, Any]]) -> list[EntityChange]:
    """Add an example record of each part to `rows` of `scan_entity_changes`. `load_preview` must have returned one."""
    current_run, indices = run.project.current_run, {True: set[int](), False: set[int]()}
    for row in rows:
        indices[row["change"] == "removed"].update(row["part_records"][:MAX_LISTED_PARTS])
    new_records = records.load_records_by_index(run.datasets, indices[False])
    removed_records = records.load_records_by_index(current_run.datasets, indices[True]) if current_run else {}
    changes = []
    for row in rows:
        examples = removed_records if row["change"] == "removed" else new_records
        part_rows = zip(row["part_ids"], row["part_sizes"], row["part_records"][:MAX_LISTED_PARTS], strict=False)
        parts = [EntityPart(entity_id, record_count, examples[index]) for entity_id, record_count, index in part_rows]
        changes.append(EntityChange(row["change"], row["entity_id"], row["record_count"], len(row["part_ids"]), parts))
    return changes


def _load_future_members(run: Run) -> pl.DataFrame:
    for _ in range(entities.MAX_REFRESH_ATTEMPTS):
        lifecycle.discard_unpublished_snapshots(run)
        entities.create_run_snapshot(run)
        if snapshot := run.project.groupings.filter(run=run).first():
            members = load_keyed_members(snapshot)
            lifecycle.discard_unpublished_snapshots(run)
            return members
    raise InputError(f"The entities kept changing while {run} was compared with them. Try again in a moment.")


def _compare_sources(run: Run, snapshot: Grouping | None) -> list[SourceComparison]:
    current_datasets = {dataset.side: dataset for dataset in (snapshot.datasets if snapshot else [])}
    datasets, comparisons = {dataset.side: dataset for dataset in run.datasets}, []
    for side, latest in (current_datasets | datasets).items():
        current, held = current_datasets.get(side), datasets.get(side)
        comparisons.append(
            SourceComparison(
                side=side,
                name=latest.title,
                current_version=current.version if current else None,
                current_record_count=current.record_count if current else 0,
                record_count=held.record_count if held else 0,
                missing_columns=[name for name in current.columns if name not in latest.columns] if current else [],
            )
        )
    return comparisons


def _compare_accuracy(run: Run, current_run: Run | None) -> list[AccuracyComparison]:
    comparisons = []
    for key, reference_set in get_reference_sets(run.project).items():
        held, *current = reference_set.compare_runs([run, current_run] if current_run else [run])
        comparisons.append(
            AccuracyComparison(
                key=key,
                title=reference_set.title,
                description=held.description,
                current=_get_model_accuracy(current[0]) if current else None,
                held=_get_model_accuracy(held),
            )
        )
    return comparisons


def _get_model_accuracy(evaluation: RunEvaluation) -> Accuracy | None:
    if not evaluation.metric_rows:
        return None
    counts, intervals = evaluation.metric_rows[0].counts, evaluation.metric_rows[0].intervals
    interval = (intervals.f1.low, intervals.f1.high) if intervals and intervals.f1 else None
    return Accuracy(precision=counts.precision, recall=counts.recall, f1=counts.f1, f1_interval=interval)


def _get_summary_name(run: Run) -> str:
    return get_cache_name(run, "preview.json")
