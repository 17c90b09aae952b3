"""Loads the current values of queued pairs: those of their two records or, for a name pair, its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

from annotations.models import QueuedPair
from annotations.services.review.staleness import compute_pair_fingerprint
from linkage.models import Dataset
from linkage.services.datasets.records import Record, load_records_by_id

type RecordValues = dict[str, str | None]

# A name pair's values never change.
NAME_PAIR_FINGERPRINT = "own"
# The records of one screen.
MAX_CACHED_RECORDS = 18


@dataclass(frozen=True)
class PairContent:
    left: RecordValues
    right: RecordValues
    fingerprint: str
    records: tuple[Record, Record] | None = None
    """None for a name pair."""

    @property
    def source_indices(self) -> list[int]:
        return [record.dataset.source_index for record in self.records] if self.records else [0, 1]

    @classmethod
    def from_records(cls, left: Record, right: Record) -> Self:
        return cls(left.values, right.values, compute_pair_fingerprint(left, right), (left, right))


def load_pair_content(datasets: Sequence[Dataset], pair: QueuedPair) -> PairContent | None:
    return load_pair_contents(datasets, [pair]).get(pair.pk)


def load_pair_contents(datasets: Sequence[Dataset], pairs: Sequence[QueuedPair]) -> dict[int, PairContent]:
    """Return the contents by pair id. A pair is omitted if `datasets` lack one of its records."""
    contents = {
        pair.pk: PairContent(pair.own_values["a"], pair.own_values["b"], NAME_PAIR_FINGERPRINT)
        for pair in pairs
        if pair.own_values
    }
    record_pairs = [pair for pair in pairs if not pair.own_values]
    records_by_key = {record.record_key: record for record in load_pair_records(datasets, record_pairs)}
    for pair in record_pairs:
        left, right = map(records_by_key.get, pair.pair_key.record_keys)
        if left and right:
            contents[pair.pk] = PairContent.from_records(left, right)
    return contents


def load_pair_records(datasets: Sequence[Dataset], pairs: Sequence[QueuedPair]) -> list[Record]:
    """Return the records of `pairs` that `datasets` have, in the order of the sources and their rows."""
    keys = {key for pair in pairs for key in pair.pair_key.record_keys}
    return [
        record
        for dataset in datasets
        if (record_ids := {record_id for side, record_id in keys if side == dataset.side})
        for record in sorted(_load_records(dataset, record_ids).values(), key=lambda record: record.row)
    ]


def _load_records(dataset: Dataset, record_ids: set[str]) -> dict[str, Record]:
    if len(record_ids) > MAX_CACHED_RECORDS:
        return load_records_by_id(dataset, record_ids)
    cached_records = _load_cached_records(dataset, dataset.records_file, frozenset(record_ids))
    # The cached dataset has the source's name at that time.
    return {record_id: replace(record, dataset=dataset) for record_id, record in cached_records.items()}


@lru_cache(maxsize=256)
def _load_cached_records(dataset: Dataset, records_file: str, record_ids: frozenset[str]) -> dict[str, Record]:
    """A screen is loaded for display and again for each vote. `records_file` is part of the cache key."""
    return load_records_by_id(dataset, record_ids)
