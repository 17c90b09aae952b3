"""Reads a gold file: pairs of names, each marked as a match or not."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from linkage.engine.errors import InputError
from linkage.engine.io.readers import ParsedTable, ReadOptions, read_table
from linkage.engine.io.readers.id_pairs import MATCH_VALUES
from linkage.engine.names.config import EntityType
from linkage.engine.names.languages import parse_language_code
from linkage.engine.text.dates import expand_digit_dates
from linkage.engine.text.partial_dates import parse_partial_dates

GOLD_COLUMNS = ("NAME1", "NAME1_LANG", "NAME2", "NAME2_LANG", "ENTITY_TYPE", "MATCH")
MAX_NAME_LENGTH = 1000
_MAX_REPORTED_ERRORS = 10


@dataclass(frozen=True)
class RowError:
    line: int
    cause: str


class GoldError(InputError):
    """The message lists the first row errors, and `row_errors` holds all of them."""

    def __init__(self, file_name: str, row_errors: list[RowError]) -> None:
        self.row_errors = row_errors
        lines = [f"{file_name}, line {error.line}: {error.cause}" for error in row_errors[:_MAX_REPORTED_ERRORS]]
        remainder = (
            [f"{len(row_errors) - _MAX_REPORTED_ERRORS:,} more problems follow."]
            if len(row_errors) > _MAX_REPORTED_ERRORS
            else []
        )
        super().__init__("\n".join(lines + remainder))


@dataclass(frozen=True)
class GoldPairs:
    entity_type: EntityType
    pairs: pl.DataFrame
    """line, name1, lang1, name2, lang2 ("" where blank) and match (null where blank)."""
    rows: pl.DataFrame
    """The raw rows of the file, including any additional columns."""

    @property
    def notices(self) -> list[str]:
        """Warnings that do not prevent an evaluation, but limit what its metrics mean."""
        date_notices = _check_ambiguous_dates(self.pairs) if self.entity_type == EntityType.DATE else []
        return _check_class_balance(self.pairs["match"]) + _check_label_conflicts(self.pairs) + date_notices


def read_gold(
    source: Path | bytes, name: str, options: ReadOptions | None = None, allow_blank: bool = False
) -> GoldPairs:
    """Read and validate a gold file. With `allow_blank`, MATCH may be empty, for pairs not yet labelled."""
    sheet = _read_sheet(source, name, options or ReadOptions())
    cells = sheet.values.select(
        *(pl.col(str(sheet.find_column(column))).fill_null("").alias(column) for column in GOLD_COLUMNS),
        line=sheet.lines,
    ).with_columns(pl.col("ENTITY_TYPE", "MATCH").str.to_uppercase())
    cells = cells.with_columns(pl.col("ENTITY_TYPE").replace("ORGANISATION", EntityType.ORGANIZATION.value))
    answers = {text.upper(): "Y" if match else "N" for text, match in MATCH_VALUES.items()}
    cells = cells.with_columns(pl.col("MATCH").replace(answers))
    if (cells["ENTITY_TYPE"] == EntityType.DATE.value).all():
        cells = cells.with_columns(expand_digit_dates(cells[name]).alias(name) for name in ("NAME1", "NAME2"))
    codes = {text: parse_language_code(text) for text in pl.concat([cells["NAME1_LANG"], cells["NAME2_LANG"]]).unique()}
    if row_errors := _find_row_errors(cells, [text for text, code in codes.items() if code is None], allow_blank):
        raise GoldError(name, row_errors)
    pairs = cells.select(
        "line",
        name1="NAME1",
        lang1=pl.col("NAME1_LANG").replace(codes),
        name2="NAME2",
        lang2=pl.col("NAME2_LANG").replace(codes),
        match=pl.when(pl.col("MATCH") != "").then(pl.col("MATCH") == "Y"),
    )
    return GoldPairs(EntityType(cells["ENTITY_TYPE"][0]), pairs, sheet.frame)


def _read_sheet(source: Path | bytes, name: str, options: ReadOptions) -> ParsedTable:
    sheet = read_table(source, name, options, expected=GOLD_COLUMNS)
    if missing := [column for column in GOLD_COLUMNS if sheet.find_column(column) is None]:
        cause = f"there is no column {' or '.join(missing)}. A gold file has the columns {', '.join(GOLD_COLUMNS)}."
        raise GoldError(name, [RowError(sheet.options.header_row or 1, cause)])
    if sheet.frame.is_empty():
        raise InputError(f"{name} has no name pairs.")
    return sheet


def _find_row_errors(cells: pl.DataFrame, unknown_codes: list[str], allow_blank: bool) -> list[RowError]:
    is_known_type = pl.col("ENTITY_TYPE").is_in([entity_type.value for entity_type in EntityType])
    file_type = cells.filter(is_known_type)["ENTITY_TYPE"].mode().sort().first()
    checks = [
        ("ENTITY_TYPE", ~is_known_type, f"it must be one of {', '.join(EntityType)}"),
        (
            "ENTITY_TYPE",
            is_known_type & (pl.col("ENTITY_TYPE") != str(file_type)),
            f"a file has one entity type, here {file_type!s}",
        ),
        ("MATCH", ~pl.col("MATCH").is_in(["Y", "N", ""] if allow_blank else ["Y", "N"]), "it must be Y or N"),
    ]
    for column in ("NAME1", "NAME2"):
        is_unknown = pl.col(f"{column}_LANG").is_in(unknown_codes)
        checks += [
            (column, pl.col(column) == "", "a pair needs two names"),
            (column, pl.col(column).str.len_chars() > MAX_NAME_LENGTH, f"the limit is {MAX_NAME_LENGTH:,} characters"),
            (f"{column}_LANG", is_unknown, "that is an unknown language code. Use ISO 639-3, such as eng, or nothing"),
        ]
    row_errors = [
        RowError(line, f"{column} is {_quote_value(value)}, but {rule}.")
        for column, is_invalid, rule in checks
        for line, value in cells.filter(is_invalid).select("line", column).iter_rows()
    ]
    return sorted(row_errors, key=lambda error: error.line)


def _quote_value(value: str) -> str:
    return f'"{value[:30]}{"…" * (len(value) > 30)}"' if value else "blank"


def _check_class_balance(match: pl.Series) -> list[str]:
    classes = match.drop_nulls().unique().to_list()
    if classes == [True]:
        return ["Every pair is marked Y, so precision says nothing. Add pairs that do not match."]
    if classes == [False]:
        return ["Every pair is marked N, so recall cannot be measured. Add pairs that match."]
    return []


def _check_ambiguous_dates(pairs: pl.DataFrame) -> list[str]:
    """Dates are parsed one pair at a time, as in production, so other rows do not resolve their order."""
    lines = [
        line
        for line, name1, lang1, name2, lang2 in pairs.drop("match").iter_rows()
        if len(parse_partial_dates(name1, lang1)) > 1 or len(parse_partial_dates(name2, lang2)) > 1
    ]
    if not lines:
        return []
    return [
        f"Pairs with a date whose day, month or year could be in another order: {len(lines):,}, the first on line "
        f"{lines[0]}. They are scored by the readings that agree best. To be sure, write 1990-02-01 or 1 Feb 1990."
    ]


def _check_label_conflicts(pairs: pl.DataFrame) -> list[str]:
    names = pl.col("name1", "name2").str.to_lowercase()
    groups = (
        pairs.drop_nulls("match")
        .group_by(first=pl.min_horizontal(names), second=pl.max_horizontal(names), maintain_order=True)
        .agg(yes=pl.col("line").filter("match").first(), no=pl.col("line").filter(~pl.col("match")).first())
        .drop_nulls()
    )
    notices = [
        f"Contradiction: the same pair is marked Y on line {match_line} and N on line {non_match_line}."
        for match_line, non_match_line in groups.select("yes", "no").head(_MAX_REPORTED_ERRORS).iter_rows()
    ]
    return notices + [f"{groups.height - _MAX_REPORTED_ERRORS:,} more pairs are marked both ways."] * (
        groups.height > _MAX_REPORTED_ERRORS
    )
