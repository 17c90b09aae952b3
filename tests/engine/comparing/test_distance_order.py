"""The graded comparators are specified by how they rank kinds of difference, not by their constants."""

from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from linkage.engine.comparing.comparator import Comparator
from linkage.engine.data.columns import EncodedColumn
from linkage.engine.registry import parse_method

# Per comparator, groups of value pairs in order of increasing distance. The pairs of one group are equally distant.
RANKED_PAIRS = {
    "date": [
        [("19710308", other) for other in ("19710803", "19170308", "19710309", "1971038")],
        [("19710308", "20080308")],
        [("19710308", "19720309")],
        [("19710308", "19711125")],
        [("19710308", "19851125")],
    ],
    "streets": [
        [("12 mill ln", "12 mill ln flat 3")],
        [("12 mill ln", "13 mill ln")],
        [("12 mill ln", "470 mill ln")],
        [("12 mill ln", "13 hill rd")],
    ],
    "given_names": [
        [("maria", "marie")],
        [("william", "bill"), ("jonat", "jonathanael")],
        [("j", "jonathan")],
        [("bob", "alice")],
    ],
    "codes": [
        [("camera sx10is", "camera sx10 is 2665b001")],
        [("phone kx3282b 16gb", "phone kx3282b 32gb")],
        [("phone kx3282b", "phone kx3282w")],
    ],
}


def compute_distance(method, left_value, right_value):
    column = EncodedColumn.from_cells(pl.Series([left_value, right_value]))
    return parse_method(Comparator, method).distances(column, np.array([0]), np.array([1]))[0]


def compute_group_distances(method):
    return [[compute_distance(method, *pair) for pair in group] for group in RANKED_PAIRS[method]]


@pytest.mark.parametrize("method", RANKED_PAIRS)
def test_distance_increases_with_severity_of_difference(method):
    for closer, farther in pairwise([[0], *compute_group_distances(method)]):
        assert max(closer) < min(farther)


@pytest.mark.parametrize("method", ["date", "given_names"])
def test_differences_of_equal_severity_have_equal_distance(method):
    assert all(len(set(group)) == 1 for group in compute_group_distances(method))


@pytest.mark.parametrize("method", RANKED_PAIRS)
def test_unrelated_values_have_distance_one(method):
    assert compute_group_distances(method)[-1] == [1]


@pytest.mark.parametrize("method", RANKED_PAIRS)
def test_distance_is_symmetric(method):
    swapped = [[compute_distance(method, *pair[::-1]) for pair in group] for group in RANKED_PAIRS[method]]
    assert swapped == compute_group_distances(method)


def test_text_without_codes_has_undefined_code_distance():
    assert np.isnan(
        [compute_distance("codes", "phone kx3282b", "phone"), compute_distance("codes", "phone", "x1")]
    ).all()
