"""Formats a workbook's serial dates by a date format code."""

import re
from collections.abc import Mapping
from locale import windows_locale

import polars as pl
from babel import Locale, localedata

from linkage.engine.io.readers.workbooks.format_codes import get_literal_text, tokenize_sections

_ISO_FORMAT = "yyyy-mm-dd hh:mm:ss"
_UNIT = re.compile(r"[ymdhs]+|\[(h+|m+|s+)\]")
_LOCALE = re.compile(r"\[\$[^]-]*-(?:([0-9a-f]{1,8})|([a-z]+)[^],]*(?:,([0-9a-f]+))?)\]", re.IGNORECASE)
_MILLISECONDS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000}
_DAYS_TO_1970 = {1900: 25_569, 1904: 24_107}


def format_iso_dates(serials: pl.Series, code: str, epoch_year: int) -> pl.Series:
    """Each value as an ISO date, date and time, or duration."""
    units = {token.lower() for token in tokenize_sections(code)[0] if _UNIT.fullmatch(token.lower())}
    elapsed = any(unit[0] == "[" for unit in units)
    is_time_only = elapsed | (serials.is_between(0, 1, closed="left") & (not any(unit[0] == "y" for unit in units)))
    dates = format_displayed_dates(serials, _ISO_FORMAT, epoch_year).str.strip_suffix(" 00:00:00")
    return (
        format_displayed_dates(serials, "[hh]:mm:ss", epoch_year).zip_with(is_time_only, dates)
        if is_time_only.any()
        else dates
    )


def is_gregorian(code: str) -> bool:
    """Era years and the Buddhist and Hijri calendars are selected by a format letter or by the locale code."""
    locale_match = _LOCALE.search(code)
    calendar = (
        int(locale_match[1][:-4] or "0", 16)
        if locale_match and locale_match[1]
        else int((locale_match and locale_match[3]) or "0", 16)
    )
    return calendar & 0xFF in (0, 1, 2) and not {"b", "e", "g"} & set(map(str.lower, tokenize_sections(code)[0]))


def format_displayed_dates(serials: pl.Series, code: str, epoch_year: int) -> pl.Series:
    tokens = tokenize_sections(code)[0]
    decimals = max((len(token) - 1 for token in tokens if token.startswith(".0")), default=0)
    step = 10 ** (3 - decimals)
    elapsed = (serials * (_MILLISECONDS["d"] / step)).round(mode="half_away_from_zero").cast(pl.Int64) * step
    # Excel counts 1900 as a leap year, so serial dates before 1 March 1900 are off by one.
    leap_day_offset = serials.is_between(1, 60, closed="left").cast(pl.Int64) * (epoch_year == 1900)
    moment = (elapsed + (leap_day_offset - _DAYS_TO_1970[epoch_year]) * _MILLISECONDS["d"]).cast(pl.Datetime("ms"))
    locale = _get_locale(code)
    parts = [_format_token(tokens, index, locale) for index in range(len(tokens))]
    return pl.DataFrame({"elapsed": elapsed, "moment": moment}).with_columns(text=pl.concat_str(parts))["text"]


def _get_locale(code: str) -> Locale:
    locale_match = _LOCALE.search(code)
    tag = locale_match and (windows_locale.get(int(locale_match[1][-4:], 16)) if locale_match[1] else locale_match[2])
    language = (tag or "en").partition("_")[0].lower()
    return Locale(language if localedata.exists(language) else "en")


def _format_token(tokens: list[str], index: int, locale: Locale) -> pl.Expr:
    lowercase_tokens = [token.lower() for token in tokens]
    token, moment = lowercase_tokens[index], pl.col("moment").dt
    width = "abbreviated" if len(token) == 3 else "wide"
    if token in ("am/pm", "a/p"):
        before, after = (token.upper() if token == "am/pm" else tokens[index]).split("/")
        return pl.when(moment.hour() < 12).then(pl.lit(before)).otherwise(pl.lit(after))
    if token.startswith(".0"):
        return "." + _pad_with_zeros(moment.millisecond(), 3).str.head(len(token) - 1)
    if token.startswith(("ddd", "aaa")):
        return _look_up_name(moment.weekday() - 1, locale.days["format"][width])
    if token.startswith("mmm"):
        # Slavic languages inflect the month beside a day.
        months = locale.months["format" if {"d", "dd"} & set(lowercase_tokens) else "stand-alone"]
        return _look_up_name(moment.month(), months["narrow" if len(token) == 5 else width])
    if not _UNIT.fullmatch(token):
        return pl.lit(get_literal_text(tokens[index]))
    if token[0] == "[":
        return _pad_with_zeros(pl.col("elapsed") // _MILLISECONDS[token[1]], len(token) - 2)
    if token[0] == "y":
        return _pad_with_zeros(moment.year(), 4).str.tail(2 if len(token) < 3 else 4)
    numbers = {
        "d": moment.day(),
        "h": (moment.hour() + 11) % 12 + 1 if {"am/pm", "a/p"} & set(lowercase_tokens) else moment.hour(),
        "m": moment.minute() if _is_minute(lowercase_tokens, index) else moment.month(),
        "s": moment.second(),
    }
    return _pad_with_zeros(numbers[token[0]], min(len(token), 2))


def _is_minute(tokens: list[str], index: int) -> bool:
    """The letter m is the month, except after hours or before seconds."""
    before, after = (
        "".join(token.strip("[")[0] for token in neighbours if _UNIT.fullmatch(token))
        for neighbours in (tokens[:index], tokens[index + 1 :])
    )
    return before.endswith("h") or after.startswith("s")


def _pad_with_zeros(number: pl.Expr, digits: int) -> pl.Expr:
    return number.cast(pl.String).str.zfill(digits)


def _look_up_name(number: pl.Expr, names: Mapping[int, str]) -> pl.Expr:
    return number.replace_strict(dict(names), return_dtype=pl.String)
