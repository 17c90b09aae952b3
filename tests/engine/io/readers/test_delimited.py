import csv
import io
import re
from zipfile import ZipFile

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linkage.engine.errors import InputError
from linkage.engine.io.csv_escaping import escape_formulas
from linkage.engine.io.readers import ReadOptions, limits, read_table, regular_csv

ROWS = [("0033", "Zoë O'Neil", "5E1"), ("2", "NA", "12345678901234567890"), ("3", "Null", None)]
CLEAN = "id,name,code\n0033,Zoë O'Neil,5E1\n2,NA,12345678901234567890\n3,Null,\n"
VARIANTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "stated separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "title": "Patients of the north ward\n\n" + CLEAN,
    "padded title": "Patients,,\n,,\n" + CLEAN,
    "export details": "Exported,2024-01-31\nBy,admin\n\n" + CLEAN,
    "blank rows": "\n" + CLEAN.replace("\n2", "\n\n  \n,,\n2") + "\n\n",
    "stray spaces": CLEAN.replace(",", " , ").replace("NA", '"NA"'),
    "quotes": CLEAN.replace("NA", '"NA"').replace("Null,", 'Null,""'),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "separator after each record": CLEAN.replace("\n", ",\n").replace("code,", "code"),
    "NUL padding": CLEAN.replace("NA", "NA\0\0"),
    "two files joined": CLEAN.replace("3,Null", "id,name,code\n3,Null"),
}


def parse_text(content, **options):
    return read_table(content if isinstance(content, bytes) else content.encode(), "a.csv", ReadOptions(**options))


@pytest.mark.parametrize("variant", VARIANTS)
def test_file_variants_parse_to_the_same_table(variant):
    table = parse_text(VARIANTS[variant])
    assert (table.frame.columns, table.frame.rows()) == (["id", "name", "code"], ROWS)


@pytest.mark.parametrize("variant", VARIANTS)
def test_detected_options_reproduce_the_table(variant):
    table = parse_text(VARIANTS[variant])
    assert parse_text(VARIANTS[variant], **vars(table.options)).frame.equals(table.frame)


@pytest.mark.parametrize("blank", ["", "\n"])
def test_line_numbers_count_titles_and_quoted_line_breaks(blank):
    table = parse_text(f'Title\n\nid,note\n1,"two\nlines"\n2,b\n{blank}3,c\n')
    assert table.frame["note"][0] == "two\nlines"
    assert table.lines.to_list() == [4, 6, 7 + len(blank)]
    assert "line 3" in table.notes[0]


@pytest.mark.parametrize(
    ("content", "columns", "record_count"),
    [
        (",name\n0,Ann\n1,Bo\n", ["column_1", "name"], 2),
        ("Person,,Place,,Code\nfirst,last,city,street,zip\nA,B,C,D,1\n", ["first", "last", "city", "street", "zip"], 1),
        ("id,name,,\n1,Ann,,\n2,Bo,x,y\n3,Cy,,\n", ["id", "name", "column_3", "column_4"], 3),
        ("1,Ann,1980-01-02\n2,Bo,1975-11-30\n", ["column_1", "column_2", "column_3"], 2),
        ("id,name,2024\n1,Ann,5\n", ["id", "name", "2024"], 1),
        ("name\nSmith, John\nDoe, Jane\n", ["name"], 2),
        ("full name\nSmith, John\nMadonna\nCher\n", ["full name"], 3),
        ("a;b\n1,5;2,5\n3,5;4,5\n", ["a", "b"], 2),
        ('item,size\npipe,5" wide\nrod,3" long\n', ["item", "size"], 2),
        ("name,address1\nAnn,12 High St\nBo,3 Mill Rd\n", ["name", "address1"], 2),
        ("NAME1,town\nAcme,Ely\nB2,York\nShell,Hull\n", ["NAME1", "town"], 3),
        ("Other,answer\n" + "Other,Y\nOwn,N\n" * 10, ["Other", "answer"], 20),
        ("col1,col2\nA1,B2\nA2,B7\n", ["col1", "col2"], 2),
        ("ref,Q1\nP001,A2\nP002,B7\n", ["ref", "Q1"], 2),
        ("Person,,Born\nfirst,last,year\nAnn,Lee,1980\n", ["first", "last", "year"], 1),
        ("*,^a$\nx,y\n", ["(*)", "(^a$)"], 1),
    ],
)
def test_header_detection_loses_no_record(content, columns, record_count):
    frame = parse_text(content).frame
    assert (frame.columns, frame.height) == (columns, record_count)


def test_options_override_detection():
    content = "x;y\nимя;город,край\nИван;Тверь,1\n".encode("cp1251")
    assert parse_text(content, encoding="cp1251", separator=";", header_row=2).frame.to_dicts() == [
        {"имя": "Иван", "город,край": "Тверь,1"}
    ]


def test_header_row_zero_keeps_the_first_row():
    assert parse_text("a,b\nc,d\n", header_row=0).frame.rows() == [("a", "b"), ("c", "d")]


def test_formula_escapes_are_removed():
    frame = pl.DataFrame({"name": ["=1+1", "'t Hart", "'=x"], "phone": ["+44 1", "-5", "@x"]})
    assert parse_text(frame.select(escape_formulas(pl.col(name)) for name in frame.columns).write_csv()).frame.equals(
        frame
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "a.csv is empty"),
        (" \n,,\n", "a.csv is empty"),
        ("id,name\n", "no records"),
        ("id,name\n1,a\n2,b,c\n3,d\n", "line 3: this row has 3 values, but the table has 2 columns. Put quotes"),
        ("id,name\n1,a,b,c\n", "line 2: this row has 4 values"),
        ("id,name,city\n1,a,b\n2,c\n3,d,e\n", "line 3: this row has 2 values"),
        ("id,name\n" + "1,a\n" * 500 + "2\n3,b\n", "line 502: this row has 1 value,"),
        ('id,name\n1,"a\n2,b\n3,c\n', "line 2: a quote"),
        ("id,name\n" + "1,a\n" * 500 + '2,"b\n3,"c\n4,d\n', "line 502: a quote"),
        ("id,name,Name\n1,a,b\n", "line 1: columns 2 and 3 are both called “Name”"),
        ("id,name\n1,Zoë\n2,Renée\n".encode() + b"3,Jos\xe9\n", "line 4: this is not text in Unicode"),
        ("id,name\n1," + "x" * 100_001, "line 2: the value in “name” is over 100,000 characters"),
        ("id,name\n1," + "x" * 200_000, "line 2: a value is over 100,000 characters"),
        (",".join(f"c{n}" for n in range(1001)), "more than 1,000 columns"),
        (b"%PDF-1.7\n", "is a PDF document"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "is damaged, has a password"),
        ("<!DOCTYPE html><p>Sign in", "is a web page"),
        (bytes(range(1, 128)) * 9, "is not a table"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_error_names_the_line_and_cause(content, message):
    with pytest.raises(InputError, match=message):
        parse_text(content)


@pytest.mark.parametrize("record", ["1,a\n", '1,"a"\n'])
@pytest.mark.parametrize(("limit", "message"), [("ROWS", "rows"), ("CELLS", "cells"), ("FILE_BYTES", "GB")])
def test_file_over_a_limit_is_rejected(monkeypatch, record, limit, message):
    monkeypatch.setattr(limits, f"MAX_{limit}", 10)
    with pytest.raises(InputError, match=message):
        parse_text("id,name\n" + record * 11)


# A multi-line value that starts and ends at a cell boundary cannot be told from two lone quotes.
CELLS = st.text('ab ,;\t"\n\ré0', max_size=5).filter(lambda cell: not re.fullmatch(r"(?s)(?=.*[\r\n])\W.*\W", cell))


@settings(max_examples=120, derandomize=True, deadline=None)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), st.sampled_from(",;\t"), st.booleans())
def test_csv_writer_output_round_trips(cells, separator, quote_all):
    rows = [(f"r{number}", *row) for number, row in enumerate(cells)]
    output = io.StringIO()
    csv.writer(output, delimiter=separator, quoting=int(quote_all)).writerows([("id", "x", "y"), *rows])
    assert parse_text(output.getvalue()).frame.rows() == [tuple(cell.strip() or None for cell in row) for row in rows]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.binary(max_size=40) | st.text('a1,;" \n\r{}:\0', max_size=25).map(str.encode))
def test_any_bytes_give_a_table_or_an_input_error(content):
    try:
        table = parse_text(content)
    except InputError as error:
        assert str(error).startswith("a.csv")
    else:
        assert table.frame.height == len(table.lines) > 0


def test_blocks_end_at_row_boundaries(monkeypatch):
    monkeypatch.setattr(regular_csv, "_BLOCK_BYTES", 7)
    cells, lines = regular_csv.read_regular_csv(b'id,note\n1,"a\n\n""b""\nc"\n\n2,d\n3,"e\nf"', "a.csv", ",", 2, 2)
    assert cells.rows() == [("1", 'a\n\n"b"\nc'), (None, None), ("2", "d"), ("3", "e\nf")]
    assert lines.to_list() == [2, 6, 7, 8]


@pytest.mark.parametrize("cell", ['="0033"', '"=""0033"""', "\u202a0033\u202c", "\u200b 0033\u200e"])
def test_invisible_wrapping_is_removed(cell):
    assert read_table(f"name,code\nAnn,{cell}\n".encode(), "a.csv").frame.rows() == [("Ann", "0033")]


def test_totals_row_gets_a_note():
    table = read_table(b"name,city,sales\nShell,London,5\nTotal,,5\n", "a.csv")
    assert (table.frame.height, table.notes[0][:42]) == (2, "The last row, on line 3, looks like totals")


def test_units_row_gets_a_note():
    table = parse_text("name,weight\n,kg\nAnn,61\nBo,74.5\n")
    assert table.notes[0].startswith("The first row, on line 2, looks like units")


def test_company_named_total_gets_no_note():
    assert read_table(b"name,city,sales\nShell,London,5\nTotal,Paris,4\n", "a.csv").notes == ()


@pytest.mark.parametrize(
    "content",
    [
        "P001,Ann,Lee,4 Mar 1980,LS1 4AB\nP002,Bo,Ng,17 Jun 1975,M2 5BQ\n",
        "Ann,ann@example.org\nBo,bo.ng@example.com\n",
        "Ann,Lee,F\nBo,Ng,M\nCy,Orr,F\n",
        "1,Ann,NA\n2,Bo,1975\n3,Cy,1981\n4,Di,NA\n5,Ed,1990\n",
    ],
    ids=["codes and dates", "email addresses", "repeated value", "placeholder"],
)
def test_first_record_of_a_headerless_file_is_kept_with_a_note(content):
    table = parse_text(content)
    assert table.frame.rows() == [tuple(line.split(",")) for line in content.splitlines()]
    assert table.notes[0].startswith("Line 1 looks like a record")


def make_rows(separator, values_by_row):
    rows = [[str(number), values_by_row.get(number, "Lee"), "Ely"] for number in range(1, 1001)]
    return "".join(separator.join(row) + "\n" for row in [["id", "name", "town"], *rows])


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"], ids=repr)
@pytest.mark.parametrize("separator", "\t,", ids=repr)
@pytest.mark.parametrize(
    "values_by_row",
    [{300: '"', 600: '"'}, {300: '"', 301: '"'}, {300: '"', 1000: '"'}, {300: '"Big Al', 600: '5"'}],
    ids=["lone", "adjacent", "last row", "attached"],
)
def test_stray_quotes_that_swallow_rows_are_rejected(values_by_row, separator, line_end):
    with pytest.raises(InputError, match=r"line 301: a quote .* look like separate rows"):
        parse_text(make_rows(separator, values_by_row).replace("\n", line_end))


def test_two_line_value_that_may_be_two_rows_gets_a_note():
    assert parse_text(make_rows(",", {300: '"Big Al', 301: '5"'})).notes[0].startswith("On line 301, a quote")


def test_multiline_address_gets_no_note():
    table = parse_text(make_rows(",", {300: '"Flat 1, Mill House\nHigh St\nEly, Cambs"'}))
    assert (table.frame.height, table.notes) == (1000, ())


def make_zip(members):
    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        for path, text in members.items():
            archive.writestr(path, text)
    return content.getvalue()


def test_only_file_of_a_zip_archive_is_read():
    content = make_zip({"export/": "", "export/a.csv": CLEAN, "__MACOSX/export/._a.csv": "metadata"})
    assert parse_text(content).frame.rows() == ROWS


def test_zip_archive_of_several_files_is_rejected():
    with pytest.raises(InputError, match="ZIP archive of 2 files"):
        parse_text(make_zip({"a.csv": CLEAN, "b.csv": CLEAN}))
