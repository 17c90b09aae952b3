import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linkage.engine.text.numbers import parse_numbers


def parse_values(*values):
    return parse_numbers(pl.Series(values, dtype=pl.String)).to_list()


def test_common_notations_parse_to_the_same_number():
    notations = ["1234.5", "1,234.50", "$1,234.50", "1.234,50 €", "1 234,5", "CHF 1'234.50", "1.2345E+03", "US$ 1234.5"]
    assert parse_values(*notations) == [1234.5] * len(notations)


def test_non_ascii_digits_are_parsed():
    assert parse_values("１２３４．５", "١٢٣٤") == [1234.5, 1234]


def test_negative_notations_are_parsed():
    assert parse_values("-5", "(5.00)", "−5", "5-", "-$5", "$-5", "-1,00,000") == [-5] * 6 + [-100_000]


@pytest.mark.parametrize(
    ("column", "expected"), [(["1,234", "2.5"], [1234, 2.5]), (["1,234", "2,5", "1.234"], [1.234, 2.5, 1234])]
)
def test_decimal_separator_is_inferred_from_the_column(column, expected):
    assert parse_values(*column) == expected


def test_non_numeric_text_parses_to_null():
    assert parse_values("NaN", "inf", "12 High St", "1,2,3", "-", ".", "", None) == [None] * 8


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.lists(st.text("0123456789 ./-,:eTMarç€", max_size=12), max_size=30))
def test_any_text_gives_one_result_per_value(values):
    assert len(parse_values(*values)) == len(values)
