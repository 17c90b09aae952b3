import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from linkage.engine.arrays import factorize_series, find_first_occurrences


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.none() | st.text("aé", max_size=2)))
def test_values_are_coded_in_order_of_first_appearance(cells):
    codes, values = factorize_series(pl.Series(cells, dtype=pl.String))
    assert values.to_list() == [cell for cell in dict.fromkeys(cells) if cell is not None]
    assert [None if code < 0 else values[int(code)] for code in codes] == cells


def test_hashes_that_differ_only_in_their_top_bits_stay_apart():
    hashes = np.array([5, 5 | 1 << 63, 5, 5 | 1 << 62, 5 | 1 << 63], np.uint64)
    assert find_first_occurrences(hashes).tolist() == [0, 1, 0, 3, 1]
