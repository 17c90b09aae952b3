import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from linkage.engine.text.date_differences import DateDifference, classify_date_pair


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("19850304", "NONE"),
        ("19850403", "DAY_MONTH_SWAP"),
        ("19350304", "ONE_EDIT"),
        ("19580304", "ONE_EDIT"),
        ("19850327", "ONE_COMPONENT"),
        ("20010304", "ONE_COMPONENT"),
        ("19860305", "TWO_EDITS"),
        ("19851127", "SAME_YEAR"),
        ("20011127", "OTHER"),
    ],
)
def test_difference_is_classified_in_both_directions(right, expected):
    assert classify_date_pair("19850304", right) is classify_date_pair(right, "19850304") is DateDifference[expected]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.text("012", min_size=4, max_size=4), min_size=2, max_size=2))
def test_one_edit_agrees_with_edit_distance(years):
    left, right = (f"{year}0304" for year in years)
    assert (classify_date_pair(left, right) is DateDifference.ONE_EDIT) == (OSA.distance(left, right) == 1)
