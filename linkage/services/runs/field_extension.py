"""Extends saved fields to the sources that were added after they were saved."""

from linkage.engine.autoconfig.field_selection import make_names_unique, select_comparison_fields
from linkage.engine.comparing.fields import Field
from linkage.engine.config import Config
from linkage.engine.data.schema import build_column_settings
from linkage.engine.data.sources import SourceCollection


def extend_fields(sources: SourceCollection, config: Config) -> Config:
    """Complete each `source_columns` that is too short from the inferred field that shares a column with it.

    Other inferred fields are appended if they read an added source. A field that was left out before stays out.
    """
    source_count = len(sources.sources)
    mapped_count = min((len(field.source_columns) or source_count for field in config.fields), default=source_count)
    if mapped_count >= source_count:
        return config
    inferred_fields = select_comparison_fields(sources, config.build_pair_space(sources.record_counts))
    fields, counterparts = [], []
    for field in config.fields:
        saved_count = len(field.source_columns) or source_count
        counterpart = max(inferred_fields, key=lambda inferred: _compute_similarity(field, inferred, saved_count))
        source_columns = list(map(field.get_source_columns, range(saved_count)))
        if _compute_similarity(field, counterpart, saved_count)[0]:
            counterparts.append(counterpart)
            source_columns += map(counterpart.get_source_columns, range(saved_count, source_count))
        source_columns += [[] for _ in range(len(source_columns), source_count)]
        fields.append(field.model_copy(update=build_column_settings(source_columns)))
    for inferred in inferred_fields:
        if inferred not in counterparts and any(map(inferred.get_source_columns, range(mapped_count, source_count))):
            fields.append(inferred)
    return config.model_copy(update={"fields": make_names_unique(fields)})


def _compute_similarity(field: Field, other: Field, source_count: int) -> tuple[float, bool]:
    """Return the Jaccard index of the two fields' columns, and as a tie-breaker whether they read the same part."""
    columns, other_columns = (
        {(index, column) for index in range(source_count) for column in compared.get_source_columns(index)}
        for compared in (field, other)
    )
    return len(columns & other_columns) / len(columns | other_columns), field.part == other.part
