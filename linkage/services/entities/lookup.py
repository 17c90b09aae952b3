"""Look-up: scores a query record against an index of a run's datasets."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from django.db import transaction

from linkage.engine.comparing.fields import Field
from linkage.engine.data.decisions import Decision
from linkage.engine.deciding.model import ScoreContribution
from linkage.engine.lookup.index import Index, build_index_frames, get_query_source_index
from linkage.engine.lookup.scoring import look_up_record
from linkage.jobs import queue as jobs
from linkage.jobs.registry import register_job
from linkage.models import Dataset, Job, LookupIndex, Run
from linkage.services.datasets import records
from linkage.services.runs import outputs
from linkage.storage import files as storage

# Up to this many records, building the index in the request is faster than starting a job.
MAX_INLINE_INDEX_RECORDS = 20_000


@dataclass(frozen=True)
class LookupMatch:
    record_index: int
    record: records.Record
    probability: float
    decision: Decision
    contributions: list[ScoreContribution]


def get_lookup_columns(run: Run) -> list[str]:
    """Return the columns of a query: those of each field in the first source that has it."""
    fields = outputs.get_run_config(run).fields
    compared = {(get_query_source_index(field), column) for field in fields for column in get_query_columns(field)}
    columns = (
        column for dataset in run.datasets for column in dataset.columns if (dataset.source_index, column) in compared
    )
    return list(dict.fromkeys(columns))


def get_query_columns(field: Field) -> list[str]:
    return field.get_source_columns(get_query_source_index(field))


def ensure_lookup_index(run: Run, retry: bool = False) -> Job | None:
    """Return None if the run's index is ready, or else the job that builds it. Only `retry` restarts a failed job."""
    digest = _compute_index_digest(run)
    if not _is_index_ready(run) and run.pair_space.record_count <= MAX_INLINE_INDEX_RECORDS:
        build_lookup_index(jobs.ignore_progress, **_get_build_arguments(run))
    if _is_index_ready(run):
        return None
    with transaction.atomic():
        index, _ = LookupIndex.objects.select_for_update().get_or_create(project_id=run.project_id)
        if index.stamp != digest or not index.job or index.job.done or (retry and not index.job.active):
            if index.job:
                jobs.cancel_job(index.job)
            index.stamp = digest
            index.job = jobs.enqueue_job(build_lookup_index, run.project, **_get_build_arguments(run))
            index.save()
    return None if _is_index_ready(run) else index.job


@register_job("lookup.build_index")
def build_lookup_index(
    progress: jobs.ProgressCallback, directory: str, dataset_ids: list[int], fields: list[dict[str, object]]
) -> None:
    progress("Loading the records", 0)
    sources = records.load_sources(list(Dataset.objects.filter(pk__in=dataset_ids).order_by("side")))
    frames = build_index_frames(sources, [Field.model_validate(field) for field in fields])
    for index, (name, frame) in enumerate(frames):
        progress("Indexing the records for look-up", index / (4 * len(fields) + 1))
        storage.write_frame(f"{directory}/{name}.parquet", frame)
    storage.write_json(f"{directory}/fields.json", fields)
    parent, _, directory_name = directory.rpartition("/")
    for sibling in storage.get_storage_path(parent).iterdir():
        if sibling.name != directory_name:
            storage.delete_directory(f"{parent}/{sibling.name}")


def find_lookup_matches(run: Run, query: Mapping[str, str], limit: int = 10) -> list[LookupMatch]:
    """Return the best matches, best first. `ensure_lookup_index` must have returned None."""
    hits = look_up_record(
        _load_index(storage.get_storage_path(_get_index_directory(run))), outputs.load_fitted_model(run), query, limit
    )
    records_by_index = records.load_records_by_index(run.datasets, [hit.record_index for hit in hits])
    decisions = outputs.get_run_thresholds(run).decide(np.array([hit.probability for hit in hits]))
    return [
        LookupMatch(
            hit.record_index, records_by_index[hit.record_index], hit.probability, Decision(decision), hit.contributions
        )
        for hit, decision in zip(hits, decisions, strict=True)
    ]


def _compute_index_digest(run: Run) -> str:
    inputs = [[dataset.pk for dataset in run.datasets], run.config["fields"]]
    return blake2b(json.dumps(inputs, sort_keys=True).encode(), digest_size=16).hexdigest()


def _get_index_directory(run: Run) -> str:
    return f"{run.project.directory}/lookup/{_compute_index_digest(run)}"


def _get_build_arguments(run: Run) -> dict[str, Any]:
    return {
        "directory": _get_index_directory(run),
        "dataset_ids": [dataset.pk for dataset in run.datasets],
        "fields": run.config["fields"],
    }


def _is_index_ready(run: Run) -> bool:
    """The list of fields is written last."""
    return storage.get_storage_path(f"{_get_index_directory(run)}/fields.json").exists()


@lru_cache(maxsize=3)
def _load_index(directory: Path) -> Index:
    fields = [Field.model_validate(field) for field in json.loads((directory / "fields.json").read_bytes())]
    return Index.load(lambda name: pl.read_parquet(directory / f"{name}.parquet", glob=False), fields)
