import numpy as np
import polars as pl
import pytest

from linkage.engine.autoconfig.field_selection import assign_default_comparator
from linkage.engine.comparing.computation import compute_vectors
from linkage.engine.comparing.fields import Field
from linkage.engine.data.pairs import Pairs
from linkage.engine.preprocessing.encoding import encode_records
from tests.engine.linking import build_sources


def compute_distance(field_type, left, right):
    fields = [assign_default_comparator(Field(name="value", type=field_type))]
    records = encode_records(build_sources(pl.DataFrame({"value": [left, right]})), fields)
    return compute_vectors(records, Pairs.from_unordered(np.array([0]), np.array([1])), fields).distances.item()


@pytest.mark.parametrize(
    ("field_type", "left", "right"),
    [
        ("organisation", "ACME INTERNATIONAL TECHNOLOGIES LIMITED", "The Acme Intl Tech Ltd."),
        ("organisation", "Borealis Fund IV LP", "Borealis Fund No. 4 (inactive)"),
        ("organisation", "Borealis Fund V LP", "Borealis Fund 5"),
        ("organisation", "Dunn & Sons (Leeds) Limited", "Dunn and Sons Leeds Limitde c/o J. Lee"),
        ("country", "Russian Federation", "RUS"),
        ("country", "Korea, Republic of", "South Korea"),
        ("country", "Deutschland", "de"),
        ("country", "U.K.", "Великобритания"),
        ("country", "Iran, Islamic Republic of", "IR"),
        ("coordinates", "52.35, -4.5", "POINT(-4.5 52.35)"),
        ("coordinates", "52,35 -4,5", "52°21'N 4°30'00\"W"),
        ("date", "1978-03", "Mar 1978"),
        ("date", "1978-03-00", "03/1978"),
        ("date", "00/00/1978", "circa 1978"),
    ],
)
def test_spellings_of_one_value_are_equal(field_type, left, right):
    assert compute_distance(field_type, left, right) == 0


@pytest.mark.parametrize(
    ("field_type", "left", "right"),
    [
        ("organisation", "Borealis Fund II LP", "Borealis Fund III LP"),
        ("organisation", "Dunn (North) Ltd", "Dunn (South) Ltd"),
        ("country", "Republic of the Congo", "Democratic Republic of the Congo"),
        ("country", "North Korea", "Republic of Korea"),
        ("country", "Niger", "Nigeria"),
    ],
)
def test_similar_names_of_different_things_differ(field_type, left, right):
    assert compute_distance(field_type, left, right) > 0.1


def test_partial_date_is_closer_the_more_of_it_fits():
    distances = [compute_distance("date", "1978-03-14", other) for other in ("1978-03", "1978", "1978-04", "1979")]
    assert distances == sorted(set(distances)) and distances[-1] == 1


def test_coordinates_are_compared_along_the_great_circle():
    """One degree of the equator is 111.2 km, also across the date line."""
    assert 2000 * compute_distance("coordinates", "0, 179.5", "0, -179.5") ** 2 == pytest.approx(111.2, abs=0.1)


@pytest.mark.parametrize("cell", ["0.0, 0.0", "95.1, 20.5", "nowhere"])
def test_invalid_coordinates_are_missing(cell):
    assert np.isnan(compute_distance("coordinates", "52.35, 4.5", cell))
