"""Storage of a run's comparison vectors, which other runs share and an incremental update appends to.

A full run creates a directory with its encoded records and `full.parquet`. Each later update adds two files, named as
in `Run.updates`: its new vectors, and `<name>-numbers.parquet`. All vectors in a directory refer to records by stored
index. The full run's stored indices are its record indices, and each new or changed record is assigned the next one.
The numbers file maps each stored index to the record index after that update, or to -1.
"""

from collections.abc import Sequence
from dataclasses import replace
from uuid import uuid4

import numpy as np
import polars as pl

from linkage.engine.arrays import IntArray, remap_codes
from linkage.engine.comparing.comparison_data import ComparisonData
from linkage.engine.comparing.fields import Field
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.data.columns import EncodedColumn
from linkage.engine.data.records import EncodedRecords
from linkage.engine.data.versions import mark_changed_records
from linkage.engine.preprocessing.encoding import PreviousEncoding
from linkage.models import Run
from linkage.storage import files as storage


def write_encoded_records(run: Run, records: EncodedRecords) -> None:
    _save_store_location(run, f"{run.project.directory}/evidence/{run.pk}", [])
    for index, column in enumerate(records.columns.values()):
        storage.write_frame(get_file_name(run, f"codes-{index}"), pl.DataFrame({"code": column.codes}))
        storage.write_frame(get_file_name(run, f"values-{index}"), column.values.to_frame("value"))


def read_encoded_columns(run: Run, fields: Sequence[Field]) -> dict[str, EncodedColumn]:
    """Return the columns as the full run encoded them."""
    return {
        field.name: EncodedColumn(
            _read_series(run, f"codes-{index}").to_numpy(), _read_series(run, f"values-{index}").rechunk()
        )
        for index, field in enumerate(fields)
    }


def load_previous_encoding(run: Run, fields: Sequence[Field], index_mapping: IntArray) -> PreviousEncoding:
    """Load the encoding that an update reuses for unchanged records. For `index_mapping` see `extend_comparisons`."""
    columns = read_encoded_columns(run, fields)
    return PreviousEncoding(columns, compose_index_mapping(run, index_mapping)[: len(columns[fields[0].name].codes)])


def write_comparisons(run: Run, comparisons: ComparisonData) -> None:
    storage.write_frame(get_file_name(run, "full"), comparisons.to_frame())


def share_comparisons(run: Run, previous_run: Run) -> None:
    _save_store_location(run, previous_run.evidence_folder, previous_run.updates)


def extend_comparisons(
    run: Run, previous_run: Run, index_mapping: IntArray, new_vectors: ComparisonVectors, changed_count: int
) -> None:
    """Append an update's vectors to the store of `previous_run`.

    `index_mapping` maps each record index of `previous_run` to its index in `run`, or to -1. `changed_count` counts
    the added, changed and removed records.
    """
    name, record_count = uuid4().hex, run.pair_space.record_count
    stored_to_current = np.append(
        compose_index_mapping(previous_run, index_mapping),
        np.flatnonzero(mark_changed_records(index_mapping, record_count)).astype(np.int32),
    )
    current_to_stored, live_indices = np.empty(record_count, np.int32), np.flatnonzero(stored_to_current >= 0)
    current_to_stored[stored_to_current[live_indices]] = live_indices
    _save_store_location(
        run, previous_run.evidence_folder, [*previous_run.updates, {"name": name, "differing": changed_count}]
    )
    storage.write_frame(
        get_file_name(run, name),
        replace(new_vectors, pairs=new_vectors.pairs.remap_records(current_to_stored)).to_frame(),
    )
    storage.write_frame(get_file_name(run, f"{name}-numbers"), pl.DataFrame({"number": stored_to_current}))


def read_comparisons(run: Run, fields: list[Field]) -> ComparisonData:
    full, *updates = (frame.collect() for frame in _scan_vector_files(run))
    comparisons = ComparisonData.from_frame(full, fields, run.pair_space)
    if not updates:
        return comparisons
    return comparisons.remap_records(ComparisonVectors.from_frame(pl.concat(updates), fields), _read_index_mapping(run))


def find_stored_vector(run: Run, left: int, right: int) -> pl.DataFrame:
    """Return the vector of a candidate pair from blocking, as a frame of one row or none."""
    if run.updates:
        left, right = sorted(np.flatnonzero(np.isin(_read_index_mapping(run), [left, right])).tolist())
    frames = [frame.filter(left=left, right=right) for frame in _scan_vector_files(run)]
    return pl.concat(frames, how="diagonal").filter(pl.col("weight").is_null()).collect()


def load_stored_vectors(run: Run, pairs: pl.DataFrame) -> pl.DataFrame:
    """Return the stored vectors of those of `pairs` (left, right) that are candidates from blocking."""
    frames = [frame.drop("searched", strict=False) for frame in _scan_vector_files(run)]
    vectors = pl.concat(frames, how="diagonal").filter(pl.col("weight").is_null()).drop("weight")
    if not run.updates:
        vectors = vectors.filter(pl.col("left").is_in(pairs["left"].implode()))
    else:
        index_mapping = pl.Series(_read_index_mapping(run))
        stored_indices = index_mapping.is_in(pl.concat([pairs["left"], pairs["right"]]).implode()).arg_true()
        rows = vectors.filter(pl.col("left").is_in(stored_indices.cast(pl.Int32).implode())).collect()
        ends = [index_mapping.gather(rows[end]) for end in ("left", "right")]
        vectors = rows.with_columns(left=pl.min_horizontal(ends), right=pl.max_horizontal(ends)).lazy()
    return vectors.join(pairs.lazy(), on=["left", "right"], how="semi").collect()


def _save_store_location(run: Run, directory: str, updates: list[dict[str, object]]) -> None:
    """Called before any file is written, so that deleting a failed run also deletes its files."""
    run.evidence_folder, run.updates = directory, updates
    run.save(update_fields=["evidence_folder", "updates"])


def _scan_vector_files(run: Run) -> list[pl.LazyFrame]:
    return [
        storage.scan_frame(get_file_name(run, name)) for name in ("full", *(update["name"] for update in run.updates))
    ]


def _read_index_mapping(run: Run) -> IntArray:
    return _read_series(run, f"{run.updates[-1]['name']}-numbers").to_numpy()


def compose_index_mapping(run: Run, index_mapping: IntArray) -> IntArray:
    return remap_codes(_read_index_mapping(run), index_mapping) if run.updates else index_mapping


def _read_series(run: Run, name: str) -> pl.Series:
    return storage.scan_frame(get_file_name(run, name)).collect().to_series()


def get_file_name(run: Run, name: str) -> str:
    return f"{run.evidence_folder}/{name}.parquet"
