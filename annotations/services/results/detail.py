"""The records and the merged record of one entity."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from annotations.services.results import browsing
from annotations.services.results.entities import CurrentResult
from linkage.engine.comparing.fields import Field
from linkage.models.source import SOURCE_KEYS
from linkage.services.datasets import records
from linkage.services.entities import merged_records
from linkage.services.runs import outputs

MAX_VALUE_OPTIONS = 20
# Spaces, and punctuation that is not followed by a digit, as a sign or a decimal point is.
INSIGNIFICANT_CHARACTERS = re.compile(r"\s|[.,;:'’\"()-](?!\d)")


class MemberCell(NamedTuple):
    value: str | None
    is_different: bool = False
    """Whether it differs from the merged record's value in more than formatting."""
    is_absent: bool = False
    """Whether the record's source has no such column."""


@dataclass(frozen=True)
class EntityMember:
    record_index: int
    record: records.Record
    cells: list[MemberCell]
    strongest_link: dict[str, Any] | None
    """Within the entity: probability, match and the `neighbour` record."""


@dataclass(frozen=True)
class ValueVariant:
    value: str
    records: list[records.Record]
    """The members that have this value, apart from formatting."""


@dataclass(frozen=True)
class MergedValue:
    column: str
    value: str | None
    rule_description: str
    source_record: records.Record | None
    overridden_by: str | None
    options: list[tuple[str, int]]
    """The members' distinct values, each with the index of a record that has it."""
    variants: list[ValueVariant]
    """The members disagree if there are several."""


def load_entity_detail(
    result: CurrentResult, members: pl.DataFrame, displayed_indices: list[int], links: pl.DataFrame
) -> tuple[list[EntityMember], list[MergedValue]]:
    """Return the members at `displayed_indices`, and the merged record of all `members`."""
    mapping = merged_records.build_column_mapping(result.run)
    columns = list(merged_records.build_merged_columns(result.run, result.snapshot, members))
    strongest_links = _select_strongest_links(links, members, displayed_indices)
    source_indices = [index for column in columns for index in column.rows["record"].drop_nulls()]
    records_by_index = records.load_records_by_index(
        result.run.datasets, [*displayed_indices, *source_indices, *strongest_links["neighbour"]]
    )
    cells: dict[int, list[MemberCell]] = {index: [] for index in displayed_indices}
    merged_values, fields = [], outputs.get_run_config(result.run).fields
    for column in columns:
        value, source_index, overridden_by = column.rows.select("value", "record", "user").row(0)
        index_by_value: dict[str, int] = {}
        variants: dict[str, ValueVariant] = {}
        for index in displayed_indices:
            cell = merged_records.get_mapped_value(records_by_index[index], mapping[column.name])
            if records_by_index[index].dataset.side in mapping[column.name]:
                cells[index].append(MemberCell(cell, _strip_formatting(cell) != _strip_formatting(value)))
            else:
                cells[index].append(_build_joined_cell(records_by_index[index], mapping[column.name], fields))
            if cell:
                index_by_value.setdefault(cell, index)
                variants.setdefault(_strip_formatting(cell), ValueVariant(cell, [])).records.append(
                    records_by_index[index]
                )
        options = sorted(index_by_value.items())[:MAX_VALUE_OPTIONS]
        source_record = records_by_index.get(source_index)
        merged_values.append(
            MergedValue(
                column.name,
                value,
                column.rule_description,
                source_record,
                overridden_by,
                options,
                list(variants.values()),
            )
        )
    links_by_index = {
        link["record"]: link | {"neighbour": records_by_index[link["neighbour"]]} for link in strongest_links.to_dicts()
    }
    displayed_members = [
        EntityMember(index, records_by_index[index], cells[index], links_by_index.get(index))
        for index in displayed_indices
    ]
    return displayed_members, merged_values


def _build_joined_cell(
    record: records.Record, source_columns: merged_records.SourceColumns, fields: list[Field]
) -> MemberCell:
    """For a column that the record's source lacks, return its parts, such as the two names in a full name."""
    side, column = next(iter(source_columns.items()))
    for field in fields:
        parts = field.get_source_columns(record.dataset.source_index)
        if len(parts) > 1 and field.get_source_columns(SOURCE_KEYS.index(side)) == [column]:
            return MemberCell(" ".join(filter(None, map(record.values.get, parts))))
    return MemberCell(None, is_absent=True)


def _strip_formatting(value: str | None) -> str:
    return INSIGNIFICANT_CHARACTERS.sub("", value or "").casefold()


def _select_strongest_links(links: pl.DataFrame, members: pl.DataFrame, record_indices: list[int]) -> pl.DataFrame:
    internal_links = browsing.to_directed_links(links).filter(
        pl.col("record").is_in(record_indices),
        pl.col("neighbour").is_in(members["record"].implode()),
        pl.col("match").fill_null(True),
    )
    return internal_links.sort("match", "probability", descending=True, nulls_last=True).unique("record", keep="first")
