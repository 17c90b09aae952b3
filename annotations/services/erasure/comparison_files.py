"""Plans the removal of records from comparison stores. `linkage.services.runs.comparison_store` has their layout.

A store retains the earlier values of records that an update changed or removed. Once the run that read them is deleted,
nothing says whose they were. So every stored index that no run maps to a retained record is removed.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from annotations.services.erasure import frames
from annotations.services.erasure.plan import ErasurePlan
from annotations.services.erasure.scope import ErasureScope
from linkage.engine.arrays import BoolArray, IntArray, remap_codes
from linkage.models import Run
from linkage.services.runs import comparison_store
from linkage.storage import files as storage


def plan_comparison_stores(scope: ErasureScope, plan: ErasurePlan) -> set[str]:
    """Return the normalized values that only erased records had."""
    runs_by_directory = defaultdict(list)
    for run in scope.project.runs.finished():
        runs_by_directory[run.evidence_folder].append(run)
    plan.delete_other_files(f"{scope.project.directory}/evidence", set(runs_by_directory))
    return {value for runs in runs_by_directory.values() for value in _plan_store(scope, plan, runs)}


def _plan_store(scope: ErasureScope, plan: ErasurePlan, runs: Sequence[Run]) -> set[str]:
    def get_name(stem: str) -> str:
        return comparison_store.get_file_name(runs[0], stem)

    mappings = {run: _map_stored_indices(scope, run) for run in runs}
    # The indices of the full run are renumbered. Those that updates appended only move down by the same amount.
    base_count = storage.scan_frame(get_name("codes-0")).select(pl.len()).collect().item()
    is_base_retained = _mark_live_indices(list(mappings.values()), base_count)
    tables: dict[str, pl.LazyFrame] = {}
    for stem in {"full", *(update["name"] for run in runs for update in run.updates)}:
        readers = [mappings[run] for run in runs if stem in ("full", *(update["name"] for update in run.updates))]
        is_live = _mark_live_indices(readers, min(map(len, readers)))
        index_mapping = frames.build_index_mapping(_extend_mask(is_base_retained, len(is_live)))
        tables[stem] = frames.remap_indices(storage.scan_frame(get_name(stem)), np.where(is_live, index_mapping, -1))
    for run, mapping in mappings.items():
        if run.updates:
            numbers = mapping[_extend_mask(is_base_retained, len(mapping))]
            tables[f"{run.updates[-1]['name']}-numbers"] = pl.LazyFrame({"number": numbers})
    if not is_base_retained.all() or any(run.updates for run in runs):
        for stem, table in tables.items():
            plan.replace_frame(get_name(stem), table)
    retained_names, erased_values = set(map(get_name, tables)), set()
    for index in range(len(runs[0].config["fields"])):
        codes_name, values_name = get_name(f"codes-{index}"), get_name(f"values-{index}")
        retained_names |= {codes_name, values_name}
        if not is_base_retained.all():
            erased_values |= _plan_column(
                plan, codes_name, values_name, is_base_retained, _get_erased_indices(scope, runs)
            )
    plan.delete_other_files(runs[0].evidence_folder, retained_names)
    return erased_values


def _plan_column(
    plan: ErasurePlan, codes_name: str, values_name: str, is_retained: BoolArray, erased_indices: list[int]
) -> set[str]:
    codes, values = (storage.scan_frame(name).collect().to_series() for name in (codes_name, values_name))
    retained_codes, erased_codes = codes.to_numpy()[is_retained], codes.to_numpy()[erased_indices]
    is_used = np.bincount(retained_codes + 1, minlength=len(values) + 1)[1:] > 0
    new_codes = remap_codes(retained_codes, frames.build_index_mapping(is_used))
    plan.replace_frame(codes_name, pl.Series(codes.name, new_codes, codes.dtype).to_frame())
    plan.replace_frame(values_name, values.filter(is_used).to_frame())
    return {values[int(code)] for code in erased_codes if code >= 0 and not is_used[code]}


def _get_erased_indices(scope: ErasureScope, runs: Sequence[Run]) -> list[int]:
    """Return the stored indices of the erased records of the full run, if that still exists."""
    return next((scope.get_record_indices(run.datasets) for run in runs if not run.updates), [])


def _map_stored_indices(scope: ErasureScope, run: Run) -> IntArray:
    """Return the record index that each stored index has in `run` after the erasure, or -1."""
    index_mapping = frames.build_index_mapping(frames.mark_retained_records(scope, run.datasets))
    return comparison_store.compose_index_mapping(run, index_mapping)


def _mark_live_indices(mappings: Sequence[IntArray], index_count: int) -> BoolArray:
    return np.any([mapping[:index_count] >= 0 for mapping in mappings], axis=0)


def _extend_mask(is_base_retained: BoolArray, index_count: int) -> BoolArray:
    return np.append(is_base_retained, np.ones(index_count - len(is_base_retained), bool))
