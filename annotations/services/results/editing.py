"""Manual edits of entities and of their merged values. A split, merge or confirmation is an `EntityEdit`."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl
from django.contrib.auth.models import User
from django.db import transaction

from annotations.models import EntityEdit, Ruling, RulingBatch, RulingOrigin
from annotations.services.results import browsing
from annotations.services.results.edit_labels import EditedRecords, to_stored_record
from annotations.services.results.entities import CurrentResult, refresh_entity_snapshot
from annotations.services.review import rulings
from linkage.engine.data.decisions import Decision
from linkage.engine.data.graph import find_connected_components
from linkage.engine.data.pairs import Pairs
from linkage.engine.entities.edits import IndexPair
from linkage.engine.errors import InputError
from linkage.models import Project
from linkage.services import activity
from linkage.services.datasets import records
from linkage.services.datasets.record_keys import find_record_indices
from linkage.services.entities import merged_records, overrides, snapshots
from linkage.services.runs import outputs
from linkage.services.runs.outputs import RECORD_INDEX_COLUMNS

MAX_EDIT_LABELS = 20_000
NO_COMPARABLE_PAIR_MESSAGE = "These records are all in one table, and this project matches records across the two."


def get_member_indices(result: CurrentResult, entity_id: int) -> list[int]:
    indices = snapshots.load_entity_members(result.snapshot, [entity_id])["record"].to_list()
    if not indices:
        raise InputError(f"There is no entity {entity_id}. It may have been merged into another.")
    return indices


def split_entity(result: CurrentResult, user: User, entity_id: int, record_indices: Collection[int]) -> RulingBatch:
    """Move the records at `record_indices` into an entity of their own."""
    members, separated = set(get_member_indices(result, entity_id)), set(record_indices)
    remaining = sorted(members - separated)
    if not separated <= members:
        raise InputError(f"Entity {entity_id} has changed meanwhile. Look at it again.")
    if not separated or not remaining:
        raise InputError("Tick the records that do not belong, and leave at least one behind.")
    summary = browsing.load_entity_summaries(result, [entity_id]).row(0, named=True)
    # Labels have confirmed the remaining records, but they may connect them only through a separated record.
    is_confirmed = summary["confirmed"] and not summary["contradicted"]
    edit = EntityEdit(
        kind=EntityEdit.Kind.SPLIT, is_remainder_entity=is_confirmed and not _is_connected_by_labels(result, remaining)
    )
    action = "Took a record out of" if len(separated) == 1 else f"Split {len(separated):,} records from"
    return _save_edit(result, user, edit, f"{action} entity {entity_id}", sorted(separated), remaining)


def merge_entities(result: CurrentResult, user: User, entity_id: int, other_id: int) -> RulingBatch:
    if entity_id == other_id:
        raise InputError("Choose another entity to merge this one with.")
    indices, other_indices = get_member_indices(result, entity_id), get_member_indices(result, other_id)
    _check_pair_space(result, indices + other_indices)
    edit = EntityEdit(kind=EntityEdit.Kind.MERGE)
    return _save_edit(result, user, edit, f"Merged entities {entity_id} and {other_id}", indices, other_indices)


def confirm_entity(result: CurrentResult, user: User, entity_id: int) -> RulingBatch:
    """Assert that all the entity's records match, over any previous label."""
    indices = get_member_indices(result, entity_id)
    if len(indices) == 1:
        raise InputError("An entity of one record has nothing to confirm.")
    return _save_edit(result, user, EntityEdit(kind=EntityEdit.Kind.CONFIRM), f"Confirmed entity {entity_id}", indices)


def undo_entity_edit(batch: RulingBatch, user: User) -> None:
    """Undoing a merge also restores the overrides that its entities had, if they were cleared after it."""
    if batch.undone_at:
        return
    with transaction.atomic():
        rulings.undo_rulings(batch, user)
        if batch.entity_edit.kind == EntityEdit.Kind.MERGE:
            overrides.restore_overrides(batch.project, batch.entity_edit.record_keys, as_of=batch.created_at)
        activity.log_activity(batch.project, user, "undid an entity edit", batch.note)
    refresh_entity_snapshot(batch.project)


def find_repeating_edits(batch: RulingBatch) -> list[RulingBatch]:
    """Return the later edits that still keep the two parts of this merge together, or of this split apart."""
    edit = batch.entity_edit
    if edit.kind == EntityEdit.Kind.CONFIRM:
        return []
    other_keys = {(side, record_id) for side, record_id, _ in edit.other_records}
    is_match = edit.kind == EntityEdit.Kind.MERGE
    later_rulings = Ruling.objects.effective().filter(
        pair__in=batch.rulings.filter(match=is_match).values("pair"),
        pair__match=is_match,
        match=is_match,
        batch__gt=batch.pk,
        batch__source=RulingOrigin.ENTITY_EDIT,
    )
    batch_ids = {
        ruling.batch_id
        for ruling in later_rulings.select_related("pair")
        # A merge migrated from 0.1.0 has all its records in one part.
        if not other_keys or len(other_keys.intersection(ruling.pair.pair_key.record_keys)) == 1
    }
    return list(RulingBatch.objects.filter(pk__in=batch_ids).order_by("pk"))


def find_separated_entity(result: CurrentResult, batch: RulingBatch) -> int | None:
    """If `batch` is a split, return the entity that now has the records which it took out."""
    edit = batch.entity_edit
    indices = find_record_indices(result.run.datasets, edit.record_keys[:1] if edit.kind == edit.Kind.SPLIT else [])
    return next(iter(snapshots.load_entity_ids(result.snapshot, list(indices.values()))), None)


def override_merged_value(
    result: CurrentResult, user: User, entity_id: int, column: str, choice: int | str | None
) -> None:
    """`choice` is the index of the member whose value to use, a typed value, or None for the merge rule's value."""
    members = get_member_indices(result, entity_id)
    is_known_column = column in merged_records.build_column_mapping(result.run)
    if not is_known_column or (isinstance(choice, int) and choice not in members):
        raise InputError(f"Entity {entity_id} has changed meanwhile. Look at it again.")
    if choice is None:
        overrides.clear_override(result.snapshot, user, entity_id, column)
    else:
        overrides.save_override(result.snapshot, user, entity_id, column, choice)


def _save_edit(
    result: CurrentResult,
    user: User,
    edit: EntityEdit,
    note: str,
    indices: Sequence[int],
    other_indices: Sequence[int] = (),
) -> RulingBatch:
    if result.has_newer_data:
        raise InputError("A newer version of the data has been uploaded. Run the matching before you edit entities.")
    all_indices = [*indices, *other_indices]
    records_by_index = records.load_records_by_index(result.run.datasets, all_indices)
    edit.records = [to_stored_record(records_by_index[index]) for index in indices]
    edit.other_records = [to_stored_record(records_by_index[index]) for index in other_indices]
    edited_records = EditedRecords(result.run.datasets, [edit])
    labels = edited_records.derive_labels(edit, _load_links(result, all_indices))
    if not labels:
        raise InputError(NO_COMPARABLE_PAIR_MESSAGE)
    if len(labels) > MAX_EDIT_LABELS:
        raise InputError(
            f"That edit would take {len(labels):,} labels, and the most is {MAX_EDIT_LABELS:,}. An entity this large "
            "usually comes from a placeholder value: mark it as missing under Configure, and run again."
        )
    with transaction.atomic():
        label_frame = edited_records.to_label_frame(labels)
        edit.batch = rulings.record_rulings(result.project, user, label_frame, RulingOrigin.ENTITY_EDIT, note)
        edit.data_version = result.data_version
        edit.save()
        activity.log_activity(result.project, user, "edited an entity", note)
    refresh_entity_snapshot(result.project)
    return edit.batch


def _load_links(result: CurrentResult, indices: list[int]) -> dict[IndexPair, bool]:
    """Return the labels among these records, with True for any other pair that is a match or a possible match."""
    candidates = outputs.scan_pairs(result.run).filter(pl.col("decision") != Decision.UNMATCHED.value)
    labels = snapshots.scan_snapshot_table(result.snapshot, "labels")
    links = pl.concat(_select_pairs_among(pairs, indices) for pairs in (candidates.with_columns(match=True), labels))
    return {(left, right): is_match for left, right, is_match in links.rows()}


def _is_connected_by_labels(result: CurrentResult, indices: list[int]) -> bool:
    matches = _select_pairs_among(snapshots.scan_snapshot_table(result.snapshot, "labels").filter("match"), indices)
    component_ids = find_connected_components(max(indices) + 1, Pairs.from_frame(matches))
    return len(np.unique(component_ids[indices])) == 1


def _select_pairs_among(pairs: pl.LazyFrame, indices: list[int]) -> pl.DataFrame:
    is_among = pl.all_horizontal(pl.col(RECORD_INDEX_COLUMNS).is_in(indices))
    return pairs.filter(is_among).select(pl.col(RECORD_INDEX_COLUMNS).cast(pl.Int32), "match").collect()


def _check_pair_space(result: CurrentResult, indices: list[int]) -> None:
    """The project's present settings apply, which may have changed since the run."""
    datasets = result.run.datasets
    pair_space = result.project.build_pair_space(datasets)
    counts = np.bincount(pair_space.get_source_indices(np.array(indices)), minlength=len(datasets))
    if result.project.kind == Project.Kind.LINK and not counts.all():
        raise InputError(NO_COMPARABLE_PAIR_MESSAGE)
    for dataset, count, is_duplicate_free in zip(datasets, counts, pair_space.is_duplicate_free, strict=True):
        if is_duplicate_free and count > 1:
            raise InputError(
                f"That would put {count} records of {dataset.title} in one entity, and the project's settings say that "
                "this table holds no duplicates. Take the wrong record out first."
            )
