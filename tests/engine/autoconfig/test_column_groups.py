from itertools import cycle, islice

import numpy as np
import polars as pl
import pytest

from linkage.engine.autoconfig.field_selection import select_comparison_fields
from tests.engine.linking import build_sources, generate_cached_records

ROW_COUNT = 100
RNG = np.random.default_rng(0)
PEOPLE = generate_cached_records().a.drop_nulls(["first_name", "last_name"]).head(ROW_COUNT)
GIVEN_NAMES, SURNAMES = PEOPLE["first_name"].to_list(), PEOPLE["last_name"].to_list()
NAMES = [f"{given} {surname}" for given, surname in zip(GIVEN_NAMES, SURNAMES, strict=True)]
PHONES = [f"330-{RNG.integers(200, 999)}-{RNG.integers(1000, 9999)}" for _ in range(2 * ROW_COUNT)]
LATITUDES, LONGITUDES = (RNG.uniform(*bounds, ROW_COUNT).round(5).astype(str) for bounds in ((30, 50), (-120, -70)))


def infer_fields(**columns):
    frame = pl.DataFrame({name: list(map(str, islice(cycle(cells), ROW_COUNT))) for name, cells in columns.items()})
    sources = build_sources(frame)
    return [field for field in select_comparison_fields(sources, sources.get_pair_space()) if field.part == "whole"]


@pytest.mark.parametrize(
    ("cells", "expected_type", "expected_separators"),
    [
        (["Acme Ltd", "Borealis Fund II LP", "Cedar Trading", "Dunn & Sons GmbH"], "organisation", []),
        (["Germany", "FR", "USA", "Côte d'Ivoire", "Россия"], "country", []),
        (["CA", "TX", "NY", "DE", "OH", "GA", "WA", "FL"], "name", []),
        (["Germany, France", "Spain", "Italy", "Peru/Chile"], "country", [",", "/"]),
        (["Korea, Republic of", "Spain", "Italy", "Peru"], "country", []),
        (["1978", "1981-03", "1990-04-17", "1962"], "date", []),
        (["1978-03", "1981-11", "1990-04"], "date", []),
        (["1978", "1981", "1990"], "year", []),
        ([f"{year}/{year + 1}" for year in range(1990, 2020)], "code", []),
        ([f"XK{year}-04" for year in range(1990, 2020)], "code", []),
        (["Denver, CO", "Boulder, CO", "Austin, TX"], "text", []),
        (["1978-03-01, 1979-04-02", "1981-11-09", "1990-04-17"], "date", [","]),
        (["May 27, 1953", "June 2, 1960", "March 30, 1971"], "date", []),
        (["27/05/1953 | 02/06/1960", "30/03/1971"], "date", ["|"]),
        (
            [f"AB{number}7731, CD{number}0042" if number % 3 else f"EF{number}9915" for number in range(10, 60)],
            "code",
            [","],
        ),
        ([f"{number}731/{number}042" for number in range(10, 60)], "code", []),
        (list(map("{}, {}".format, LATITUDES, LONGITUDES, strict=True)), "coordinates", []),
        (list(map("{} / {}".format, PHONES[:ROW_COUNT], PHONES[ROW_COUNT:], strict=True)), "phone", []),
        ([f"{NAMES[0]}; {NAMES[1]}", *NAMES[2:]], "person", [";"]),
    ],
)
def test_type_and_separators_are_inferred_from_values(cells, expected_type, expected_separators):
    (field,) = infer_fields(value=cells)
    assert (field.type, field.separators) == (expected_type, expected_separators)


def test_list_of_authors_stays_text():
    (field,) = infer_fields(value=["; ".join(NAMES[start : start + 3]) for start in range(90)])
    assert (field.type, field.separators, field.is_list) == ("text", [], True)


@pytest.mark.parametrize(
    ("columns", "expected_columns", "expected_alternatives"),
    [
        ({"home": PHONES, "mobile": PHONES[::-1]}, ["home"], ["mobile"]),
        ({"name": NAMES, "aka": [f"{name} Jr" for name in NAMES]}, ["name"], ["aka"]),
        ({"first": GIVEN_NAMES, "last": SURNAMES, "aliases": NAMES}, ["first", "last"], ["aliases"]),
        ({"surname": SURNAMES, "previous_surname": SURNAMES[::-1]}, ["surname"], ["previous_surname"]),
        ({"dob1": ["1978-03-01", "1981-11-09"], "dob2": ["1990-04-17", "1991-01-02"]}, ["dob1"], ["dob2"]),
        ({"p": LONGITUDES, "q": LATITUDES}, ["q", "p"], []),
    ],
)
def test_columns_of_one_attribute_become_one_field(columns, expected_columns, expected_alternatives):
    (field,) = infer_fields(**columns)
    assert (field.columns, field.alternative_columns) == (expected_columns, expected_alternatives)


@pytest.mark.parametrize(
    "columns",
    [
        {"phone": PHONES, "emergency_phone": PHONES[::-1]},
        {"mobile": PHONES, "office": PHONES[:5]},
        {"address1": ["1 High St", "2 Mill Rd"], "address2": ["3 Low St", "4 Park Rd"]},
        {"p": RNG.random(ROW_COUNT).round(5), "q": RNG.random(ROW_COUNT).round(5)},
    ],
)
def test_columns_of_different_attributes_stay_apart(columns):
    assert len(infer_fields(**columns)) == 2
