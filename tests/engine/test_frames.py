from datetime import date

import pandas as pd
import polars as pl
import pytest

from linkage.engine.errors import InputError
from linkage.engine.frames import link
from tests.support.documented import read_documented_examples

PEOPLE = {
    "name": ["Ann Whitford", None, "Ann Whitford", "Bo Chen", "Cy Okafor"],
    "born": [date(1980, 1, 2), None, date(1980, 1, 2), date(1975, 5, 6), date(1990, 7, 8)],
    "zip": [2134, None, 2134, 90210, 60601],
}


def test_the_example_in_the_manual_finds_its_duplicate():
    names = {}
    exec(read_documented_examples("python.md", "python")[0], names)
    assert names["result"].matches.select("id_a", "id_b").rows() == [("1", "3")]


def test_pandas_and_polars_frames_link_to_each_other_by_row_index():
    in_pandas = pd.DataFrame(PEOPLE).astype({"born": "datetime64[s]"})
    fields = [{"name": name, "comparator": "exact"} for name in PEOPLE]
    labels = pd.DataFrame({"id_a": [4], "id_b": [4], "match": [False]})
    result = link(pl.DataFrame(PEOPLE), in_pandas, config={"fields": fields, "review": False}, labels=labels)
    assert (result.matches["id_a"] + result.matches["id_b"]).to_list() == [
        "00",
        "02",
        "20",
        "22",
        "33",
    ]
    assert result.entities["id"].to_list() == list("01234") * 2


def test_invalid_setting_is_input_error():
    with pytest.raises(InputError, match=r"model\.depth"):
        link(pl.DataFrame(PEOPLE), config={"model": {"method": "decision_tree", "depth": 0}})


def test_repeated_id_is_input_error():
    with pytest.raises(InputError, match="a, row 2: the id"):
        link(pl.DataFrame({"key": [1, 1], "name": "x"}), config={"id_column": "key"})


def test_id_column_list_of_the_wrong_length_is_rejected():
    with pytest.raises(InputError, match="expected 1, got 2"):
        link(pl.DataFrame(PEOPLE), config={"id_column": ["zip", "name"]})
