"""Splits cells that hold several values. Each `split_…` function maps a String Series to a List(String) Series."""

from collections.abc import Sequence

import polars as pl

# Two telephone numbers have at least this many digits together.
MIN_PHONE_LIST_DIGIT_COUNT = 14
_SEVEN_DIGITS = r"[0-9](?:[ ().-]*[0-9]){6}"
_INTERNATIONAL_PHONE = r"^(?:\+|00)[^0-9]*(?:[0-9][^0-9]*){0,15}$"
_EMAIL = r"""[^\s;,:|/<>()\[\]"'@][^\s;,:|/<>()\[\]"@]*@[\w.-]*\w"""


def split_cells(cells: pl.Series, separators: Sequence[str]) -> pl.Series:
    """Split at `separators` and line breaks, and between the items of a list literal such as ["a", "b"]."""
    # The semicolon of a character reference such as &amp; separates nothing.
    text = cells.str.replace_all(r"(&#?\w{2,8});", "${1}")
    rows = text.str.contains(r"""^\[\s*["'].*["']\s*\]$""").arg_true()
    items = text[rows].str.replace_all(r"""^\[\s*["']|["']\s*\]$|["']\s*,\s*["']""", "\n")
    return _split_lines(text.scatter(rows, items).str.replace_many(list(separators), ["\n"]))


def split_phones(cells: pl.Series) -> pl.Series:
    """A slash or a space separates only complete numbers: both also occur within one, as in 030/123 4567."""
    text = cells.str.replace_all(r"""(?i)[;|,&\[\]"']|\b(?:or|and|oder|ou)\b""", "\n")
    text = text.str.replace_all(rf"({_SEVEN_DIGITS})[\s/]*(\(?\+|\([0-9]|\p{{L}})", "${1}\n${2}")
    # A replacement consumes the start of the next number, so every second boundary needs a second pass.
    for _ in range(2):
        text = text.str.replace_all(rf"({_SEVEN_DIGITS}) *(?:/| - ) *(\(?{_SEVEN_DIGITS})", "${1}\n${2}")
        text = text.str.replace_all(r"([0-9]{7}|[-.][0-9]{4}) +([0-9]{7}|[0-9]{3}[-.][0-9]{3}[-.])", "${1}\n${2}")
    return _split_lines(text).list.filter(pl.element().str.contains(_SEVEN_DIGITS))


def mark_phone_lists(cells: pl.Series) -> pl.Series:
    return cells.str.contains(rf"(?:[0-9][^0-9]*){{{MIN_PHONE_LIST_DIGIT_COUNT}}}") & ~cells.str.contains(
        _INTERNATIONAL_PHONE
    )


def split_emails(cells: pl.Series) -> pl.Series:
    return cells.str.extract_all(_EMAIL)


def mark_email_lists(cells: pl.Series) -> pl.Series:
    """Also marks one address in a list literal or after a display name."""
    return cells.str.contains(r"@[^@]*[@\]>]")


def mark_separated_lists(cells: pl.Series, separators: Sequence[str]) -> pl.Series:
    return cells.str.contains_any([*separators, "\n", "["])


def _split_lines(text: pl.Series) -> pl.Series:
    return text.str.extract_all(r"\S(?:[^\n]*\S)?")
