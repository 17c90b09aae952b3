import csv
import io

import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linkage.engine.errors import InputError
from linkage.engine.io.csv_escaping import escape_formulas, unescape_formulas
from linkage.engine.io.readers import read_table
from linkage.engine.io.writers import write_table, xlsx

EDGE_CASES = pl.DataFrame(
    {
        "=total": ["=1+1", "+44 20", "@home", "-2+3", "-5", None],
        "^code.*$": ["0033", "5E1", "12345678901234567890", " <a> & b ", "two\r\nlines", "محمد"],
        "score": [0.5, -1.0, None, float("nan"), 2.0, 3.0],
    }
)


def write_to_buffer(frame, file_format):
    target = io.BytesIO()
    write_table(frame, target, file_format)
    return io.BytesIO(target.getvalue())


def test_no_csv_cell_or_header_starts_a_formula():
    content = write_to_buffer(EDGE_CASES, "csv").read()
    rows = list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))
    assert content.startswith(b"\xef\xbb\xbf")
    assert [row[0] for row in rows] == ["'=total", "'=1+1", "+44 20", "'@home", "'-2+3", "-5", ""]
    assert [row[1] for row in rows[1:]] == EDGE_CASES.to_series(1).to_list()
    assert rows[2][2] == "-1.0"


def test_formulas_after_a_separator_inside_a_cell_are_escaped():
    frame = pl.DataFrame({"id": "x", "note": ["a;=1+1", "a\t@SUM(1)", "a\n-cmd|x", "a;+44 20\n- milk"]})
    content = write_to_buffer(frame, "csv").read()
    rows = list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))
    assert [row[1] for row in rows[1:]] == ["a;'=1+1", "a\t'@SUM(1)", "a\n'-cmd|x", "a;+44 20\n- milk"]
    assert read_table(content, "a.csv").frame.equals(frame)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.none() | st.text("'=-+@ \t5.a;(", max_size=6), min_size=20))
def test_unescaping_restores_every_cell(cells):
    frame = pl.DataFrame({"cell": cells}, schema={"cell": pl.String})
    assert frame.select(unescape_formulas(escape_formulas(pl.col("cell")))).to_series().to_list() == cells


def test_workbook_stores_text_cells_unchanged(monkeypatch):
    monkeypatch.setattr(xlsx, "_CELLS_PER_BATCH", 12)
    rows = list(openpyxl.load_workbook(write_to_buffer(EDGE_CASES, "xlsx"), read_only=True).active.rows)
    assert [tuple(cell.value for cell in row) for row in rows] == [
        tuple(EDGE_CASES.columns),
        *EDGE_CASES.fill_nan(None).rows(),
    ]
    assert {cell.data_type for row in rows for cell in row[:2] if cell.value} == {"s"}


def test_control_characters_do_not_corrupt_a_workbook():
    sheet = openpyxl.load_workbook(write_to_buffer(pl.DataFrame({"a": ["bell\x07"], "n": [7]}), "xlsx")).active
    assert (sheet["A2"].value, sheet["B2"].value) == ("bell_x0007_", 7)


@pytest.mark.parametrize("file_format", ["csv", "xlsx", "parquet"])
def test_a_table_without_rows_is_written(file_format):
    assert write_to_buffer(EDGE_CASES.clear(), file_format).read()


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pl.select(n=pl.int_range(1_048_576)), "1,048,576 rows"),
        (pl.DataFrame({"note": ["x" * 32_768]}), "“note” has a value longer"),
    ],
)
def test_table_too_large_for_excel_is_rejected(frame, message):
    with pytest.raises(InputError, match=message):
        write_to_buffer(frame, "xlsx")


def test_parquet_keeps_every_cell_unchanged():
    assert pl.read_parquet(write_to_buffer(EDGE_CASES, "parquet")).equals(EDGE_CASES)


@pytest.mark.parametrize("cell", ["+7", "+44 20 7946 0018", "+1 (555) 010-1111", "+44 1; +44 2", "-5"])
def test_numbers_with_a_sign_are_not_escaped(cell):
    assert pl.read_csv(write_to_buffer(pl.DataFrame({"id": [cell]}), "csv"), infer_schema=False).item() == cell


@pytest.mark.parametrize("cell", ["+A1", "+1+cmd|x!A0", "+SUM(1)", "+1 (A1)", "+1\n=1"])
def test_sign_before_a_reference_or_function_is_escaped(cell):
    assert pl.read_csv(write_to_buffer(pl.DataFrame({"id": [cell]}), "csv")).item().startswith("'+")


def test_phone_number_escaped_by_version_0_1_is_unescaped():
    assert read_table(b"name,phone\nAnn,'+44 20\n", "a.csv").frame["phone"].item() == "+44 20"


@pytest.mark.parametrize("text", ["_x0041_x0042_", "_x0041\a", "_x005F_", "<r>a</r>"])
def test_text_that_resembles_xlsx_markup_round_trips(text):
    frame = pl.DataFrame({"id": "1", text: text})
    assert read_table(write_to_buffer(frame, "xlsx").read(), "a.xlsx").frame.equals(frame)
