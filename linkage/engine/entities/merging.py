"""Survivorship: computes each value of an entity's merged record from the values of its records."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import MAX_PREC, Decimal, localcontext

import polars as pl

from linkage.engine.data.schema import FieldSchema
from linkage.engine.entities.merge_settings import MergeRule, MergeSettings
from linkage.engine.entities.typed_columns import TypedColumn, ValueType
from linkage.engine.preprocessing.normalizers import normalize_values
from linkage.engine.preprocessing.raw_values import split_values

type ColumnParser = Callable[[str, ValueType], TypedColumn]
"""Applies `parse_typed_column` to a merged column, which it finds by name."""

VALUE_SEPARATOR = "; "
_VALUE_TYPES: dict[MergeRule, ValueType] = {
    MergeRule.MINIMUM: "inferred",
    MergeRule.MAXIMUM: "inferred",
    MergeRule.SUM: "number",
}
_NO_RECORD = pl.lit(None, pl.Int32)


def merge_columns(
    members: pl.DataFrame,
    values: Mapping[str, pl.Series],
    settings: MergeSettings,
    parse_column: ColumnParser,
    fields: Mapping[str, FieldSchema],
) -> Iterator[tuple[str, pl.DataFrame]]:
    """Yield each column with a row per entity, sorted by id: entity_id, value and the record that supplies it, if one.

    `members` has record, entity_id and source for all the records of some entities, and is aligned with `values`.
    `settings` must be restricted to the columns of `values`. `fields` is from `find_column_fields`.
    """
    # Most entities have one record, which needs no ranking.
    is_competing = members["entity_id"].is_duplicated()
    competing_rows = is_competing.arg_true()
    competing_values = {column: cells[competing_rows] for column, cells in values.items()}
    ranks = pl.zeros(len(members), pl.UInt32, eager=True)
    ranks.scatter(competing_rows, rank_records(list(competing_values.values())))
    members = members.select("record", "entity_id", "source", rank=ranks)
    first_rows = members.with_row_index("row").unique("entity_id").sort("entity_id")["row"]
    competing_members, contested_indices = members[competing_rows], is_competing[first_rows].arg_true()

    def compute_sort_key(rule: MergeRule, column: str) -> pl.Expr | pl.Series:
        match rule:
            case MergeRule.LONGEST:
                return pl.col("length")
            case MergeRule.NEWEST if settings.date_column:
                return parse_column(settings.date_column, "date").ranks.gather(members["record"])
            case MergeRule.PREFERRED:
                return _rank_sources(values.get(settings.source_column, members["source"]), settings.sources)
            case MergeRule.MINIMUM | MergeRule.MAXIMUM:
                ranks = parse_column(column, _VALUE_TYPES[rule]).ranks.gather(members["record"])
                return -ranks if rule == MergeRule.MINIMUM else ranks
        return pl.col("count")

    for column, cells in values.items():
        rules, group = settings.get_rules(column), settings.get_group(column)
        if rules == [MergeRule.SUM]:
            yield column, sum_values(members, parse_column(column, "number").numerals.gather(members["record"]))
        elif rules == [MergeRule.ALL_VALUES]:
            yield column, collect_distinct_values(members, cells, fields.get(column))
        else:
            sort_keys = [compute_sort_key(rule, group[0]) for rule in rules]
            sort_keys = [key[competing_rows] if isinstance(key, pl.Series) else key for key in sort_keys]
            selected_indices = select_member_rows(
                competing_members, [competing_values[name] for name in group], sort_keys
            )
            rows = first_rows.clone().scatter(contested_indices, competing_rows[selected_indices])
            selected = members.with_columns(value=cells)[rows]
            yield (
                column,
                selected.select("entity_id", "value", record=pl.when(pl.col("value").is_not_null()).then("record")),
            )


def find_parser_warnings(settings: MergeSettings, parse_column: ColumnParser) -> list[str]:
    """Describe the cells that the rules cannot parse, and the assumptions made about dates."""
    columns: list[tuple[str, ValueType]] = [(settings.date_column, "date")] if settings.date_column else []
    columns += [
        (settings.get_group(column)[0], _VALUE_TYPES[rule])
        for column in settings.columns
        for rule in settings.get_rules(column)
        if rule in _VALUE_TYPES
    ]
    return list(
        dict.fromkeys(warning for column in dict.fromkeys(columns) for warning in parse_column(*column).warnings)
    )


def rank_records(columns: Sequence[pl.Series]) -> pl.Series:
    """Rank records by completeness and then by content, so that the order of the input has no effect."""
    frame = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
    completeness = frame.with_columns(
        value_count=pl.sum_horizontal(pl.all().is_not_null()), length=pl.sum_horizontal(pl.all().str.len_chars())
    )
    ordered = completeness.with_row_index().sort(
        "value_count", "length", *frame.columns, descending=True, maintain_order=True
    )
    return ordered["index"].arg_sort().alias("rank")


def select_member_rows(
    members: pl.DataFrame, group: Sequence[pl.Series], sort_keys: Sequence[pl.Expr | pl.Series]
) -> pl.Series:
    """Return the row index in `members` that supplies the columns `group` of each entity, in order of the ids.

    The highest `sort_keys` win, among the records with any value. Ties go by completeness, frequency and rank.
    """
    cells = {f"value_{index}": column for index, column in enumerate(group)}
    keys = {f"key_{index}": key for index, key in enumerate(sort_keys)}
    return (
        members.lazy()
        .with_row_index("row")
        .with_columns(**cells)
        .with_columns(
            value_count=pl.sum_horizontal(pl.col(*cells).is_not_null()),
            length=pl.sum_horizontal(pl.col(*cells).str.len_chars()),
            count=pl.len().over("entity_id", *cells),
        )
        .with_columns(**keys, has_value=pl.col("value_count") > 0)
        .sort(
            ["entity_id", "has_value", *keys, "value_count", "count", "rank"],
            descending=[False, *[True] * (len(keys) + 3), False],
            nulls_last=True,
        )
        .filter(pl.col("entity_id").is_first_distinct())
        .select("row")
        .collect()
        .to_series()
    )


def collect_distinct_values(members: pl.DataFrame, cells: pl.Series, field: FieldSchema | None) -> pl.DataFrame:
    """Join each entity's values, the most frequent first. A cell that `field` reads as a list gives each of its items.

    Values that differ only in case or spacing count as one, as do two formats of a phone number.
    """
    values, cell_indices = split_values(cells, field) if field else (cells, None)
    values = values.str.strip_chars().replace("", None)
    keys = values.str.to_lowercase().str.replace_all(r"\s", "")
    if field and field.type == "phone":
        keys = normalize_values(values, "phone").replace("", None).fill_null(keys)
    distinct_values = (
        (members if cell_indices is None else members[cell_indices])
        .with_columns(value=values, key=keys)
        .with_columns(count=pl.len().over("entity_id", "key"))
        .sort("entity_id", "count", "rank", descending=[False, True, False], maintain_order=True)
        .unique(["entity_id", "key"], keep="first", maintain_order=True)
    )
    joined = distinct_values.group_by("entity_id", maintain_order=True).agg(pl.col("value").str.join(VALUE_SEPARATOR))
    return joined.with_columns(pl.col("value").replace("", None), record=_NO_RECORD)


def sum_values(members: pl.DataFrame, numerals: pl.Series) -> pl.DataFrame:
    """Add each entity's numbers exactly. The sum has as many decimal places as the most precise of them."""
    terms = (
        members.with_columns(value=numerals).group_by("entity_id").agg(pl.col("value").drop_nulls()).sort("entity_id")
    )
    with localcontext(prec=MAX_PREC):
        sums = [f"{sum(map(Decimal, values)):f}" if values else None for values in terms["value"].to_list()]
    return terms.with_columns(value=pl.Series(sums, dtype=pl.String), record=_NO_RECORD)


def _rank_sources(sources: pl.Series, preferred_sources: Sequence[str]) -> pl.Series:
    ranks = {source.lower(): -index for index, source in reversed(list(enumerate(preferred_sources)))}
    return sources.str.to_lowercase().replace_strict(ranks, default=None, return_dtype=pl.Int32)
