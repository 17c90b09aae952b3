import random
from fractions import Fraction

import polars as pl
import pytest

from linkage.engine.data.schema import FieldSchema
from linkage.engine.entities.column_mapping import map_merged_columns
from linkage.engine.entities.merge_settings import MergeSettings
from linkage.engine.entities.merging import find_parser_warnings, merge_columns
from linkage.engine.entities.typed_columns import parse_typed_column
from linkage.engine.errors import InputError
from linkage.engine.frames import link
from linkage.engine.io.yaml_settings import validate_settings


def make_parser(frame):
    return lambda name, value_type: parse_typed_column(["a.csv"], [frame.lazy()], {0: name}, value_type)


def merge_entity(cells, fields=(), **settings):
    """Return the merged record of one entity, whose records all come from the source a."""
    frame = pl.DataFrame(cells).cast(pl.String)
    members = frame.select(record=pl.int_range(pl.len()), entity_id=1, source=pl.lit("a"))
    applied_settings = MergeSettings(**settings).restrict_to_columns(frame.columns)
    columns = merge_columns(
        members, frame.to_dict(), applied_settings, make_parser(frame), {field.name: field for field in fields}
    )
    return {name: rows["value"].item() for name, rows in columns}


NAMES = {
    "name": ["Jon", "JON", "Jon", "Jonathan", "John", "J", "Jo", None],
    "seen": [None, "2001-01-01", None, None, "2020-01-01", "2002-01-01", "2003-01-01", "2024-01-01"],
    "system": ["web", "web", "web", "web", "web", "CRM", "crm", "erp"],
}
NAME_SETTINGS = {"date_column": "seen", "source_column": "system", "sources": ["erp", "crm"]}


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("most_common", "Jon"),
        ("longest", "Jonathan"),
        ("newest", "John"),
        (["preferred_source", "newest"], "Jo"),
        (["minimum", "longest"], "Jonathan"),
    ],
)
def test_rules_select_a_non_empty_value_in_order(rules, expected):
    assert merge_entity(NAMES, columns={"name": rules}, **NAME_SETTINGS)["name"] == expected


def test_all_values_lists_each_value_once_with_the_most_frequent_first():
    cells = {"name": ["Al", "Jon", None, "Jon", "j on"], "empty": [None] * 5}
    merged = merge_entity(cells, columns=dict.fromkeys(cells, "all_values"))
    assert merged["name"].lower().replace(" ", "") == "jon;al"
    assert merged["empty"] is None


def test_all_values_splits_lists_and_counts_two_formats_of_a_phone_as_one():
    cells = {"phone": ["0499 499 621 / (02) 5571-9915", "+61 499499621", None]}
    merged = merge_entity(cells, [FieldSchema(name="phone", type="phone")], columns={"phone": "all_values"})
    assert merged == {"phone": "0499 499 621; (02) 5571-9915"}


@pytest.mark.parametrize(
    ("cells", "minimum", "maximum"),
    [
        (["9", "$1,000.50", "-3", "n/a", None], "-3", "$1,000.50"),
        (["1.200,5", "99,75"], "99,75", "1.200,5"),
        (["9007199254740993", "9007199254740992"], "9007199254740992", "9007199254740993"),
        (["28/12/2019", "02/01/2020", "13/11/2019"], "13/11/2019", "02/01/2020"),
        (["1978", "27 May 1953", "1979-03"], "27 May 1953", "1979-03"),
    ],
)
def test_minimum_and_maximum_compare_by_value_and_return_the_cell(cells, minimum, maximum):
    merged = merge_entity({"low": cells, "high": cells}, columns={"low": "minimum", "high": "maximum"})
    assert merged == {"low": minimum, "high": maximum}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(["0.1", "0.2"], "0.3"), (["£1,000.50", "(0.50)", "n/a"], "1000.00"), (["1e3", "2"], "1002"), (["-", None], None)],
)
def test_sum_adds_the_numbers(cells, expected):
    assert merge_entity({"spent": cells}, columns={"spent": "sum"})["spent"] == expected


@pytest.mark.parametrize("seed", range(5))
def test_sum_is_exact(seed):
    generator = random.Random(seed)
    cells = [f"{generator.randint(-(10**30), 10**30)}.{generator.randrange(10**20)}" for _ in range(20)]
    assert Fraction(merge_entity({"x": cells}, columns={"x": "sum"})["x"]) == sum(map(Fraction, cells))


def test_unparsed_cells_are_reported():
    parser = make_parser(pl.DataFrame({"spent": ["1", "n/a", None, "n/a"]}))
    (warning,) = find_parser_warnings(MergeSettings(columns={"spent": "sum"}), parser)
    assert "“spent” that are not numbers (2)" in warning


@pytest.mark.parametrize("rule", ["most_common", "longest", "newest", "maximum"])
@pytest.mark.parametrize("seed", range(3))
def test_group_comes_from_one_record_whatever_the_row_order(rule, seed):
    generator = random.Random(seed)
    frame = pl.DataFrame({name: generator.choices(["1", "22", "33", None], k=6) for name in ("street", "town", "code")})
    frame = frame.with_columns(seen=pl.Series(generator.choices(["2020-01-01", "2021-01-01"], k=6)))
    settings = {"columns": {"street": rule}, "groups": [["street", "town", "code"]], "date_column": "seen"}
    merged = merge_entity(frame, **settings)
    assert tuple(merged.values())[:3] in frame.drop("seen").rows()
    assert merge_entity(frame.reverse(), **settings) == merged


def test_ties_of_ungrouped_columns_go_to_one_record():
    merged = merge_entity({"street": ["1 High St", "2 Elm Ave"], "postcode": ["99", "11"]})
    assert merged == {"street": "2 Elm Ave", "postcode": "11"}


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"columns": {"x": ["sum", "newest"]}}, "no other rule"),
        ({"columns": {"x": "all_values"}, "groups": [["y", "x"]]}, "in no group"),
        ({"groups": [["x", "y"], ["y", "x"]]}, "named twice"),
        ({"columns": {"z": "sum"}}, "name “z”"),
        ({"columns": {"x": "newest"}}, "needs date_column"),
        ({"columns": {"x": "preferred_source"}}, "needs sources"),
        ({"sources": ["c"]}, "the source “c”"),
    ],
)
def test_invalid_settings_are_rejected(rules, message):
    with pytest.raises(InputError, match=message):
        validate_settings(rules, MergeSettings, "rules").check_references(["x", "y"], ["a", "b"])


def test_columns_are_shared_by_field_or_by_header_with_any_earlier_source():
    fields = [FieldSchema(name="name", columns_b=["surname"])]
    mapping = map_merged_columns(fields, ["A", "B", "C"], [["name"], ["surname", "name", "seen"], ["Seen"]])
    assert mapping == {"name": {0: "name", 1: "surname"}, "name (B)": {1: "name"}, "seen": {1: "seen", 2: "Seen"}}


def test_python_result_merges_its_records_and_warns_of_unparsed_cells():
    frame = pl.DataFrame({"name": ["Ann Lee", "Omar Haddad", "Ann Lee"], "spent": ["0.1", "lots", "0.2"]})
    labels = pl.DataFrame({"id_a": [0], "id_b": [2], "match": [True]})
    result = link(frame, config={"fields": [{"name": "name", "type": "person"}]}, labels=labels)
    with pytest.warns(UserWarning, match="not numbers"):
        merged = result.merge_records({"columns": {"spent": "sum"}})
    assert merged.rows() == [(1, "Ann Lee", "0.3", 2), (2, "Omar Haddad", None, 1)]
