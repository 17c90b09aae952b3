from functools import cache

import numpy as np
import polars as pl
import pytest

from linkage.engine import registry
from linkage.engine.comparing.comparator import Comparator
from linkage.engine.comparing.computation import compute_vectors
from linkage.engine.comparing.fields import Field
from linkage.engine.data.sources import Source, SourceCollection
from linkage.engine.preprocessing.encoding import encode_records
from linkage.engine.searching.blocking import AllPairs

VALUES = [
    "John Smith",
    "Jon Smyth",
    "19260828",
    "19260829",
    "12 High St",
    "KX9300",
    "KX9400",
    "7",
    "0",
    "x",
    "Иван",
    "ab" * 200,
]
CELLS = [*VALUES, "John Smith", None, None, "unknown"]

pytestmark = pytest.mark.parametrize("name", registry.get_registered_methods(Comparator))


def compare_cells(comparator, table_count, scale="continuous"):
    table = Source("a.csv", pl.DataFrame({"value": CELLS}), pl.Series(map(str, range(len(CELLS)))))
    fields = [Field(name="value", comparator=comparator, missing=["Unknown"], scale=scale)]
    records = encode_records(SourceCollection((table,) * table_count), fields)
    return compute_vectors(records, AllPairs().pairs(records), fields)


@cache
def compute_distance_matrix(name, table_count):
    result = compare_cells(name, table_count)
    matrix = np.full((len(CELLS), len(CELLS)), np.nan)
    matrix[result.pairs.left, result.pairs.right % len(CELLS)] = result.distances[0]
    return matrix


@pytest.mark.parametrize("table_count", [1, 2])
def test_equal_values_have_distance_zero(name, table_count):
    assert compute_distance_matrix(name, table_count)[0, len(VALUES)] == 0


@pytest.mark.parametrize("table_count", [1, 2])
def test_missing_values_have_distance_nan(name, table_count):
    matrix = compute_distance_matrix(name, table_count)
    assert np.isnan(matrix[:, -3:]).all() and np.isnan(matrix[-3:]).all()


@pytest.mark.parametrize("table_count", [1, 2])
def test_distances_lie_in_unit_interval(name, table_count):
    matrix = compute_distance_matrix(name, table_count)
    assert np.nanmin(matrix) == 0 < np.nanmax(matrix) <= 1


def test_distances_are_symmetric(name):
    matrix = compute_distance_matrix(name, 2)
    np.testing.assert_allclose(matrix, matrix.T, atol=1e-6)


@pytest.mark.parametrize("table_count", [1, 2])
def test_serialized_comparator_gives_same_distances(name, table_count):
    settings = registry.parse_method(Comparator, name).model_dump(mode="json")
    np.testing.assert_array_equal(
        compare_cells(settings, table_count).distances, compare_cells(name, table_count).distances
    )


def test_binary_scale_gives_zero_or_one(name):
    binary = compare_cells(name, 1, "binary").scale_distances()[0]
    assert set(binary[~np.isnan(binary)]) == {0, 1}


def test_categorical_scale_gives_evenly_spaced_levels(name):
    categorical = compare_cells(name, 1, "categorical").scale_distances()[0]
    level_count = len(registry.get_registered_methods(Comparator)[name].levels)
    assert set(np.round(categorical[~np.isnan(categorical)] * level_count, 4)) <= set(range(level_count + 1))
