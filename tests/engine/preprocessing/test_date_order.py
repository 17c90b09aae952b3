from datetime import date

import polars as pl
import pytest

from linkage.engine.comparing.fields import Field
from linkage.engine.data.sources import Source, SourceCollection
from linkage.engine.preprocessing.encoding import encode_field, find_date_warnings

BORN = Field(name="born", type="date")
# No day is past the twelfth, so the day and month order of these is ambiguous.
AMBIGUOUS = [date(1950 + 7 * n, 1 + n, 9 - n // 2) for n in range(5)]
UNAMBIGUOUS = [date(1926, 8, 28), date(1931, 1, 30)]


def format_dates(dates, date_format):
    return [value.strftime(date_format) for value in dates]


DAY_FIRST, MONTH_FIRST = format_dates(AMBIGUOUS + UNAMBIGUOUS, "%d/%m/%Y"), format_dates(UNAMBIGUOUS[:1], "%m/%d/%Y")


def encode_dates(*tables):
    """Each table is its dates of birth, or a dict of columns."""
    frames = [pl.DataFrame(table if isinstance(table, dict) else {"born": table}) for table in tables]
    both = SourceCollection(
        tuple(Source(name, frame, frame["born"]) for name, frame in zip("AB", frames, strict=False))
    )
    return encode_field(both, BORN).decode_cells().to_list(), find_date_warnings(both, [BORN])


@pytest.mark.parametrize("date_format", ["%m/%d/%Y", "%d/%m/%Y", "%m%d%Y", "%m-%d-%y", "%y.%m.%d"])
@pytest.mark.parametrize("other", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y"])
def test_other_source_resolves_the_order(date_format, other):
    assert encode_dates(format_dates(AMBIGUOUS, date_format), format_dates(AMBIGUOUS + UNAMBIGUOUS, other)) == (
        format_dates(AMBIGUOUS * 2 + UNAMBIGUOUS, "%Y%m%d"),
        [],
    )


def test_other_source_resolves_a_leading_two_digit_year():
    dates = [date(1921 + n, 3, 14 + n) for n in range(5)]
    assert encode_dates(format_dates(dates, "%Y-%m-%d"), format_dates(dates, "%y/%m/%d")) == (
        format_dates(dates * 2, "%Y%m%d"),
        [],
    )


@pytest.mark.parametrize("date_format", ["%y-%m-%d", "%d-%m-%y"])
def test_component_that_hardly_varies_is_the_year(date_format):
    dates = [date(2024, 3, 14 + n) for n in range(5)]
    assert encode_dates(format_dates(dates, date_format)) == (format_dates(dates, "%Y%m%d"), [])


def test_iso_dates_in_the_same_column_resolve_the_order():
    assert encode_dates(format_dates(AMBIGUOUS, "%m/%d/%Y") + format_dates(AMBIGUOUS, "%Y-%m-%d")) == (
        format_dates(AMBIGUOUS * 2, "%Y%m%d"),
        [],
    )


def test_another_date_column_of_the_source_resolves_the_order():
    table = {"born": format_dates(AMBIGUOUS[:2], "%m/%d/%Y"), "seen": format_dates(UNAMBIGUOUS, "%m/%d/%Y")}
    assert encode_dates(table) == (format_dates(AMBIGUOUS[:2], "%Y%m%d"), [])


def test_ambiguous_order_warning_names_the_column():
    dates, [warning] = encode_dates(format_dates(UNAMBIGUOUS, "%Y-%m-%d"), format_dates(AMBIGUOUS, "%d/%m/%Y"))
    assert dates == format_dates(UNAMBIGUOUS + AMBIGUOUS, "%Y%m%d")
    assert warning.startswith(
        "B: the dates in “born” could have the day or the month first, and were read with the day"
    )


def test_ambiguous_sources_in_opposite_orders_are_parsed_to_agree():
    dates, warnings = encode_dates(format_dates(AMBIGUOUS, "%d/%m/%Y"), format_dates(AMBIGUOUS, "%m/%d/%Y"))
    assert (dates, len(warnings)) == (format_dates(AMBIGUOUS * 2, "%Y%m%d"), 1)


def test_one_shared_date_sets_the_order_with_a_warning():
    dates, [warning] = encode_dates(format_dates(AMBIGUOUS[:1], "%Y-%m-%d"), format_dates(AMBIGUOUS, "%m/%d/%Y"))
    assert dates[1:] == format_dates(AMBIGUOUS, "%Y%m%d")
    assert "with the month first" in warning


def test_mixed_orders_give_a_warning():
    assert "day first in some rows and the month in others" in encode_dates(DAY_FIRST + MONTH_FIRST)[1][0]


def test_a_few_outliers_give_no_warning():
    assert encode_dates(DAY_FIRST * 9 + MONTH_FIRST)[1] == []
