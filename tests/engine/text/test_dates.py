from datetime import date

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linkage.engine.text.dates import expand_digit_dates, parse_dates
from linkage.engine.text.partial_dates import parse_partial_dates


def parse_values(*values):
    return parse_dates(pl.Series(values, dtype=pl.String)).to_list()


FORMATS = [
    *("1956-08-28", "1956/8/28", "19560828", "28.08.1956", "28. 8. 1956", "8/28/1956", "1956年8月28日"),
    *("28 August 1956", "Aug 28, 1956", "28th of Aug. 1956", "28-AUG-1956", "28AUG1956", "1956-Aug-28"),
    *("Tuesday, August 28th, 1956", "28 août 1956", "28 de agosto de 1956", "Tue Aug 28 10:15:00 1956"),
    *("1956-08-28T23:15:00.5+02:00", "1956-08-28 00:00:00", "8/28/1956 1:05 PM", "19560828T101500Z"),
    *("Dienstag, 28. August 1956", "mar. 28 août 1956", "terça-feira, 28 de agosto de 1956", "28 sierpnia 1956"),
    *("28 августа 1956 г.", "1956. augusztus 28.", "1956년 8월 28일", "mardi 28/08/1956", "28.08.1956 г."),
    *("１９５６／８／２８", "٢٨\u200f/٠٨\u200f/١٩٥٦", "19560828.0", "28AUG1956:00:00:00"),
    *("昭和31年8月28日", "August twenty-eighth 1956", "the twenty-eighth of August 1956", "10:30 28/08/1956"),
]


def test_column_parser_reads_common_formats():
    assert dict(zip(FORMATS, parse_values(*FORMATS), strict=True)) == dict.fromkeys(FORMATS, "19560828")


def test_scalar_parser_reads_common_formats():
    assert {text: parse_partial_dates(text) for text in FORMATS} == {text: [(1956, 8, 28)] for text in FORMATS}


def test_two_digit_year_gets_a_century():
    assert parse_values("28-08-56", "28-AUG-56") == ["19560828"] * 2


@settings(max_examples=10, derandomize=True, deadline=None)
@given(
    st.lists(st.dates(date(1900, 1, 1), date(2099, 12, 31)), min_size=10, max_size=10),
    st.sampled_from(["%Y-%m-%d", "%d %B %Y", "%a %b %d, %Y", "%Y年%m月%d日"]),
)
def test_parsers_agree_on_unambiguous_dates(dates, date_format):
    texts = [value.strftime(date_format) for value in dates]
    assert parse_values(*texts) == [f"{value:%Y%m%d}" for value in dates]
    assert [parse_partial_dates(text) for text in texts] == [[value.timetuple()[:3]] for value in dates]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (["01/02/1990", "25/02/1990"], "19900201"),
        (["01/02/1990", "02/25/1990"], "19900102"),
        (["01/02/1990"], "19900201"),
        (["01/02/03", "90/02/25"], "20010203"),
        (["01021990", "25021990"], "19900201"),
        (["01.02.1990", "02/25/1990"], "19900201"),
    ],
)
def test_date_order_is_inferred_from_the_column(column, expected):
    assert parse_values(*column)[0] == expected


def test_invalid_date_among_valid_dates_keeps_its_components():
    assert parse_values("1926-13-45", "19263108", "1926-08-28", "19260828")[:2] == ["19261345", "19263108"]


def test_codes_and_partial_dates_are_not_dates():
    values = ["55512345", "87654321", "12-34-567", "1926", "August 1926", "12 High 34", "Lot 3-4-12", "", None]
    assert parse_values(*values) == [None] * len(values)


def test_serial_dates_are_expanded():
    assert expand_digit_dates(pl.Series(["45322", "9737.5", "?", None])).to_list() == [
        "2024-01-31",
        "1926-08-28",
        "?",
        None,
    ]


def test_years_are_not_serial_dates():
    assert expand_digit_dates(pl.Series(["1926", "2024"])).to_list() == ["1926", "2024"]


def test_six_digit_dates_are_expanded():
    assert parse_values(*expand_digit_dates(pl.Series(["560828", "010203"]))) == ["19560828", "20010203"]


def test_six_digit_year_months_are_not_dates():
    assert parse_values(*expand_digit_dates(pl.Series(["201203", "199901"]))) == [None, None]


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.lists(st.text("0123456789 ./-,:eTMarç€", max_size=12), max_size=30))
def test_any_text_gives_one_result_per_value(values):
    assert all(value is None or (len(value) == 8 and value.isdigit()) for value in parse_values(*values))
    assert len(parse_values(*values)) == len(values)
