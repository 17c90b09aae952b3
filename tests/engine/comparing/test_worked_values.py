from collections import Counter
from math import nan

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linkage.engine import registry
from linkage.engine.comparing import strings
from linkage.engine.comparing.comparator import Comparator
from linkage.engine.data.columns import EncodedColumn
from linkage.engine.text.phonetics import encode_soundex

INDEL = {"method": "edit", "replace": None}


def compute_distance(comparator, left_value, right_value):
    column = EncodedColumn.from_cells(pl.Series([left_value, right_value]))
    return registry.parse_method(Comparator, comparator).distances(column, column.codes[:1], column.codes[1:])[0]


@pytest.mark.parametrize(
    ("comparator", "left_value", "right_value", "expected"),
    [
        ("exact", "John", "Jon", 1),
        ("hamming", "47905", "46901", 2 / 5),
        ("hamming", "4790", "47905", 1 / 5),
        (INDEL, "John", "Jon", 1 / 7),
        (INDEL, "John", "Jonn", 2 / 8),
        (INDEL, "John Smith", "Smith John", 10 / 20),
        ("edit", "John", "Jonn", 1 / 4),
        ({"method": "edit", "delete": 3}, "John", "Jon", 3 / 6),
        ({"method": "edit", "delete": 3}, "Jon", "John", 1 / 4),
        ("jaro", "John", "Jhon", 1 - 0.9167),
        ("jaro", "John", "Jon", 1 - 0.9167),
        ("jaro", "John Smith", "Smith John", 0.467),
        ("jaro_winkler", "John", "Jon", 0.8 * (1 - 0.9167)),
        ({"method": "ngrams", "n": 3}, "John Smith", "Smith John", 6 / 16),
        ({"method": "ngrams", "n": 2}, "John Smith", "Smith John", 4 / 18),
        ("soundex", "Hilbert", "Heilbpr", 0),
        ("soundex", "Hilbert", "John", 1),
        ("soundex", "123", "145", 1),
        ("number", "80", "100", 0.2),
        ({"method": "number", "span": 10}, "1980", "1983", 0.3),
        ("days", "19991230", "20000102", 3 / 30),
        ("days", "19991330", "20000102", nan),
    ],
)
def test_distance_equals_worked_example(comparator, left_value, right_value, expected):
    assert compute_distance(comparator, left_value, right_value) == pytest.approx(expected, abs=5e-4, nan_ok=True)


def test_soundex_follows_american_rules():
    codes = {"Hilbert": "H416", "Heilbpr": "H416", "John": "J500", "Jon": "J500"}
    codes |= {"Ashcraft": "A261", "Pfister": "P236", "Tymczak": "T522"}
    assert encode_soundex(pl.Series(list(codes))).to_list() == list(codes.values())


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.text("ab я😀", min_size=1, max_size=9), min_size=2, max_size=6, unique=True), st.integers(1, 6))
def test_n_gram_distances_equal_the_definition_in_batches_of_any_size(values, n):
    grams = [Counter(value[start : start + n] for start in range(len(value) - n + 1)) for value in values]
    left, right = np.triu_indices(len(values), 1)
    counter_pairs = [(grams[i], grams[j]) for i, j in zip(left, right, strict=True)]
    expected = [((a - b) + (b - a)).total() / (a + b).total() if a or b else 1 for a, b in counter_pairs]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(strings, "CHARACTERS_PER_BATCH", 40)
        assert strings.NGrams(n=n).distances(EncodedColumn.from_cells(pl.Series(values)), left, right) == pytest.approx(
            expected
        )
