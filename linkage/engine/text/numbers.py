"""Parses numbers in common notations. The decimal separator is inferred per column."""

import polars as pl

from linkage.engine.text.folding import fold_to_ascii

_CURRENCY_CODES = "usd|eur|gbp|chf|jpy|cny|inr|cad|aud|nzd|sek|nok|dkk|pln|czk|brl|kr|zł|kč"
_CURRENCY = rf"(?i)[a-z]{{0,3}}\p{{Sc}}|%$|(?:{_CURRENCY_CODES})\.?"


def parse_numbers(values: pl.Series) -> pl.Series:
    """Each value as a float, or null."""
    return normalize_numerals(values).cast(pl.Float64, strict=False)


def normalize_numerals(values: pl.Series) -> pl.Series:
    """Each number as exact text with a decimal point and no grouping, or null.

    A comma separates thousands unless more values parse with a decimal comma.
    """
    text = (
        fold_to_ascii(values.str.replace_all(_CURRENCY, ""))
        .str.strip_chars()
        .str.replace(r"^\(\s*(.*?)\s*\)$|^(.*[0-9])-$|^-\s*(.*)$", "-${1}${2}${3}")
    )
    point, comma = (
        _parse_with_separators(text, decimal=".", thousands=","),
        _parse_with_separators(text, decimal=",", thousands="."),
    )
    return (comma.fill_null(point) if comma.count() > point.count() else point.fill_null(comma)).alias(values.name)


def _parse_with_separators(text: pl.Series, decimal: str, thousands: str) -> pl.Series:
    group_separator = rf"[{thousands}\s']"
    integer_part = (
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:{group_separator}[0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})"
    )
    is_number = text.str.contains(rf"^[+-]?{integer_part}(?:[{decimal}][0-9]*)?(?:[eE][+-]?[0-9]{{1,2}})?$")
    numeral = text.str.replace_all(group_separator, "").str.replace(decimal, ".", literal=True)
    return pl.select(pl.when(is_number, numeral.str.contains(r"^[+-]?\.?[0-9]")).then(numeral)).to_series()
