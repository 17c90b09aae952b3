"""Parses one complete or partial date, without the column that `dates` uses to resolve ambiguity."""

import re
from calendar import monthrange
from typing import NamedTuple

import polars as pl
from anyascii import anyascii

from linkage.engine.text.date_words import TIME_PATTERN, WEEKDAY_PATTERN, convert_number_words, load_month_numbers

UNKNOWN = -1
_MARKED = re.compile(r"(?:(\d+) ?[年년] ?)?(?:(\d+) ?[月월] ?)?(?:(\d+) ?[日号일])?")
# A year with at most one other number that is not zero.
_PARTIAL_DATE = r"^[^1-9]{0,15}(?:[12][0-9]{3}(?:\D[0-9]{1,2})?|[0-9]{1,2}\D[12][0-9]{3})(?:\D[^1-9]{0,15})?$"
_PART = re.compile(r"'?\d+(?:st|nd|rd|th|er)?|\?+|[a-z][a-z']*")


class PartialDate(NamedTuple):
    """Omitted parts are UNKNOWN. A year below 100 was written without its century."""

    year: int = UNKNOWN
    month: int = UNKNOWN
    day: int = UNKNOWN

    def is_valid(self) -> bool:
        if not (self.year < 100 or 1000 <= self.year < 3000) or self.month > 12:
            return False
        year = self.year if self.year >= 1000 else 2000
        return self.day <= (monthrange(year, self.month)[1] if self.month > 0 else 31)


def parse_partial_dates(text: str, language: str = "") -> list[PartialDate]:
    """Return the parse candidates of `text`, most probable first: 03/04/1985 has two."""
    text = convert_number_words(text[:100]).strip()
    if text and (marked := _MARKED.fullmatch(text)):
        dates = [PartialDate(*(int(part or UNKNOWN) for part in marked.groups()))]
    else:
        dates = _enumerate_part_orders(*_split_date(anyascii(text).lower()), language)
    dates = [PartialDate(date.year, date.month or UNKNOWN, date.day or UNKNOWN) for date in dates]
    return [date for date in dict.fromkeys(dates) if date.is_valid() and date != PartialDate()]


def format_partial_dates(values: pl.Series) -> pl.Series:
    """Return YYYYMM for a year and a month, YYYY for a year alone, and null for any other value."""
    values = values.set(~values.str.contains(_PARTIAL_DATE).fill_null(False), None)
    texts = {text: _format_partial_date(text) for text in values.drop_nulls().unique()}
    return values.replace_strict(texts, default=None, return_dtype=pl.String)


def _format_partial_date(text: str) -> str | None:
    for date in parse_partial_dates(text):
        if date.year >= 1000 and UNKNOWN in (date.month, date.day):
            return str(date.year) + ("" if date.month == UNKNOWN else f"{date.month:02}")
    return None


def _split_date(text: str) -> tuple[list[str], int | None]:
    """Return the numeric parts as written, with "?" for a masked part, and the month if it is named."""
    numbers, month = [], None
    for part in _PART.findall(re.sub(WEEKDAY_PATTERN, "", re.sub(TIME_PATTERN, " ", text).strip().removesuffix(".0"))):
        if digits := re.match(r"'?\d+", part):
            numbers.append(digits[0])
        elif not part.strip("?x") or part in ("dd", "mm", "yyyy"):
            numbers.append("?" * len(part))
        else:
            month = load_month_numbers().get(part, month)
    return numbers, month


def _enumerate_part_orders(numbers: list[str], month: int | None, language: str) -> list[PartialDate]:
    if month is None and len(numbers) == 1 and len(digits := numbers[0]) in (6, 8):
        split_indices = [(4, 6), (2, 4)] if len(digits) == 8 else [(2, 4)]
        return [
            date
            for a, b in split_indices
            for date in _enumerate_part_orders([digits[:a], digits[a:b], digits[b:]], None, language)
        ]
    # English uses both day-first and month-first order. Other languages put the day or the year first.
    three_part_orders = ["dmy", "mdy", "ymd"] if language in ("", "eng") else ["dmy", "ymd"]
    if language in ("zho", "cmn", "jpn", "kor", "hun"):
        three_part_orders.reverse()
    if len(numbers) == 3 and _parse_date_part(numbers[1]) > 12:
        three_part_orders = ["mdy", "ydm"]
    orders = (
        {1: ["d", "y"], 2: ["dy", "yd"]} if month else {1: ["y"], 2: ["dm", "md", "my", "ym"], 3: three_part_orders}
    )
    dates = []
    for order in orders.get(len(numbers), []):
        fields = dict(zip(order, numbers, strict=True))
        if all(len(text) <= 2 for field, text in fields.items() if field != "y") and len(fields.get("y", "..")) > 1:
            year, number, day = (_parse_date_part(fields.get(field, "?")) for field in "ymd")
            dates.append(PartialDate(year, month or number, day))
    return dates or ([PartialDate(month=month)] if month and not numbers else [])


def _parse_date_part(text: str) -> int:
    return UNKNOWN if text[0] == "?" or text == "0000" else int(text.lstrip("'"))
