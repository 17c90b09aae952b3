"""A project's entity snapshot, kept current with its run and labels.

Edits refresh the snapshot when they are saved. Votes are too frequent for that, so whatever exports or edits entities
calls `refresh_entity_snapshot` first, and whatever displays them calls `recent_entities.load_recent_result`.
"""

from dataclasses import dataclass
from hashlib import blake2b

import polars as pl

from annotations.models import EntityEdit
from annotations.services.labels import queries
from annotations.services.results.answer_versions import get_answer_version, save_applied_version
from annotations.services.results.edit_labels import synchronize_labels
from linkage.engine.errors import InputError
from linkage.models import Grouping, Project, Run
from linkage.services.datasets import records
from linkage.services.entities import reclustering, snapshots

# An attempt fails only if another process saves a snapshot during it.
MAX_REFRESH_ATTEMPTS = 4


@dataclass(frozen=True)
class CurrentResult:
    run: Run
    snapshot: Grouping
    has_newer_data: bool
    """Whether a new version of a dataset has been uploaded since the run."""
    has_newer_labels: bool = False
    """Whether there may be labels that `snapshot` does not include yet."""

    @property
    def project(self) -> Project:
        return self.run.project

    @property
    def data_version(self) -> str:
        """Record indices are valid while this is unchanged."""
        return records.get_data_version(self.run.datasets)


def get_entity_snapshot(run: Run, labels: pl.DataFrame) -> Grouping | None:
    """Return the latest snapshot if it was built from `run` and `labels`, which are from `load_effective_labels`."""
    snapshot = snapshots.get_latest_snapshot(run.project)
    is_current = snapshot and snapshot.run_id == run.pk and snapshot.labels_stamp == _compute_labels_digest(labels)
    return snapshot if is_current else None


def refresh_entity_snapshot(project: Project) -> CurrentResult:
    """Return the current result, after reclustering if the run or the labels have changed since the last snapshot.

    If other processes win `MAX_REFRESH_ATTEMPTS` times in a row, the snapshot of the last of them is returned.
    """
    if not project.current_run:
        raise InputError("There is no result yet. Run the matching first.")
    context = synchronize_labels(project)
    datasets, version = context.datasets, get_answer_version(context)
    for _ in range(MAX_REFRESH_ATTEMPTS):
        run, labels = project.current_run, queries.load_effective_labels(project)
        run.project = project
        if snapshot := get_entity_snapshot(run, labels):
            break
        run = _reload_current_run(project)
        if snapshot := get_entity_snapshot(run, labels) or _build_snapshot(run, labels):
            break
    else:
        run, snapshot = _reload_current_run(project), snapshots.get_latest_snapshot(project)
        if snapshot is None or snapshot.run_id != run.pk:
            raise InputError(f"The entities of {run} are still being stored. Try again in a moment.")
        return CurrentResult(run, snapshot, datasets != run.datasets, has_newer_labels=True)
    save_applied_version(snapshot, version)
    return CurrentResult(run, snapshot, datasets != run.datasets)


def create_run_snapshot(run: Run) -> None:
    """An after_run hook. If another process saves a snapshot meanwhile, the next refresh builds this one."""
    version = get_answer_version(synchronize_labels(run.project))
    labels = queries.load_effective_labels(run.project).filter(~pl.col("pair").is_in(queries.find_pairs_stale_in(run)))
    if snapshot := _build_snapshot(run, labels):
        save_applied_version(snapshot, version)


def _reload_current_run(project: Project) -> Run:
    """A run may have finished since `project` was fetched, and a snapshot of the previous one would undo its ids."""
    if not Project.objects.filter(pk=project.pk, current_run=project.current_run_id).exists():
        project.refresh_from_db(fields=["current_run"])
    run = project.current_run
    assert run
    run.project = project
    return run


def _build_snapshot(run: Run, labels: pl.DataFrame) -> Grouping | None:
    previous = snapshots.get_latest_snapshot(run.project)
    labels_with_ids = queries.add_record_ids(run.project, labels)
    splits = EntityEdit.objects.filter(batch__project=run.project, batch__undone_at=None, kind=EntityEdit.Kind.SPLIT)
    new_splits = splits.filter(batch__created_at__gt=previous.created_at) if previous else []
    separated_keys = {(side, record_id) for split in new_splits for side, record_id, _ in split.records}
    return reclustering.recluster_entities(run, labels_with_ids, _compute_labels_digest(labels), separated_keys)


def _compute_labels_digest(labels: pl.DataFrame) -> str:
    return blake2b((2 * labels["pair"] + labels["match"]).to_numpy().tobytes(), digest_size=16).hexdigest()
