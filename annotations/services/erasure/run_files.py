"""Plans the removal of records from the outputs of runs and from entity snapshots."""

from copy import deepcopy
from typing import Any

import numpy as np
import polars as pl

from annotations.services.erasure import frames
from annotations.services.erasure.plan import ErasurePlan
from annotations.services.erasure.redaction import Redactor
from annotations.services.erasure.scope import ErasureScope
from annotations.services.review import alternatives
from linkage.engine.arrays import BoolArray, remap_codes
from linkage.engine.data.decisions import Decision
from linkage.models import Grouping, Run
from linkage.services.entities import reclustering, snapshots
from linkage.services.runs import lifecycle, outputs
from linkage.storage import files as storage

# A cache of 0.1.0. It is deleted, as are the subdirectories and other files, which are computed again.
CACHE_TABLES = ("decision_counts",)


def plan_runs(scope: ErasureScope, plan: ErasurePlan, redactor: Redactor) -> None:
    """An unfinished run loses its files, and starts from the beginning if its job is still queued."""
    runs = list(scope.project.runs.finished())
    plan.delete_other_files(f"{scope.project.directory}/runs", {run.directory for run in runs})
    for run in runs:
        _plan_run(scope, plan, run)
        for name in _list_settings_files(run):
            storage.write_json(plan.get_staged_name(name), redactor.redact_settings(storage.read_json(name)))


def plan_snapshots(scope: ErasureScope, plan: ErasurePlan) -> None:
    all_snapshots = list(scope.project.groupings.all())
    plan.delete_other_files(f"{scope.project.directory}/entities", {snapshot.folder for snapshot in all_snapshots})
    for snapshot in all_snapshots:
        _plan_snapshot(scope, plan, snapshot)


def _list_settings_files(run: Run) -> list[str]:
    """Return the storage names of the run's JSON files that cannot be computed again."""
    return [outputs.get_fitted_model_name(run), *([lifecycle.get_config_changes_name(run)] if run.is_held else [])]


def _plan_run(scope: ErasureScope, plan: ErasurePlan, run: Run) -> None:
    is_retained = frames.mark_retained_records(scope, run.datasets)
    tables = _remove_from_tables(scope, run.directory, is_retained)
    index_name = alternatives.get_index_file_name(run)
    plan.delete_other_files(run.directory, {*tables, index_name, *_list_settings_files(run)})
    if is_retained.all():
        # Frozen labels may name a record that only other dataset versions have.
        labels_name = outputs.get_output_name(run, "labels")
        plan.replace_frame(labels_name, tables[labels_name])
        return
    # These two have a row per record, and no column that says which.
    clusters_name, rules_name = (outputs.get_output_name(run, output) for output in ("entities", "rules"))
    for name in tables.keys() & {clusters_name, rules_name}:
        tables[name] = tables[name].collect().filter(is_retained).lazy()
    clusters = tables[clusters_name].collect()
    # A cluster's id is the index of its first record.
    cluster_ids = clusters.with_row_index().select(pl.col("index").min().over("entity")).to_series()
    tables[clusters_name] = clusters.with_columns(entity=cluster_ids.cast(clusters["entity"].dtype)).lazy()
    for name, table in tables.items():
        plan.replace_frame(name, table)
    if (index_path := storage.get_storage_path(index_name)).exists():
        index = np.fromfile(index_path, alternatives.INDEX_DTYPE).reshape(len(is_retained), -1)[is_retained]
        with plan.replace_file(index_name) as target:
            remap_codes(index.ravel(), frames.build_index_mapping(is_retained)).astype(index.dtype).tofile(target)
    plan.update_row(run, summary=_update_summary(run, is_retained) | {"entities": cluster_ids.n_unique()})


def _update_summary(run: Run, is_retained: BoolArray) -> dict[str, Any]:
    pair_space, summary = run.pair_space.select_records(np.flatnonzero(is_retained)), deepcopy(run.summary)
    is_erased = pl.col(outputs.RECORD_INDEX_COLUMNS).is_in(np.flatnonzero(~is_retained).tolist())
    erased_pairs = outputs.scan_pairs(run).filter(pl.any_horizontal(is_erased)).select("decision", "probability")
    for decision, probability in erased_pairs.collect().rows():
        name = Decision(decision).name.lower()
        bins = summary["histogram"][name]
        bins[min(int(probability * len(bins)), len(bins) - 1)] -= 1
        summary[name] -= 1
        summary["candidates"] -= 1
    return summary | {"records": pair_space.record_count, "all_pairs": pair_space.pair_count}


def _plan_snapshot(scope: ErasureScope, plan: ErasurePlan, snapshot: Grouping) -> None:
    is_retained = frames.mark_retained_records(scope, snapshot.datasets)
    tables = _remove_from_tables(scope, snapshot.folder, is_retained)
    plan.delete_other_files(snapshot.folder, set(tables))
    members, labels = (tables[f"{snapshot.folder}/{name}.parquet"].collect() for name in ("members", "labels"))
    entities = snapshots.read_snapshot_table(snapshot, "entities")
    sizes = members.group_by("entity_id").len("size")
    entities = (
        entities.join(sizes, on="entity_id", how="semi", maintain_order="left")
        .update(sizes, on="entity_id")
        .filter((pl.col("size") > 1) | pl.col("contradicted"))
    )
    for name, table in (tables | {f"{snapshot.folder}/entities.parquet": entities.lazy()}).items():
        plan.replace_frame(name, table)
    plan.update_row(snapshot, counts=reclustering.count_entities(len(members), entities, labels))


def _remove_from_tables(scope: ErasureScope, directory: str, is_retained: BoolArray) -> dict[str, pl.LazyFrame]:
    """Return each Parquet file of `directory` without the erased records, by storage name."""
    paths = storage.get_storage_path(directory).glob("*.parquet")
    names = [f"{directory}/{path.name}" for path in paths if path.stem not in CACHE_TABLES]
    index_mapping = frames.build_index_mapping(is_retained)
    return {
        name: frames.remap_indices(frames.remove_by_id(scope, storage.scan_frame(name)), index_mapping)
        for name in names
    }
