"""Overrides: values of merged records that users chose in place of the merge rule's.

An override stores the records that its entity had. It applies to whichever entity now has most of those records, so
it follows merges and their undoing without being moved. Of several on one entity and column, the newest applies.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import datetime

import polars as pl
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from linkage.models import Grouping, Override, Project
from linkage.services import activity
from linkage.services.datasets import diffs
from linkage.services.datasets.record_keys import RecordKey, find_record_indices
from linkage.services.entities import snapshots

OVERRIDE_SCHEMA = pl.Schema(
    {"entity_id": pl.Int64, "column": pl.String, "value": pl.String, "record": pl.Int32, "user": pl.String}
)


@transaction.atomic
def save_override(snapshot: Grouping, user: User, entity_id: int, column: str, choice: int | str) -> None:
    """`choice` is the index of the member whose value to use, or a typed value."""
    project = snapshot.project
    member_keys = _load_record_keys(snapshot, snapshots.load_entity_members(snapshot, [entity_id])["record"])
    for previous in project.overrides.filter(column=column):
        if set(previous.record_keys) == set(member_keys):
            previous.delete()
    override = Override(project=project, entity_id=entity_id, column=column, records=member_keys, user=user)
    if isinstance(choice, str):
        override.value = choice
    else:
        ((override.side, override.key),) = _load_record_keys(snapshot, pl.Series([choice]))
    override.save()
    activity.log_activity(project, user, "overrode a merged value", f"Entity {entity_id}, {column}")


@transaction.atomic
def clear_override(snapshot: Grouping, user: User, entity_id: int, column: str) -> None:
    """Return the column to its merge rule. The overrides are only marked, for `restore_overrides`."""
    overrides = list(snapshot.project.overrides.filter(column=column, cleared_at=None))
    owner_ids = _find_owner_ids(snapshot, overrides, _locate_records(snapshot, overrides))
    cleared_pks = [override.pk for override in overrides if owner_ids.get(override.pk) == entity_id]
    Override.objects.filter(pk__in=cleared_pks).update(cleared_at=timezone.now())
    activity.log_activity(snapshot.project, user, "removed an override", f"Entity {entity_id}, {column}")


def restore_overrides(project: Project, keys: Collection[RecordKey], as_of: datetime) -> None:
    """Restore the overrides on any of `keys` that applied at the time `as_of` and were cleared later."""
    for override in project.overrides.filter(updated_at__lt=as_of, cleared_at__gt=as_of):
        if not set(override.record_keys).isdisjoint(keys):
            Override.objects.filter(pk=override.pk).update(cleared_at=None)


def load_effective_overrides(snapshot: Grouping) -> pl.DataFrame:
    """Return a row of `OVERRIDE_SCHEMA` per entity and column. It has a typed `value` or a `record` to read it from.

    An override that names a record does not apply while that record is outside the entity.
    """
    overrides = list(snapshot.project.overrides.filter(cleared_at=None).select_related("user").order_by("pk"))
    locations = _locate_records(snapshot, overrides)
    owner_ids = _find_owner_ids(snapshot, overrides, locations)
    rows = []
    for override in sorted(overrides, key=lambda override: override.updated_at):
        owner_id = owner_ids.get(override.pk)
        record_index, record_entity_id = locations.get((override.side, override.key), (None, None))
        if owner_id and (not override.key or record_entity_id == owner_id):
            rows.append((owner_id, override.column, override.value or None, record_index, override.user.username))
    return pl.DataFrame(rows, OVERRIDE_SCHEMA, orient="row").unique(["entity_id", "column"], keep="last")


def update_override_records(snapshot: Grouping, separated_keys: Collection[RecordKey]) -> None:
    """Prepare the overrides for the snapshot after `snapshot`, in which `separated_keys` leave their entities.

    Those records move to the end of each override's list, so that a tie leaves the override with the other records.
    An override that was migrated with only an entity id gets that entity's records.
    """
    overrides = snapshot.project.overrides
    for override in overrides.all() if separated_keys else overrides.filter(records=[]):
        keys = override.record_keys or _load_record_keys(
            snapshot, _load_members_by_entity_id(snapshot, [override])["record"]
        )
        keys = sorted(keys, key=lambda key: key in separated_keys)
        if keys != override.record_keys:
            Override.objects.filter(pk=override.pk).update(records=keys)


def _load_record_keys(snapshot: Grouping, record_indices: pl.Series) -> list[RecordKey]:
    return diffs.identify_records(snapshot.datasets, record_indices).select("side", "key").rows()


def _locate_records(snapshot: Grouping, overrides: Sequence[Override]) -> dict[RecordKey, tuple[int, int]]:
    """Return the record index and entity id of each record that `overrides` name and `snapshot` has."""
    keys = (key for override in overrides for key in (*override.record_keys, (override.side, override.key)))
    indices = find_record_indices(snapshot.datasets, keys)
    if not indices:
        return {}
    entity_ids = snapshots.load_entity_ids(snapshot, list(indices.values()))
    return dict(zip(indices, zip(indices.values(), entity_ids, strict=True), strict=True))


def _find_owner_ids(
    snapshot: Grouping, overrides: Sequence[Override], locations: dict[RecordKey, tuple[int, int]]
) -> dict[int, int]:
    """Return, by override pk, the entity with most of its records, or of several the one with the first record.

    If all its records are gone, it stays with its entity id, which records that joined later may still hold.
    """
    owner_ids = {}
    for override in overrides:
        if record_counts := Counter(locations[key][1] for key in override.record_keys if key in locations):
            owner_ids[override.pk] = record_counts.most_common(1)[0][0]
    if unowned := [override for override in overrides if override.pk not in owner_ids]:
        members = _load_members_by_entity_id(snapshot, unowned)
        current_ids = {
            referenced_id: entity_id
            for entity_id, former_id in members.select("entity_id", "former_id").rows()
            for referenced_id in (entity_id, former_id)
        }
        owner_ids |= {
            override.pk: current_ids[override.entity_id] for override in unowned if override.entity_id in current_ids
        }
    return owner_ids


def _load_members_by_entity_id(snapshot: Grouping, overrides: Sequence[Override]) -> pl.DataFrame:
    """Return the members whose current or former entity id is that of one of `overrides`."""
    has_id = pl.col("entity_id", "former_id").is_in([override.entity_id for override in overrides])
    return snapshots.scan_snapshot_table(snapshot, "members").filter(pl.any_horizontal(has_id)).collect()
