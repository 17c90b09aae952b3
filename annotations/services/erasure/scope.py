"""Finds what an erasure covers: the records in every dataset version, and the rows that refer to them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db.models import QuerySet

from annotations.models import Purpose, QueuedPair, RequestedBy, Ruling, Vote
from linkage.models import Dataset, Override, Project
from linkage.services.datasets import blocklist, records
from linkage.services.datasets.blocklist import Identifier
from linkage.services.datasets.record_keys import RecordKey
from linkage.services.entities import snapshots


@dataclass(frozen=True)
class ErasureScope:
    project: Project
    record_ids: dict[Dataset, dict[int, str]]
    """For every accepted dataset version, oldest first: the ids of its records to erase, by row."""
    identifiers: list[Identifier]

    @cached_property
    def keys(self) -> set[RecordKey]:
        return {(dataset.side, record_id) for dataset, ids in self.record_ids.items() for record_id in ids.values()}

    @property
    def affected_datasets(self) -> list[Dataset]:
        return [dataset for dataset, record_ids in self.record_ids.items() if record_ids]

    @cached_property
    def stored_records(self) -> list[records.Record]:
        return [
            record
            for dataset in self.affected_datasets
            for record in records.load_records_by_row(dataset, self.record_ids[dataset]).values()
        ]

    def get_record_indices(self, datasets: Sequence[Dataset]) -> list[int]:
        offsets = records.get_record_offsets(datasets)
        return [
            offset + row for dataset, offset in zip(datasets, offsets, strict=True) for row in self.record_ids[dataset]
        ]

    @cached_property
    def entity_ids(self) -> list[int]:
        """The entities that the records are in, in the latest snapshot."""
        snapshot = snapshots.get_latest_snapshot(self.project)
        record_indices = self.get_record_indices(snapshot.datasets) if snapshot else []
        return sorted(set(snapshots.load_entity_ids(snapshot, record_indices))) if snapshot and record_indices else []

    def find_overrides(self) -> list[Override]:
        """Return those that select an erased record's value, or have a typed value that may be about such a record."""
        return [
            override
            for override in self.project.overrides.all()
            if (override.side, override.key) in self.keys
            or (not override.key and (self.keys & set(override.record_keys) or override.entity_id in self.entity_ids))
        ]

    def count_contents(self) -> dict[str, int]:
        """Return the counts of the preview and of the receipt. The keys are stored, and are those of the API."""
        pairs, datasets = filter_pairs(self.project, self.keys), self.affected_datasets
        return {
            "records": len(self.keys),
            "dataset_versions": len(datasets),
            "runs": self.project.runs.finished().filter(input_datasets__in=datasets).distinct().count(),
            "labels": pairs.filter(match__isnull=False).count(),
            "votes": Vote.objects.filter(pair__in=pairs).count(),
            "rulings": Ruling.objects.filter(pair__in=pairs).count(),
            "overrides": len(self.find_overrides()),
            "downloads": self.project.downloads.count(),
            "drafts": self.project.datasets.filter(version=None).count(),
        }


def list_versions(project: Project) -> list[Dataset]:
    return list(project.datasets.exclude(version=None).order_by("side", "version"))


def find_record_ids(dataset: Dataset, keys: Collection[RecordKey]) -> dict[int, str]:
    """Return the ids of those of `keys` that `dataset` has, by row."""
    rows = records.find_row_indices(dataset, get_source_ids(keys, dataset.side))
    return dict(sorted((row, record_id) for record_id, row in rows.items()))


def get_source_ids(keys: Collection[RecordKey], side: str) -> list[str]:
    return [record_id for key_side, record_id in keys if key_side == side]


def find_scope(project: Project, requested_keys: Collection[RecordKey]) -> ErasureScope:
    """The scope also has the copies of the requested records that the blocklist would omit from an upload."""
    datasets, keys = list_versions(project), set(requested_keys)
    latest_versions = {dataset.side: dataset for dataset in datasets}
    while True:
        record_ids = {dataset: find_record_ids(dataset, keys) for dataset in datasets}
        identifiers = {
            identifier._replace(columns=tuple(identifier.columns))
            for dataset, ids in record_ids.items()
            if ids
            for identifier in blocklist.build_identifiers(dataset, ids)
        }
        copy_keys = {
            (dataset.side, record_id)
            for dataset in datasets
            for record_id in _find_copies(dataset, identifiers, latest_versions[dataset.side])
        }
        if copy_keys <= keys:
            return ErasureScope(project, record_ids, sorted(identifiers))
        keys |= copy_keys


def filter_pairs(project: Project, keys: Collection[RecordKey]) -> QuerySet[QueuedPair]:
    """Return the queued pairs that have one of `keys`."""
    purposes = [purpose for purpose in Purpose if purpose != Purpose.NAME]
    # The second condition always holds. Without it, SQLite scans a covering index instead of searching by key_b.
    pairs = project.queued_pairs.filter(purpose__in=purposes, asked_by__in=RequestedBy.values)
    # One query per member uses its index, whereas a disjunction scans the queue.
    pair_ids = [
        pairs.filter(**{f"source_{member}": side, f"key_{member}__in": get_source_ids(keys, side)}).values("pk")
        for side in {side for side, _ in keys}
        for member in "ab"
    ]
    return QueuedPair.objects.filter(pk__in=pairs.none().values("pk").union(*pair_ids))


def _find_copies(dataset: Dataset, identifiers: Collection[Identifier], latest_version: Dataset) -> list[str]:
    source_identifiers = [identifier for identifier in identifiers if identifier.side == dataset.side]
    return blocklist.find_identified_ids(source_identifiers, dataset, latest_version) if source_identifiers else []
