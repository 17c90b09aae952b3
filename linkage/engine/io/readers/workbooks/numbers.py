"""Formats a workbook's numbers. Dates and codes are stored as numbers, and only the number format identifies them."""

from decimal import Decimal

import polars as pl
from openpyxl.styles.numbers import is_date_format

from linkage.engine.io.readers.workbooks import dates
from linkage.engine.io.readers.workbooks.codes import CodeFormat

_MIN_SERIAL, _MAX_SERIAL = -600_000, 2_958_466  # The end of 9999


def is_applied_format(code: str) -> bool:
    """Only date and code formats are applied. Currency signs and rounding would hide the value."""
    return is_date_format(code) or CodeFormat(code).is_code()


def format_general(numbers: pl.Series) -> pl.Series:
    """Each number to 15 significant digits, which hides the rounding error in 0.30000000000000004."""
    text = numbers.cast(pl.String).str.strip_suffix(".0")
    indices = ((text.str.len_bytes() > 15) | ~numbers.abs().is_between(1e-4, 1e15)).arg_true()
    return text.scatter(indices, pl.Series(map(_format_number, numbers[indices]), dtype=pl.String))


def apply_format(numbers: pl.Series, code: str, epoch_year: int) -> tuple[pl.Series, pl.Series]:
    """Each number as `code` displays it and, for a date or time, in ISO format. Null where `code` does not apply."""
    if not is_date_format(code):
        code_format, text = CodeFormat(code), format_general(numbers)
        displayed = text.replace_strict({number: code_format.format_number(number) for number in text.unique()})
        return displayed, displayed.clear(len(displayed))
    serials = numbers.set(~numbers.is_between(_MIN_SERIAL, _MAX_SERIAL, closed="none"), None)
    iso_dates = dates.format_iso_dates(serials, code, epoch_year)
    return dates.format_displayed_dates(serials, code, epoch_year) if dates.is_gregorian(code) else iso_dates, iso_dates


def _format_number(number: float) -> str:
    # `repr` gives the stored digits of a large integer, where `int` would give those of the nearest float.
    return str(int(Decimal(repr(number)))) if number.is_integer() and abs(number) < 1e21 else f"{number:.15g}"
