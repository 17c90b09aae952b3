"""Which column of each source supplies each column of a merged record."""

from collections.abc import Sequence

from linkage.engine.data.schema import FieldSchema

type ColumnMapping = dict[str, dict[int, str]]
"""By merged column, the source column of each source index that has one."""


def map_merged_columns(
    fields: Sequence[FieldSchema], source_names: Sequence[str], source_columns: Sequence[Sequence[str]]
) -> ColumnMapping:
    """A column that corresponds to none of an earlier source is appended, with its source's name if necessary."""
    mapping: ColumnMapping = {}
    for source_index, (source_name, columns) in enumerate(zip(source_names, source_columns, strict=True)):
        merged_names = _match_columns(fields, mapping, source_index, columns)
        for column in columns:
            merged_name = merged_names.get(column, column)
            while column not in merged_names and merged_name in mapping:
                merged_name = f"{merged_name} ({source_name})"
            mapping.setdefault(merged_name, {})[source_index] = column
    return mapping


def find_column_fields(fields: Sequence[FieldSchema], mapping: ColumnMapping) -> dict[str, FieldSchema]:
    """Return, by merged column, a field that reads its cells whole. It says how a cell lists several values."""
    return {
        name: field
        for field in fields
        for name, columns in mapping.items()
        for source_index, column in columns.items()
        if field.part == "whole"
        and (field.get_source_columns(source_index) == [column] or column in field.alternative_columns)
    }


def _match_columns(
    fields: Sequence[FieldSchema], mapping: ColumnMapping, source_index: int, columns: Sequence[str]
) -> dict[str, str]:
    """Map a source's columns one to one to merged columns: first those of one field, then those with equal headers."""
    merged_names = {source: name for name, sources in mapping.items() for source in sources.items()}
    candidates = [
        (column, merged_names.get((earlier_index, earlier_column)))
        for field in fields
        for earlier_index in range(source_index)
        if len(field.get_source_columns(earlier_index)) == len(field.get_source_columns(source_index))
        for earlier_column, column in zip(
            field.get_source_columns(earlier_index), field.get_source_columns(source_index), strict=True
        )
    ]
    candidates += [
        (column, name)
        for (_, earlier_column), name in merged_names.items()
        for column in columns
        if earlier_column.casefold() == column.casefold()
    ]
    matches: dict[str, str] = {}
    for column, name in candidates:
        if name is not None and column in columns and column not in matches and name not in matches.values():
            matches[column] = name
    return matches
