import pytest

from annotations.presenters import comparison
from annotations.services.review.context import load_review_context
from annotations.services.review.masking import ColumnMask
from annotations.services.review.pair_content import load_pair_content
from linkage.engine.comparing.fields import Field
from tests.annotations.helpers import add_to_queue
from tests.support.factories import make_project


def get_row_hints(left, right, fields=(), mask=None):
    return [
        (row.pairing.names, row.hint)
        for row in comparison.build_comparison_rows(left, right, fields, mask or ColumnMask())
    ]


def test_columns_are_paired_as_configured():
    left = {"note": "x", "first": "Ann", "last": "Gray", "Town": "Leeds"}
    right = {"town": None, "full name": "Ann Gray", "ward": "7"}
    assert get_row_hints(left, right, [Field(name="name", columns=["first", "last"], columns_b=["full name"])]) == [
        (["first + last", "full name"], "same"),
        (["Town"], "missing"),
        (["note"], "in one table only"),
        (["ward"], "in one table only"),
    ]


def test_compared_columns_come_first():
    record = {"source": "a.csv", "name": "Ann", "ward": "7", "town": "Leeds"}
    rows = get_row_hints(record, record, [Field(name="town"), Field(name="name")])
    assert [names for names, _ in rows] == [["name"], ["town"], ["source"], ["ward"]]


def test_missing_marker_is_not_agreement():
    born = {"born": "1900-01-01"}
    assert get_row_hints(born, born, [Field(name="born", missing=["1900-01-01"])]) == [(["born"], "missing from both")]


@pytest.mark.parametrize(
    ("visibility", "expected"), [("shown", ["swapped with last", "swapped with first"]), ("masked", ["different", ""])]
)
def test_swap_is_reported_only_between_visible_fields(visibility, expected):
    left, right = {"first": "Ann", "last": "Gray"}, {"first": "Gray", "last": "Ann"}
    rows = get_row_hints(left, right, mask=ColumnMask({"first": "shown", "last": visibility}))
    assert rows == [(["first"], expected[0]), (["last"], expected[1])]


@pytest.fixture
def wide_table(db):
    columns = {"id": list(range(100)), "last": ["Okonkwo", "OKONKWO"] + ["Gray"] * 98, "town": ["Leeds"] * 100}
    project = make_project(data=[columns | {f"extra{index}": [None] * 99 + ["x"] for index in range(28)}], run=False)
    (pair,) = add_to_queue(project, ("0", "1"))
    content = load_pair_content(load_review_context(project).datasets, pair)
    return comparison.build_comparison_table(content, [], ColumnMask())


def test_equal_values_have_frequency(wide_table):
    assert [row.frequency for row in wide_table.rows] == ["rare: 2 of 100", "common: 100 of 100"]


def test_wide_table_omits_empty_rows(wide_table):
    assert len(wide_table.empty_fields) == 28
