"""What entity edits and overrides should do, in plain Python, for records that no model matches."""

from dataclasses import dataclass
from itertools import combinations, count, product


@dataclass
class Edit:
    time: int
    is_merge: bool
    labels: dict
    """Whether each pair, a frozenset, is a match."""
    values: dict
    """The value of each of its records at the time."""
    is_undone: bool = False


@dataclass
class Override:
    time: int
    record_ids: list
    typed_value: str | None
    picked_id: str | None
    cleared_time: int | None = None


def label_as_entity(record_ids):
    return dict.fromkeys(map(frozenset, combinations(record_ids, 2)), True)


class ReferenceModel:
    def __init__(self, values):
        self.values = values
        """The value of each record of the current version, in file order."""
        self.edits, self.overrides, self.clock = [], [], count()

    def get_labels(self):
        return {
            pair: is_match
            for edit in self.edits
            for pair, is_match in edit.labels.items()
            if not edit.is_undone and all(self.values.get(record) == edit.values[record] for record in pair)
        }

    def find_components(self, record_ids):
        components = [{record} for record in record_ids]
        for pair, is_match in self.get_labels().items():
            if is_match and pair <= set(record_ids):
                joined = [component for component in components if component & pair]
                components = [component for component in components if component not in joined] + [set().union(*joined)]
        return [[record for record in record_ids if record in component] for component in components]

    def get_entities(self):
        return sorted(self.find_components(list(self.values)))

    def get_entity(self, record_id):
        return next(entity for entity in self.get_entities() if record_id in entity)

    def merge(self, record_ids):
        self.edits.append(Edit(next(self.clock), True, label_as_entity(record_ids), dict(self.values)))

    def split(self, entity, separated):
        remaining = [record for record in entity if record not in separated]
        labels = label_as_entity(separated) | dict.fromkeys(map(frozenset, product(separated, remaining)), False)
        has_conflict = any(pair <= set(entity) and not is_match for pair, is_match in self.get_labels().items())
        if not has_conflict and len(self.find_components(remaining)) > 1:
            labels |= label_as_entity(remaining)
        self.edits.append(Edit(next(self.clock), False, labels, dict(self.values)))
        for override in self.overrides:
            override.record_ids.sort(key=lambda record: record in separated)

    def undo(self, edit):
        edit.is_undone = True
        for override in self.overrides:
            was_cleared_later = override.time < edit.time < (override.cleared_time or 0)
            if edit.is_merge and was_cleared_later and set(override.record_ids) & set().union(*edit.labels):
                override.cleared_time = None

    def set_override(self, entity, typed_value=None, picked_id=None):
        self.overrides = [override for override in self.overrides if set(override.record_ids) != set(entity)]
        self.overrides.append(Override(next(self.clock), list(entity), typed_value, picked_id))

    def clear_override(self, entity):
        for override in self.get_overrides(entity):
            override.cleared_time = next(self.clock)

    def get_overrides(self, entity):
        def find_owner(override):
            owners = [self.get_entity(record) for record in override.record_ids if record in self.values]
            return max(owners, key=owners.count)

        return [override for override in self.overrides if not override.cleared_time and find_owner(override) == entity]

    def get_overridden_value(self, entity):
        for override in reversed(self.get_overrides(entity)):
            if override.typed_value or override.picked_id in entity:
                return override.typed_value or self.values[override.picked_id]
        return None
