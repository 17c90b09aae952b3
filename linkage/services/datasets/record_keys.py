"""Conversion between record indices, which are valid for one data version, and keys that are valid for all."""

from collections.abc import Iterable, Sequence

from linkage.models import Dataset
from linkage.services.datasets import records

type RecordKey = tuple[str, str]
"""The side of a record's dataset, and its record id."""


def find_record_indices(datasets: Sequence[Dataset], keys: Iterable[RecordKey]) -> dict[RecordKey, int]:
    """A key that `datasets` lack is omitted."""
    distinct_keys, indices = set(keys), {}
    for dataset, offset in zip(datasets, records.get_record_offsets(datasets), strict=True):
        if record_ids := [record_id for side, record_id in distinct_keys if side == dataset.side]:
            for record_id, row in records.find_row_indices(dataset, record_ids).items():
                indices[dataset.side, record_id] = offset + row
    return indices
