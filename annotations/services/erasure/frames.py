"""Removes records from stored frames, which refer to them by the conventional names of their columns."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from annotations.services.erasure.scope import ErasureScope, get_source_ids
from linkage.engine.arrays import BoolArray, IntArray
from linkage.models import Dataset

RECORD_INDEX_COLUMNS = ("left", "right", "record")
# Each record id column, with its source column and the index of its default in `Project.default_pair_sources`.
RECORD_ID_COLUMNS = {
    "key_a": ("source_a", 0),
    "key_b": ("source_b", 1),
    "id_a": ("source_a", 0),
    "id_b": ("source_b", 1),
    "key": ("side", 0),
}


def mark_retained_records(scope: ErasureScope, datasets: Sequence[Dataset]) -> BoolArray:
    is_retained = np.ones(sum(dataset.record_count for dataset in datasets), bool)
    is_retained[scope.get_record_indices(datasets)] = False
    return is_retained


def build_index_mapping(is_retained: BoolArray) -> IntArray:
    """Return each element's index among the retained ones, or -1."""
    return np.where(is_retained, np.cumsum(is_retained) - 1, -1).astype(np.int32)


def has_erased_record(scope: ErasureScope, schema: pl.Schema) -> pl.Expr:
    """Return the condition that a row names an erased record. Files of 0.1.0 have no source columns."""
    conditions = [pl.lit(False)]
    for id_column, (source_column, default_index) in RECORD_ID_COLUMNS.items():
        if id_column in schema:
            default_source = pl.lit(scope.project.default_pair_sources[default_index])
            source = pl.col(source_column) if source_column in schema else default_source
            conditions += [
                (source == side) & pl.col(id_column).is_in(get_source_ids(scope.keys, side))
                for side in {side for side, _ in scope.keys}
            ]
    return pl.any_horizontal(conditions).fill_null(False)


def remove_by_id(scope: ErasureScope, frame: pl.LazyFrame) -> pl.LazyFrame:
    return frame.filter(~has_erased_record(scope, frame.collect_schema()))


def remap_indices(frame: pl.LazyFrame, index_mapping: IntArray) -> pl.LazyFrame:
    """Apply `index_mapping` to the index columns, and drop the rows that have a record which it maps to -1."""
    mapping, schema = pl.Series(index_mapping), frame.collect_schema()
    for column in (name for name in RECORD_INDEX_COLUMNS if name in schema):
        new_index = pl.col(column).map_batches(mapping.gather, pl.Int32, is_elementwise=True)
        frame = frame.with_columns(new_index).filter(pl.col(column).ne_missing(-1)).cast({column: schema[column]})
    return frame
