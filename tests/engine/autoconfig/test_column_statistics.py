import polars as pl
import pytest

from linkage.engine.autoconfig.column_statistics import compute_column_statistics, infer_id_column


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ({"name": ["Ann", "Bo"], "Record ID": ["x", "y"]}, "Record ID"),
        ({"Kundennummer": ["K-1", "K-2"], "name": ["Ann", "Bo"]}, "Kundennummer"),
        ({"id": ["1", "1"], "name": ["Ann", "Bo"]}, None),
        ({"id": ["1", None], "name": ["Ann", "Bo"]}, None),
        ({"email": ["a1@x.org", "b2@x.org"], "national_id": ["17", "23"]}, None),
        ({"born": ["1971-03-08", "1980-01-02"], "name": ["Ann", "Bo"]}, None),
    ],
)
def test_id_column_is_inferred_only_where_no_evidence_is_lost(table, expected):
    assert infer_id_column(pl.DataFrame(table)) == expected


def test_statistics_count_column_values():
    (town,) = compute_column_statistics(pl.DataFrame({"town": ["York", None, "Leeds", "Leeds"]}))
    assert (town["filled_share"], town["distinct"], town["common"][0]) == (0.75, 2, {"value": "Leeds", "count": 2})
