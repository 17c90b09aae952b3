"""Parses columns of dates in common formats. An ambiguous value is resolved by the rest of its column."""

import polars as pl

from linkage.engine.text.date_words import (
    TIME_PATTERN,
    WEEKDAY_PATTERN,
    build_number_word_pattern,
    convert_number_words,
    load_month_numbers,
)
from linkage.engine.text.folding import fold_to_ascii

DATE_ORDERS = ("dmy", "mdy", "ymd")
CENTURY_PIVOT = "30"  # As in Excel, 29 is 2029 and 30 is 1930.
MIN_SERIAL_DATE, UNIX_EPOCH_SERIAL = 2200, 25_569
_DAY, _MONTH, _YEAR = "(?:0?[1-9]|[12][0-9]|3[01])", "(?:0?[1-9]|1[0-2])", "(?:1[0-9]|2[01])[0-9]{2}"
# `parse_dates` parses every value that matches, whatever else its column holds.
VALID_NUMERIC_DATE = rf"^(?:{_YEAR}[./-]{_MONTH}[./-]{_DAY}|(?:{_DAY}[./-]{_MONTH}|{_MONTH}[./-]{_DAY})[./-]{_YEAR})$"

# 年, 月, 년 and 월, once they are folded
_YEAR_OR_MONTH_MARK = r"([0-9]) ?(?:nian|yue|nyeon|wol)"
_TWO_NUMBERS = r"[0-9][^0-9]+[0-9]|[0-9]{8}"
_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$"
_COMPACT = r"^[0-9]{8}(?:\.0)?$"
_SEPARATOR = r"[\s,./\-]"
_NUMERIC = rf"^(?<a>[0-9]{{1,4}})(?<separator>{_SEPARATOR})\s*(?<b>[0-9]{{1,2}}){_SEPARATOR}\s*(?<c>[0-9]{{1,4}})\.?$"
# Words beside three numbers, such as a weekday. Only a four-digit year shows that this is not a code.
_AMONG_WORDS = (
    r"^(?:[a-z'-]{2,}[.,]* +)?([0-9]{4}(?:[./-] ?[0-9]{1,2}){2}|(?:[0-9]{1,2}[./-] ?){2}[0-9]{4})[a-z(). ]{0,14}$"
)
_WITH_MONTH_NAME = r"^[^0-9]{0,30}(?<a>[0-9]{1,4})[^0-9]{1,24}(?<b>[0-9]{1,4})[^0-9]{0,16}$"


def parse_dates(values: pl.Series) -> pl.Series:
    """Each value as YYYYMMDD, or null. The order is day-first unless the values show otherwise."""
    candidates = parse_date_candidates(values)
    return resolve_centuries(
        candidates["dmy"], candidates["has_short_year"], candidates.filter(~pl.col("has_short_year"))["dmy"]
    ).alias(values.name)


def parse_date_candidates(values: pl.Series) -> pl.DataFrame:
    """One column of YYYYMMDD strings per entry of DATE_ORDERS. They differ only where the order is ambiguous.

    `has_short_year` marks a two-digit year, and `is_outlier` a value that contradicts the column's dominant order.
    If at least half of the dates are valid, an invalid one such as 1926-13-28 keeps its components.
    """
    is_numeric = values.str.contains(r"^[0-9./\-]*$").all()
    text = values if is_numeric else fold_to_ascii(_convert_number_words(values)).str.strip_chars()
    text = text.set(~text.str.contains(_TWO_NUMBERS), None)
    if not is_numeric:
        text = (
            text.str.replace(TIME_PATTERN, " ")
            .str.replace_all(_YEAR_OR_MONTH_MARK, "${1}-")
            .str.replace(WEEKDAY_PATTERN, "")
        )
        text = text.str.strip_chars().str.replace(_AMONG_WORDS, "${1}")
    candidates = {order: values.clear(len(values)) for order in DATE_ORDERS} | {
        "is_outlier": pl.repeat(False, len(text), eager=True)
    }
    for pattern, parse in {
        _ISO: _parse_iso_dates,
        _COMPACT: _parse_compact_dates,
        _NUMERIC: _parse_numeric_dates,
        _WITH_MONTH_NAME: _parse_month_name_dates,
    }.items():
        if candidates["dmy"].null_count() == text.null_count():
            break
        rows = (text.str.contains(pattern) & candidates["dmy"].is_null()).arg_true()
        for column in parse(text[rows]) if len(rows) else []:
            candidates[column.name].scatter(rows, column)
    is_valid = _is_valid_date(pl.col(DATE_ORDERS))
    has_short_year = ~text.str.contains("[0-9]{4}").fill_null(True)
    return pl.DataFrame(candidates).with_columns(
        pl.when(is_valid | (is_valid.mean() >= 0.5)).then(pl.col(DATE_ORDERS)), has_short_year=has_short_year
    )


def resolve_centuries(dates: pl.Series, has_short_year: pl.Series, full_year_dates: pl.Series) -> pl.Series:
    """Moves a two-digit year to the other century if more of `full_year_dates` have it in that century."""
    if not has_short_year.any() or not full_year_dates.count():
        return dates
    counts = dict(full_year_dates.drop_nulls().str.head(4).alias("year").value_counts().rows())
    alternative_years = {f"{a}{year:02}": f"{b}{year:02}" for year in range(100) for a, b in ((19, 20), (20, 19))}
    replacements = {
        year: alternative
        for year, alternative in alternative_years.items()
        if counts.get(alternative, 0) > counts.get(year, 0)
    }
    return (dates.str.head(4).replace(replacements) + dates.str.slice(4)).zip_with(has_short_year, dates)


def expand_digit_dates(values: pl.Series) -> pl.Series:
    """Rewrites Excel serial dates and six-digit dates with separators. Only for a column known to hold dates."""
    majority_count = values.count() / 2
    # Six digits that all begin like a year are a year and a month.
    if values.str.contains(r"^[0-9]{6}$").sum() > majority_count and not values.str.contains("^(?:19|20)").all():
        return values.str.replace(r"^([0-9]{2})([0-9]{2})([0-9]{2})$", "$1-$2-$3")
    days = values.str.extract(r"^([0-9]{1,5})(?:[.,][0-9]+)?$").cast(pl.Int32)
    if (days >= MIN_SERIAL_DATE).sum() <= majority_count:
        return values
    return (days - UNIX_EPOCH_SERIAL).cast(pl.Date).cast(pl.String).fill_null(values)


def _convert_number_words(values: pl.Series) -> pl.Series:
    rows = values.str.contains(build_number_word_pattern()).arg_true()
    return values.clone().scatter(rows, pl.Series(map(convert_number_words, values[rows]), dtype=pl.String))


def _parse_iso_dates(text: pl.Series) -> pl.DataFrame:
    return pl.DataFrame(dict.fromkeys(DATE_ORDERS, text.str.replace_all("-", "", literal=True)))


def _parse_numeric_dates(text: pl.Series) -> pl.DataFrame:
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    is_year_first = a.str.len_bytes() == 4
    orders = {"dmy": _format_date(c, b, a), "mdy": _format_date(c, a, b), "ymd": _format_date(a, b, c)}
    parts = text.str.extract_groups(_NUMERIC).struct.unnest().with_columns(**orders)
    is_valid = {order: pl.col(f"{order} is valid") for order in DATE_ORDERS}
    # One column can mix formats, as in 28.08.1926 and 8/28/1926, so the order is inferred per separator.
    valid_counts = {order: is_valid[order].sum().over("separator", is_year_first) for order in DATE_ORDERS}
    is_dominant = {order: pl.col(f"{order} is dominant") for order in DATE_ORDERS}
    parts = parts.with_columns(
        _is_valid_date(pl.col(DATE_ORDERS)).fill_null(False).name.suffix(" is valid")
    ).with_columns(
        (valid_counts[order] == pl.max_horizontal(valid_counts.values())).alias(f"{order} is dominant")
        for order in DATE_ORDERS
    )

    def select_order(preferred: str) -> pl.Expr:
        """A value that is invalid in the dominant order is parsed in any order that makes it valid."""
        return pl.coalesce(
            pl.when(is_year_first).then("ymd"),
            *(pl.when(is_dominant[order] & is_valid[order]).then(order) for order in (preferred, *DATE_ORDERS)),
            *(pl.when(is_valid[order]).then(order) for order in (preferred, *DATE_ORDERS)),
            *(pl.when(is_dominant[order]).then(order) for order in DATE_ORDERS),
        )

    # Where two orders tie, the values that are valid only in the second are the outliers.
    is_in_dominant_order = pl.coalesce(pl.when(is_dominant[order]).then(is_valid[order]) for order in DATE_ORDERS)
    return parts.select(
        **{order: select_order(order) for order in DATE_ORDERS},
        is_outlier=~is_in_dominant_order & (is_valid["dmy"] | is_valid["mdy"]),
    )


def _parse_compact_dates(text: pl.Series) -> pl.DataFrame:
    digits = pl.col("digits")
    first, second, year = digits.str.slice(0, 2), digits.str.slice(2, 2), digits.str.slice(4)
    dates = text.str.head(8).to_frame("digits").select(ymd=digits, dmy=year + second + first, mdy=year + first + second)
    valid_counts = dates.select(_is_valid_date(pl.all()).sum()).row(0, named=True)
    return dates.select(
        **{order: max(["ymd", order, *DATE_ORDERS], key=valid_counts.__getitem__) for order in DATE_ORDERS}
    )


def _parse_month_name_dates(text: pl.Series) -> pl.DataFrame:
    """Two numbers and a month name. The last matching word is the month, since a weekday can match too."""
    a, b, words = pl.col("a"), pl.col("b"), pl.col("words")
    month_by_name = (
        words.list.eval(pl.element().replace_strict(load_month_numbers(), default=None)).list.drop_nulls().list.last()
    )
    month_by_prefix = pl.when(words.list.len() == 1).then(
        words.list.first().str.head(3).replace_strict(load_month_numbers(), default=None)
    )
    parts = (
        text.str.extract_groups(_WITH_MONTH_NAME).struct.unnest().with_columns(words=text.str.extract_all("[a-z']+"))
    )
    parts = parts.with_columns(month=month_by_name.fill_null(month_by_prefix).cast(pl.String))
    date = (
        pl.when(a.cast(pl.Int32) > 31)
        .then(_format_date(a, pl.col("month"), b))
        .otherwise(_format_date(b, pl.col("month"), a))
    )
    return pl.DataFrame(dict.fromkeys(DATE_ORDERS, parts.select(date).to_series()))


def _format_date(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    century = pl.when(year < CENTURY_PIVOT).then(pl.lit("20")).otherwise(pl.lit("19"))
    full_year = pl.when(year.str.len_bytes() == 2).then(century + year).when(year.str.len_bytes() == 4).then(year)
    return pl.when(day.str.len_bytes() <= 2).then(full_year + month.str.zfill(2) + day.str.zfill(2))


def _is_valid_date(date: pl.Expr) -> pl.Expr:
    return date.str.contains(r"^(?:1[0-9]|2[01])[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])$")
