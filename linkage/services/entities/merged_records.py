"""Merged records: one row per entity, by the project's merge rules and overrides."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import polars as pl
from django.contrib.auth.models import User
from django.db import transaction

from linkage.engine.entities.column_mapping import ColumnMapping, find_column_fields, map_merged_columns
from linkage.engine.entities.merge_settings import MergeRule, MergeSettings, describe_rules
from linkage.engine.entities.merging import ColumnParser, find_parser_warnings, merge_columns
from linkage.engine.entities.typed_columns import TypedColumn, ValueType, parse_typed_column
from linkage.models import Dataset, Grouping, MergeRules, Project, Run
from linkage.services import activity
from linkage.services.datasets import records
from linkage.services.entities import overrides
from linkage.services.runs import outputs

type SourceColumns = dict[str, str]
"""The column that supplies a merged column, by the side of each dataset that has one."""


@dataclass(frozen=True)
class MergedColumn:
    name: str
    rule_description: str
    rows: pl.DataFrame
    """A row per entity, sorted by id: entity_id, value, record (its source) and user (who overrode the rule)."""


def get_merge_settings(project: Project) -> MergeSettings:
    return (MergeRules.objects.filter(project=project).first() or MergeRules()).settings


@transaction.atomic
def save_merge_settings(run: Run, user: User, settings: MergeSettings) -> None:
    settings.check_references(build_column_mapping(run), [dataset.side for dataset in run.datasets])
    fields = settings.model_dump(mode="json")
    MergeRules.objects.update_or_create(project=run.project, defaults={"by_column": fields.pop("columns"), **fields})
    activity.log_activity(run.project, user, "changed the merge rules")


def build_column_mapping(run: Run) -> dict[str, SourceColumns]:
    """Map each merged column to its source columns."""
    return {
        name: {run.datasets[index].side: column for index, column in columns.items()}
        for name, columns in _map_columns_by_index(run).items()
    }


def _map_columns_by_index(run: Run) -> ColumnMapping:
    return map_merged_columns(
        outputs.get_run_config(run).fields,
        [dataset.name for dataset in run.datasets],
        [dataset.compared_columns for dataset in run.datasets],
    )


def get_mapped_value(record: records.Record, source_columns: SourceColumns) -> str | None:
    column = source_columns.get(record.dataset.side)
    return record.values[column] if column else None


def build_merged_columns(run: Run, snapshot: Grouping, members: pl.DataFrame) -> Iterator[MergedColumn]:
    """`members` are the rows of `snapshot` for all the records of some entities, in order."""
    mapping = build_column_mapping(run)
    settings = get_merge_settings(run.project).restrict_to_columns(mapping)
    sides, values = _load_mapped_values(run, mapping, members["record"])
    overridden = overrides.load_effective_overrides(snapshot)
    fields = find_column_fields(outputs.get_run_config(run).fields, _map_columns_by_index(run))
    members = members.with_columns(source=sides)
    for name, rows in merge_columns(members, values, settings, _get_parser(run, mapping), fields):
        rows = rows.with_columns(user=pl.lit(None, pl.String))
        if name in overridden["column"]:
            record_values = members.select("record", record_value=values[name])
            replacements = overridden.filter(column=name).join(record_values, on="record", how="left")
            value = pl.when(pl.col("record").is_null()).then("value").otherwise("record_value")
            rows = rows.update(replacements.with_columns(value=value), on="entity_id", include_nulls=True)
        yield MergedColumn(name, _describe_column_rules(settings, name), rows)


def describe_applied_rules(run: Run) -> dict[str, str]:
    """Return the description of each merged column's rules, without those that the data cannot support."""
    settings = get_merge_settings(run.project).restrict_to_columns(build_column_mapping(run))
    return {name: _describe_column_rules(settings, name) for name in settings.columns}


def get_merge_warnings(run: Run) -> list[str]:
    """Describe the rules that cannot be applied, and the values that they cannot parse with certainty."""
    mapping, settings = build_column_mapping(run), get_merge_settings(run.project)
    warnings = [
        f"“{rule.label}” goes by the column “{column}”, which this version of the data lacks. "
        f"The next rule, or else “{MergeRule.MOST_COMMON.label}”, is applied in its place."
        for rule, column in settings.find_unavailable_rules(mapping).items()
    ]
    return warnings + find_parser_warnings(settings.restrict_to_columns(mapping), _get_parser(run, mapping))


def _describe_column_rules(settings: MergeSettings, name: str) -> str:
    first_column = settings.get_group(name)[0]
    return describe_rules(settings.get_rules(name)) if first_column == name else f"Together with {first_column}"


def _get_parser(run: Run, mapping: dict[str, SourceColumns]) -> ColumnParser:
    def parse_column(name: str, value_type: ValueType) -> TypedColumn:
        sources = tuple((dataset, mapping[name].get(dataset.side)) for dataset in run.datasets)
        return _parse_stored_column(sources, value_type, run.datasets[0].records_file)

    return parse_column


@lru_cache(maxsize=8)
def _parse_stored_column(
    sources: tuple[tuple[Dataset, str | None], ...], value_type: ValueType, records_file: str
) -> TypedColumn:
    """`records_file` is part of the cache key, because the id of a deleted dataset can be reused."""
    return parse_typed_column(
        [dataset.name for dataset, _ in sources],
        [records.scan_compared_values(dataset) for dataset, _ in sources],
        {index: column for index, (_, column) in enumerate(sources) if column},
        value_type,
    )


def _load_mapped_values(
    run: Run, mapping: dict[str, SourceColumns], record_indices: pl.Series
) -> tuple[pl.Series, dict[str, pl.Series]]:
    """Return each record's side, and the records' values by merged column."""
    parts = []
    for dataset, record_range in zip(run.datasets, run.pair_space.record_ranges, strict=True):
        is_in_source = record_indices.is_between(record_range.start, record_range.stop, closed="left")
        rows = (record_indices.filter(is_in_source) - record_range.start).cast(pl.UInt32)
        cells = {
            f"m{index}": records.select_cell(dataset, columns[dataset.side])
            if dataset.side in columns
            else pl.lit(None, pl.String)
            for index, columns in enumerate(mapping.values())
        }
        selected = records.scan_rows(dataset, rows)
        parts.append(selected.with_columns(side=pl.lit(dataset.side), **cells).select("side", *cells))
    sides, *values = pl.concat(parts).collect()
    return sides, dict(zip(mapping, values, strict=True))
