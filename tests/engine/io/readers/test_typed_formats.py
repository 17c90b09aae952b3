import io
from datetime import date, datetime

import polars as pl
import pytest

from linkage.engine.errors import InputError
from linkage.engine.io.readers import limits, read_table


def make_parquet(**columns):
    output = io.BytesIO()
    pl.DataFrame(columns).write_parquet(output)
    return output.getvalue()


def test_parquet_values_become_plain_text():
    content = make_parquet(
        code=["0033", " "],
        zip=[2134.0, float("nan")],
        born=[date(1850, 1, 2), None],
        seen=[datetime(2020, 1, 2), datetime(2020, 1, 2, 3, 4)],
        tags=[["a", "b"], []],
        home=[{"city": "Ely"}, None],
    )
    frame = read_table(content, "a.parquet").frame
    assert frame.columns == ["code", "zip", "born", "seen", "tags", "home.city"]
    assert frame.rows() == [
        ("0033", "2134", "1850-01-02", "2020-01-02", "a; b", "Ely"),
        (None, None, None, "2020-01-02 03:04:00", None, None),
    ]


def test_truncated_parquet_is_rejected():
    with pytest.raises(InputError, match="damaged"):
        read_table(make_parquet(a=[1])[:-9], "a.parquet")


def test_binary_parquet_column_is_rejected():
    with pytest.raises(InputError, match="“photo” cannot be read as text"):
        read_table(make_parquet(photo=[b"\xff"]), "a.parquet")


def test_oversized_parquet_is_rejected(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNCOMPRESSED_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks to over"):
        read_table(make_parquet(a=["x" * 1000] * 11), "a.parquet")


def test_json_lines_become_text_columns():
    content = (
        b'{"id": 12345678901234567890, "n": 1.10, "ok": true}\n\n{"n": null, "home": {"city": "Ely"}, "t": [1, "a"]}'
    )
    table = read_table(content, "a.jsonl")
    assert table.frame.columns == ["id", "n", "ok", "home.city", "t"]
    assert table.frame.rows() == [
        ("12345678901234567890", "1.10", "true", None, None),
        (None, None, None, "Ely", "1; a"),
    ]
    assert table.lines.to_list() == [1, 3]


@pytest.mark.parametrize(
    "line", ['{"a": ', "[1]", '{"a": 1, "a": 2}', '{"a": "\\ud800"}', '{"a":' * 5000], ids=lambda line: line[:20]
)
def test_invalid_json_line_is_reported_by_number(line):
    with pytest.raises(InputError, match="line 2: this line is not one JSON object"):
        read_table(b'{"a": 1}\n' + line.encode(), "a.jsonl")


def test_json_lines_below_a_comment_are_not_taken_for_csv():
    with pytest.raises(InputError, match="line 1: this line is not one JSON object"):
        read_table(b'// export\n{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n', "a.jsonl")


@pytest.mark.parametrize("escape", [r"\u0000", r"\ud800"])
def test_error_that_quotes_an_invalid_character_is_storable(escape):
    with pytest.raises(InputError, match="“a\ufffd” is given twice"):
        read_table(f'{{"a{escape}": 1, "a{escape}": 2}}'.encode(), "a.jsonl")
