import pytest

from linkage.engine.text.partial_dates import PartialDate, parse_partial_dates


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("March 1985", PartialDate(1985, 3)),
        ("1985-03-00", PartialDate(1985, 3)),
        ("1985", PartialDate(1985)),
        ("March 4", PartialDate(month=3, day=4)),
        ("4 Mar 85", PartialDate(85, 3, 4)),
    ],
)
def test_omitted_parts_are_unknown(text, expected):
    assert parse_partial_dates(text) == [expected]


def test_masked_part_is_unknown():
    assert parse_partial_dates("??/03/1985")[0] == PartialDate(1985, 3)


@pytest.mark.parametrize("text", ["today", "1985-02-30", ""])
def test_invalid_date_has_no_candidates(text):
    assert parse_partial_dates(text) == []


def test_language_determines_part_order():
    assert parse_partial_dates("03/04/1985", "eng") == [PartialDate(1985, 4, 3), PartialDate(1985, 3, 4)]
    assert parse_partial_dates("03/04/1985", "deu") == [PartialDate(1985, 4, 3)]
