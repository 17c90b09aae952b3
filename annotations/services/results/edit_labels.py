"""Derives the rulings of entity edits from what they assert."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import polars as pl
from django.db import transaction

from annotations.models import EntityEdit, Purpose, Ruling
from annotations.services.review import rulings
from annotations.services.review.context import ReviewContext
from annotations.services.review.synchronization import synchronize_queue
from linkage.engine.entities.edits import Assertion, IndexPair, derive_labels
from linkage.models import Dataset, PairKey, Project
from linkage.services.datasets import records
from linkage.services.datasets.pair_keys import build_pair_frame
from linkage.services.datasets.record_keys import find_record_indices

type StoredRecord = tuple[str, str, str]
"""An item of `EntityEdit.records`."""


def to_stored_record(record: records.Record) -> StoredRecord:
    return record.dataset.side, record.key, record.label_hash


class EditedRecords:
    """The records of some edits, in one version of the datasets."""

    def __init__(self, datasets: Sequence[Dataset], edits: Iterable[EntityEdit]) -> None:
        indices = find_record_indices(datasets, (key for edit in edits for key in edit.record_keys))
        self.pair_space = datasets[0].project.build_pair_space(datasets)
        self.records = records.load_records_by_index(datasets, indices.values())
        self.indices = {to_stored_record(record): index for index, record in self.records.items()}

    def find_unchanged_indices(self, stored_records: Iterable[Sequence[str]]) -> list[int]:
        indices = (self.indices.get((side, record_id, digest)) for side, record_id, digest in stored_records)
        return [index for index in indices if index is not None]

    def count_changed_records(self, edit: EntityEdit) -> int:
        return len(edit.record_keys) - len(self.find_unchanged_indices(edit.records + edit.other_records))

    def derive_labels(self, edit: EntityEdit, previous_labels: Mapping[IndexPair, bool]) -> dict[IndexPair, bool]:
        """Return the labels of `edit` among its unchanged records."""
        indices, other_indices = map(self.find_unchanged_indices, (edit.records, edit.other_records))
        if edit.kind == EntityEdit.Kind.SPLIT:
            assertion = Assertion(indices, other_indices, edit.is_remainder_entity)
        else:
            assertion = Assertion(indices + other_indices)
        return derive_labels(assertion, self.pair_space, previous_labels)

    def get_pair_key(self, pair: IndexPair) -> PairKey:
        return records.get_pair_key(*(self.records[index] for index in pair))

    def to_label_frame(self, labels: Mapping[IndexPair, bool]) -> pl.DataFrame:
        is_match = pl.Series("match", list(labels.values()), pl.Boolean)
        return build_pair_frame(map(self.get_pair_key, labels)).with_columns(is_match)


def synchronize_labels(project: Project) -> ReviewContext:
    """Bring the queue, and then the labels of entity edits, up to date with the project's datasets."""
    context = synchronize_queue(project)
    _add_missing_rulings(context)
    return context


def _add_missing_rulings(context: ReviewContext) -> None:
    """Add the rulings that edits lack among their unchanged records, once per data version.

    Rulings are lacking where a large edit has lost its anchors, and in edits migrated from 0.1.0. A pair that votes
    have labelled is left alone, since they may be later than the edit.
    """
    project = context.project
    outdated = EntityEdit.objects.filter(batch__project=project, batch__undone_at=None).exclude(
        data_version=context.data_version
    )
    edits = list(outdated.select_related("batch").order_by("batch"))
    if not edits or not context.datasets:
        return
    edited_records = EditedRecords(context.datasets, edits)
    existing_rulings = set(
        Ruling.objects.filter(batch__entity_edit__in=outdated).values_list(
            "batch", *(f"pair__{name}" for name in PairKey._fields)
        )
    )
    voted_pairs = project.queued_pairs.filter(purpose=Purpose.REVIEW, fingerprint__gt="", match__isnull=False)
    voted_keys = set(voted_pairs.filter(rulings=None).values_list(*PairKey._fields))
    added_labels: dict[int, dict[IndexPair, bool]] = defaultdict(dict)
    for edit in edits:
        # An edit must also reverse the labels that earlier edits have just gained on its records.
        indices = edited_records.find_unchanged_indices(edit.records + edit.other_records)
        previous_labels = {pair: is_match for index in indices for pair, is_match in added_labels[index].items()}
        missing_labels = {}
        for pair, is_match in edited_records.derive_labels(edit, previous_labels).items():
            pair_key = edited_records.get_pair_key(pair)
            if (edit.batch_id, *pair_key) not in existing_rulings and pair_key not in voted_keys:
                missing_labels[pair] = added_labels[pair[0]][pair] = is_match
        if missing_labels:
            with transaction.atomic():
                # The conditional update lets only one of several concurrent callers add the rulings.
                if outdated.filter(pk=edit.pk).update(data_version=context.data_version):
                    labels = edited_records.to_label_frame(missing_labels)
                    rulings.add_rulings(context, edit.batch, rulings.index_labels_by_pair(project, labels))
    outdated.filter(batch__lte=edits[-1].batch_id).update(data_version=context.data_version)
