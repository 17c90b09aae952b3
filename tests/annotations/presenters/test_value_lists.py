import pytest

from annotations.presenters.comparison import build_comparison_rows
from annotations.services.review.masking import ColumnMask
from linkage.engine.comparing.fields import Field

PHONES = Field(name="home", type="phone", alternative_columns=["mobile"])
NAMES = Field(name="name", type="person", alternative_columns=["aliases"], separators=[";"])


def build_rows(left, right, field, mask=None):
    rows = build_comparison_rows(left, right, [field], mask or ColumnMask())
    assert all("".join(part.text for part in cell.segments) == cell.text for row in rows for cell in row.cells)
    return rows


def list_matched_values(rows):
    return [[part.text for row in rows for part in row.cells[member].segments if part.is_matched] for member in (0, 1)]


def test_shared_value_in_a_cell_is_marked():
    rows = build_rows({"home": "0412 345 678 / (02) 4086-1019"}, {"home": "+61 240861019"}, PHONES)
    assert list_matched_values(rows) == [["(02) 4086-1019"], ["+61 240861019"]]
    assert rows[0].hint == "one value matches"


def test_alias_is_marked_and_its_column_is_named():
    rows = build_rows({"name": "LEE, Ann", "aliases": "LI, An; GRAY, Ann"}, {"name": "Ann Gray"}, NAMES)
    assert list_matched_values(rows) == [["GRAY, Ann"], ["Ann Gray"]]
    assert [row.hint for row in rows] == ["one value matches (see aliases)", "one value matches (see name)"]


def test_only_the_closest_values_have_their_differences_marked():
    (row,) = build_rows({"home": "419-927-0246; 330-781-3793"}, {"home": "330-781-3798"}, PHONES)
    assert [[part.text for part in cell.segments if part.is_marked] for cell in row.cells] == [["3"], ["8"]]
    assert row.hint == "closest values: 1 digit differs"


@pytest.mark.parametrize(("visibility", "expected"), [("shown", ["330-781-3793"]), ("masked", []), ("hidden", [])])
def test_concealed_column_reveals_no_match(visibility, expected):
    left, right = {"home": "330-781-3793", "mobile": None}, {"home": "419-927-0246", "mobile": "330-781-3793"}
    rows = build_rows(left, right, PHONES, ColumnMask({"home": "shown", "mobile": visibility}))
    assert list_matched_values(rows)[0] == expected


def test_shared_placeholder_is_no_match():
    field = NAMES.model_copy(update={"missing": ["unknown"]})
    rows = build_rows({"name": "Ann Lee; unknown"}, {"name": "Bo Gray; unknown"}, field)
    assert list_matched_values(rows) == [[], []]


@pytest.mark.parametrize(
    ("field_type", "left", "right", "expected"),
    [
        ("country", "DE", "Germany", "same country"),
        ("country", "Iran", "Iraq", "different"),
        ("date", "1978", "14 Mar 1978", "partial date fits"),
        ("date", "?", "14 Mar 1978", "different"),
    ],
)
def test_hint_reads_values_by_their_type(field_type, left, right, expected):
    (row,) = build_rows({"value": left}, {"value": right}, Field(name="value", type=field_type))
    assert row.hint == expected
