"""The merged records of sources that are in memory, for `tailor link` and `frames.link`."""

from collections.abc import Sequence
from functools import cache

import polars as pl

from linkage.engine.data.schema import FieldSchema
from linkage.engine.data.sources import SourceCollection
from linkage.engine.entities.column_mapping import find_column_fields, map_merged_columns
from linkage.engine.entities.merge_settings import MergeSettings
from linkage.engine.entities.merging import find_parser_warnings, merge_columns
from linkage.engine.entities.typed_columns import TypedColumn, ValueType, load_cells, parse_typed_column
from linkage.engine.io.column_names import append_columns


def build_merged_table(
    sources: SourceCollection, fields: Sequence[FieldSchema], entities: pl.DataFrame, settings: MergeSettings
) -> tuple[pl.DataFrame, list[str]]:
    """Return a row per entity, and the warnings. `entities` has the source and entity_id of every record, in order."""
    titles, frames = [source.name for source in sources.sources], [source.frame.lazy() for source in sources.sources]
    mapping = map_merged_columns(fields, titles, [source.frame.columns for source in sources.sources])
    settings.check_references(mapping, sources.source_names.to_list())

    @cache
    def parse_column(name: str, value_type: ValueType) -> TypedColumn:
        return parse_typed_column(titles, frames, mapping[name], value_type)

    values = {
        name: pl.concat(load_cells(frame, columns.get(index)).alias(name) for index, frame in enumerate(frames))
        for name, columns in mapping.items()
    }
    merged_columns = merge_columns(
        entities.with_row_index("record"), values, settings, parse_column, find_column_fields(fields, mapping)
    )
    *value_columns, entity_ids, sizes = append_columns(
        (rows["value"].alias(name) for name, rows in merged_columns),
        entities.group_by("entity_id").len("entity_size").sort("entity_id"),
    )
    return pl.DataFrame([entity_ids, *value_columns, sizes]), find_parser_warnings(settings, parse_column)
