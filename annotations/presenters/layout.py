"""Pairs the columns of several records for display."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

from annotations.services.review.pair_content import RecordValues
from linkage.engine.comparing.fields import Field
from linkage.models import Project


@dataclass(frozen=True)
class ColumnPairing:
    """The columns that are displayed as one field."""

    member_columns: tuple[tuple[str, ...], ...]
    """Those of each member of the table, which is a record or a source. Empty if it has no counterpart."""
    field_type: str = ""
    missing_markers: frozenset[str] = frozenset()
    list_field: Field | None = None
    """The field that reads these columns, if it may have several values per record."""

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(chain(*self.member_columns)))

    @property
    def names(self) -> list[str]:
        """The distinct names in the members."""
        names: dict[str, str] = {}
        for name in map(" + ".join, filter(None, self.member_columns)):
            names.setdefault(name.casefold(), name)
        return list(names.values())


def get_configured_fields(project: Project) -> list[Field]:
    """Return the current run's fields without their comparators, which may need a plug-in that is not installed."""
    run = project.current_run
    return [Field(**field | {"comparator": None}) for field in run.config.get("fields", [])] if run else []


def get_compared_columns(fields: Sequence[Field]) -> set[str]:
    return {
        column
        for field in fields
        for source_index in range(len(field.source_columns) or 2)
        for column in field.get_source_columns(source_index) + field.alternative_columns
    }


def sort_compared_first(values: RecordValues, compared_columns: set[str]) -> RecordValues:
    """Order `values` for a summary that may be truncated: the compared columns identify a record best."""
    return {column: values[column] for column in sorted(values, key=lambda column: column not in compared_columns)}


def pair_display_columns(
    member_columns: Sequence[Sequence[str]], source_indices: Sequence[int], fields: Sequence[Field]
) -> list[ColumnPairing]:
    """Use every column of every member once, paired as in `fields` or else by name. Compared columns come first."""
    unpaired_columns = [list(columns) for columns in member_columns]
    min_member_count = min(2, len(member_columns))
    pairings = []

    def add_pairing(selected: Sequence[Sequence[str]], field_type: str = "", missing: Sequence[str] = ()) -> None:
        members = list(zip(selected, unpaired_columns, strict=True))
        if all(set(columns) <= set(unpaired) for columns, unpaired in members):
            for columns, unpaired in members:
                unpaired[:] = [column for column in unpaired if column not in columns]
            markers = frozenset(map(str.casefold, missing))
            pairings.append(ColumnPairing(tuple(map(tuple, selected)), field_type, markers))

    field_columns = [(field, list(map(field.get_source_columns, source_indices))) for field in fields]
    for field, selected in sorted(field_columns, key=lambda item: max(map(len, item[1]))):
        first, *others = list(filter(None, selected)) or [[]]
        # Columns that all members have are displayed in separate rows, even if the field concatenates them.
        is_separable = len(first) > 1 and all(columns == first for columns in others)
        if first and len(others) + 1 >= min_member_count and not is_separable:
            add_pairing(selected, field.type, field.missing)
    for unpaired in unpaired_columns:
        while unpaired:
            name = unpaired[0].casefold()
            add_pairing([[column for column in other if column.casefold() == name][:1] for other in unpaired_columns])
    column_indices = {column: index for index, column in enumerate(member_columns[0])}
    compared_columns = get_compared_columns(fields)

    def get_sort_key(pairing: ColumnPairing) -> tuple[bool, bool, int]:
        is_unpaired, column = sum(map(bool, pairing.member_columns)) < min_member_count, pairing.columns[0]
        return is_unpaired, column not in compared_columns, column_indices.get(column, len(column_indices))

    def add_list_field(pairing: ColumnPairing) -> ColumnPairing:
        for field in fields:
            if field.part == "whole" and field.may_be_multi_valued:
                members = zip(source_indices, pairing.member_columns, strict=True)
                if all(_is_one_value(field, source_index, columns) for source_index, columns in members):
                    return replace(pairing, list_field=field)
        return pairing

    return list(map(add_list_field, sorted(pairings, key=get_sort_key)))


def _is_one_value(field: Field, source_index: int, columns: tuple[str, ...]) -> bool:
    """Return whether `columns` are none, the field's joined columns, or one of its alternative columns."""
    return list(columns) in (
        field.get_source_columns(source_index),
        field.get_alternative_columns(source_index, columns),
    )
