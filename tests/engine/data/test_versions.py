import polars as pl

from linkage.engine.data.versions import compare_versions


def test_records_are_followed_by_key_whatever_their_order():
    old = pl.DataFrame({"key": ["a", "b", "c"], "hash": ["1", "2", "3"]})
    new = pl.DataFrame({"key": ["d", "c", "a"], "hash": ["4", "9", "1"]})
    assert compare_versions(old, new).rows() == [
        (None, 0, "added"),
        (2, 1, "changed"),
        (0, 2, "unchanged"),
        (1, None, "removed"),
    ]
