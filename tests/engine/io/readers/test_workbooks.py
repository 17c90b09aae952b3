import io
import re
from datetime import date, datetime, time, timedelta
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from linkage.engine.errors import InputError
from linkage.engine.io.readers import ReadOptions, SheetError, build_source, extract_record_ids, limits, read_table
from linkage.engine.io.writers import write_table
from tests.support.workbooks import make_workbook

PEOPLE = [["id", "name"], ["a", "Ann & <Bo>"], ["b", None], ["c", "Zoë"]]


def edit_parts(content, change, path_fragment="worksheets/"):
    original, output = ZipFile(io.BytesIO(content)), io.BytesIO()
    with ZipFile(output, "w", ZIP_DEFLATED) as changed:
        for part in original.namelist():
            data = original.read(part)
            changed.writestr(part, change(data.decode()) if path_fragment in part else data)
    return output.getvalue()


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (33, "0000", "0033"),
        (123456, "0000", "123456"),
        (1234567, r"000\-00\-0000", "001-23-4567"),
        (7, '"A-"000', "A-007"),
        (2134, "[Blue]00000_)", "02134"),
        (2134, r"[<=99999]00000;00000\-0000", "02134"),
        (21341001, r"[<=99999]00000;00000\-0000", "02134-1001"),
        (1.1, "000.00", "001.10"),
        (1.25, "00000", "1.25"),
        (1.1, "0.00", "1.1"),
        ("0033", "@", "0033"),
        (0.1 + 0.2, "General", "0.3"),
        (1234.5, "#,##0.00", "1234.5"),
        (123456789012345, "General", "123456789012345"),
        (1.23456789012345e17, "General", "123456789012345000"),
        (1e-7, "General", "1e-07"),
        (0, "General", "0"),
        (1e9, "d.m.yyyy", "1000000000"),
        ("#N/A", "General", "#N/A"),
        (True, "General", "TRUE"),
    ],
)
def test_cell_is_read_as_displayed(value, number_format, text):
    content = make_workbook(number_format, Data=[["id", "value"], ["a", value]])
    assert read_table(content, "a.xlsx").frame["value"][0] == text


BORN, SEEN = "1926-08-28", "2020-01-02 15:04:05"
DATE_FORMATS = [
    (BORN, "dd/mm/yy", "28/08/26"),
    (BORN, "m/d/yyyy;@", "8/28/1926"),
    (BORN, "mmm-yy", "Aug-26"),
    (BORN, r"[$-F800]dddd\,\ mmmm\ dd\,\ yyyy", "Saturday, August 28, 1926"),
    (BORN, "[$-40C]dddd d mmm yyyy", "samedi 28 août 1926"),
    (BORN, "[$-ru-RU]d mmmm yyyy", "28 августа 1926"),
    (BORN, 'yyyy"年"m"月"d"日"', "1926年8月28日"),
    (BORN, '[$-411]ggge"年"m"月"d"日"', BORN),
    (BORN, "[$-1070000]d/mm/yyyy", BORN),
    (BORN, "mm-dd-yy", BORN),  # How openpyxl names the built-in short date
    ("1900-01-01", "d.m.yyyy", "1.1.1900"),
    ("1850-03-04", "d.m.yyyy", "4.3.1850"),
    ("9999-12-31", "d.m.yyyy", "31.12.9999"),
    (SEEN, "[$-409]m/d/yy h:mm AM/PM", "1/2/20 3:04 PM"),
    (SEEN, "mm:ss.0", "04:05.0"),
]


@pytest.mark.parametrize(("iso_date", "number_format", "text"), DATE_FORMATS)
def test_date_is_displayed_by_format_but_compared_as_iso(iso_date, number_format, text):
    table = read_table(
        make_workbook(number_format, Data=[["id", "value"], ["a", datetime.fromisoformat(iso_date)]]), "a.xlsx"
    )
    assert (table.frame["value"][0], build_source(table, "id").frame["value"][0]) == (text, iso_date)


def test_iso_cells_of_a_strict_workbook_follow_their_formats():
    book, output = openpyxl.Workbook(iso_dates=True), io.BytesIO()
    for row in [["Title"], [], ["at", "took", "born"], [time(9, 30), timedelta(hours=30), date(1926, 8, 28)]]:
        book.active.append(row)
    book.active["A4"].number_format, book.active["C4"].number_format = "h:mm", "dd/mm/yy"
    book.save(output)
    table = read_table(output.getvalue(), "a.xlsx", ReadOptions(header_row=3))
    assert table.frame.rows() == [("9:30", "30:00:00", "28/08/26")]
    assert table.values.rows() == [("09:30:00", "30:00:00", BORN)]


def test_cell_types_of_a_1904_workbook_are_read():
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"date_1904": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row("C3", ["name", "born", "full"])
        sheet.write_rich_string("C4", "Ann ", book.add_format({"bold": True}), "de", " Vries")
        sheet.write_datetime("D4", date(1980, 1, 2), book.add_format({"num_format": 14}))
        sheet.write_formula("E4", '=C4&"<"', None, "Ann <")
    table = read_table(output.getvalue(), "a.xlsx")
    assert (table.frame.rows(), table.lines.to_list()) == ([("Ann de Vries", "1980-01-02", "Ann <")], [4])


SEVERAL_SHEETS = {"Notes": [["Read me"]], "Empty": [], "People": PEOPLE, "Places": [["city", "zip"], ["Ely", "x"]]}


def test_sheet_with_the_table_is_selected():
    table = read_table(make_workbook(**SEVERAL_SHEETS), "a.xlsx")
    assert (table.options.sheet, table.sheet_names) == ("People", tuple(SEVERAL_SHEETS))


def test_requested_sheet_is_read():
    table = read_table(make_workbook(**SEVERAL_SHEETS), "a.xlsx", ReadOptions(sheet="Places"))
    assert table.frame.rows() == [("Ely", "x")]


@pytest.mark.parametrize(("sheet_name", "message"), [("Other", "no sheet “Other”"), ("Empty", "is empty")])
def test_unusable_requested_sheet_is_rejected(sheet_name, message):
    with pytest.raises(SheetError, match=message):
        read_table(make_workbook(**SEVERAL_SHEETS), "a.xlsx", ReadOptions(sheet=sheet_name))


def test_error_names_the_sheet_row():
    table = read_table(make_workbook(Data=[["Title"], [], *PEOPLE, [], ["a", "again"]]), "a.xlsx")
    with pytest.raises(InputError, match="row 8: the id “a” is already used on row 4"):
        extract_record_ids(table, "id")


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: re.sub(r' r="\w+"', "", xml),
        lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
        lambda xml: xml.replace("><", ">\n  <"),
    ],
    ids=["no references", "prefixed tags", "indented"],
)
def test_xml_variants_parse_to_the_same_table(change):
    table = read_table(edit_parts(make_workbook("0000", Data=[["id", "code"], ["a", 33], ["b", 7]]), change), "a.xlsx")
    assert (table.frame.rows(), table.lines.to_list()) == ([("a", "0033"), ("b", "7")], [2, 3])


def test_truncated_workbook_is_rejected():
    with pytest.raises(InputError, match="damaged"):
        read_table(make_workbook(Data=PEOPLE)[:-200], "a.xlsx")


def test_excessive_compression_ratio_is_rejected():
    content = make_workbook(Data=PEOPLE)
    with pytest.raises(InputError, match="times its size"):
        read_table(edit_parts(content, lambda xml: xml + " " * 50_000_000), "a.xlsx")


def test_oversized_workbook_is_rejected(monkeypatch):
    content = make_workbook(Data=PEOPLE)
    monkeypatch.setattr(limits, "MAX_UNCOMPRESSED_BYTES", len(content))
    with pytest.raises(InputError, match="unpacks to over"):
        read_table(content, "a.xlsx")


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from([*"a<>&\"'=\n\a é", "_x0041", "_", "&amp;", "<c"])).map("".join), max_size=9))
def test_written_workbook_round_trips(values):
    frame, output = pl.DataFrame({"id": "x", "text": [f"[{value}]" for value in ["", *values]]}), io.BytesIO()
    write_table(frame, output, "xlsx")
    assert read_table(output.getvalue(), "a.xlsx").frame.equals(frame)


@pytest.mark.parametrize(
    ("xml", "expected"),
    [
        ('<r><t xml:space="preserve">Anna </t></r><r><rPr><color rgb="FFFF0000"/></rPr><t>Smith</t></r>', "Anna Smith"),
        ("<t><![CDATA[Anna <Smith>]]></t>", "Anna <Smith>"),
        ("<t>_xD842__xDFB7_田</t>", "𠮷田"),
        ('<t>山田</t><rPh sb="0" eb="2"><t>ヤマダ</t></rPh>', "山田"),
    ],
    ids=["rich text", "CDATA", "surrogate pair", "phonetic guide"],
)
def test_inline_string_is_read_whole(xml, expected):
    cell = f'<c r="B2" t="inlineStr"><is>{xml}</is></c>'
    content = edit_parts(make_workbook(Data=PEOPLE), lambda sheet: re.sub(r'<c r="B2".*?</c>', cell, sheet))
    assert read_table(content, "a.xlsx").frame["name"][0] == expected


def test_formatted_empty_rows_are_ignored():
    rows = "".join(
        f'<row r="{number}" s="1" customFormat="1" ht="15" customHeight="1"/>' for number in range(5, 300_000)
    )
    content = edit_parts(make_workbook(Data=PEOPLE), lambda xml: xml.replace("</sheetData>", rows + "</sheetData>"))
    assert read_table(content, "a.xlsx").frame.rows() == list(map(tuple, PEOPLE[1:]))


def test_relative_relationship_targets_are_resolved():
    content = make_workbook("0000", Data=[["id", "code"], ["a", 33]])
    content = edit_parts(content, lambda xml: re.sub('Target="(/xl/)?', 'Target="../xl/', xml), "workbook.xml.rels")
    assert read_table(content, "a.xlsx").frame.rows() == [("a", "0033")]


def make_merged_header_workbook():
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as book:
        sheet = book.add_worksheet()
        for cell_range, text in {"A1:A2": "Ref", "B1:C1": "Name", "D1:D2": "Town"}.items():
            sheet.merge_range(cell_range, text)
        sheet.write_row("B2", ["first", "last"])
        sheet.write_row("A3", ["a", "Ann", "Lee", "Ely"])
    return output.getvalue()


@pytest.mark.parametrize("header_row", [None, 2])
def test_two_row_merged_header_is_joined(header_row):
    table = read_table(make_merged_header_workbook(), "a.xlsx", ReadOptions(header_row=header_row))
    assert table.frame.to_dicts() == [{"Ref": "a", "Name first": "Ann", "Name last": "Lee", "Town": "Ely"}]
    assert table.notes == ("The column names are on lines 1 and 2.",)


def test_formulas_without_saved_results_get_a_note():
    table = read_table(make_workbook(Data=[["id", "name"], ["a", "=UPPER(A2)"], ["b", "=UPPER(A3)"]]), "a.xlsx")
    assert table.notes[0].startswith("Formulas without a saved result are read as empty: 2, starting at cell B2.")


@pytest.mark.parametrize("result", ['t="str"><f>""</f><v></v>', "><f>1+1</f><v>2</v>"], ids=["empty text", "number"])
def test_formula_with_a_saved_result_gets_no_note(result):
    cell = f'<c r="B2" {result}</c>'
    content = edit_parts(make_workbook(Data=PEOPLE), lambda xml: re.sub(r'<c r="B2".*?</c>', cell, xml))
    assert read_table(content, "a.xlsx").notes == ()


LONG_TABLE = [["id", "name"], *([f"r{number}", "Ann"] for number in range(40))]


@pytest.mark.parametrize("rows", [PEOPLE, LONG_TABLE], ids=["short", "long"])
def test_cover_sheet_is_skipped(rows):
    content = make_workbook(Cover=[["Report", "Patients"], ["Author", "Records office"]], People=rows)
    assert read_table(content, "a.xlsx").options.sheet == "People"


def test_first_long_table_is_preferred_to_a_longer_one():
    content = make_workbook(People=LONG_TABLE, Visits=LONG_TABLE + LONG_TABLE[1:])
    assert read_table(content, "a.xlsx").options.sheet == "People"


def test_hidden_sheet_is_not_preferred_to_a_visible_table():
    content = make_workbook(Lists=LONG_TABLE, People=PEOPLE)
    content = edit_parts(
        content, lambda xml: xml.replace('"visible" r:id="rId1"', '"hidden" r:id="rId1"'), "workbook.xml"
    )
    assert read_table(content, "a.xlsx").options.sheet == "People"


@pytest.mark.parametrize(
    "change",
    [lambda xml: xml.partition('<row r="4"')[0], lambda xml: xml.replace('r="B4"', 'r="XFD1048576"')],
    ids=["truncated", "too wide"],
)
def test_damaged_sheet_error_lists_the_other_sheets(change):
    content = edit_parts(make_workbook(First=PEOPLE, Second=PEOPLE), change, "sheet1.xml")
    with pytest.raises(SheetError, match="also has “Second”") as error:
        read_table(content, "a.xlsx")
    assert error.value.sheet_names == ("First", "Second")


@pytest.mark.parametrize("file_name", ["people.xls", "people.ods"])
def test_other_workbook_formats_are_read(file_name):
    """The files were saved by LibreOffice Calc 7.4."""
    table = read_table(Path(__file__).with_name(file_name), file_name)
    assert table.frame.rows() == [
        ("0033", "Zoë", "1926-08-28", "2134", "09:30:00"),
        ("b", None, "2020-01-02 15:04:05", "1.5", "text"),
    ]
    assert table.lines.to_list() == [4, 5]
    assert "Number formats are read from XLSX only" in table.notes[-1]


@pytest.fixture
def low_sheet_limit(monkeypatch):
    """A limit of about 2 MB for a file of 5 kB. Loading a sheet fails the test."""
    monkeypatch.setattr(limits, "SHEET_ALLOWANCE_BYTES", 1024**2)
    monkeypatch.setattr("linkage.engine.io.readers.workbooks.workbook.read_cells", None)


def make_shared_string_workbook(text, row_count):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as book:
        book.add_worksheet().write_column("A1", ["note", *[text] * row_count])
    return output.getvalue()


def test_repeated_shared_string_is_rejected_before_loading(low_sheet_limit):
    with pytest.raises(InputError, match="repeats its text to 6,000,004 bytes"):
        read_table(make_shared_string_workbook("é" * 10_000, 300), "a.xlsx")


def test_shared_strings_count_towards_the_uncompressed_size(low_sheet_limit, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNCOMPRESSED_BYTES", 100_000)
    with pytest.raises(InputError, match="unpacks to over"):
        read_table(make_shared_string_workbook("x" * 10_000, 11), "a.xlsx")


def test_distant_cell_is_rejected_before_loading(low_sheet_limit):
    content = edit_parts(make_workbook(Data=PEOPLE), lambda xml: xml.replace('r="B4"', 'r="J50000"'))
    with pytest.raises(InputError, match="spans 500,000 cells"):
        read_table(content, "a.xlsx")


def test_distant_empty_cell_is_not_counted(monkeypatch):
    monkeypatch.setattr(limits, "SHEET_ALLOWANCE_BYTES", 0)
    row = '<row r="50000"><c r="J50000" s="0"/></row></sheetData>'
    content = edit_parts(make_workbook(Data=PEOPLE), lambda xml: xml.replace("</sheetData>", row))
    assert len(read_table(content, "a.xlsx").frame) == 3


@pytest.mark.parametrize(
    ("row_repeats", "column_repeats", "text", "message"),
    [
        (100, 10, "x" * 10_000, "repeats its text"),
        (1, 1, '<text:s text:c="9000000"/>', "repeats its text"),
        (20_000, 10, "", "spans"),
    ],
    ids=["text", "spaces", "cells"],
)
def test_repeats_in_ods_are_rejected_before_loading(low_sheet_limit, row_repeats, column_repeats, text, message):
    row = (
        f'<table:table-row table:number-rows-repeated="{row_repeats}"><table:table-cell office:value-type="string" '
        f'table:number-columns-repeated="{column_repeats}"><text:p>{text}</text:p></table:table-cell></table:table-row>'
    )
    content = edit_parts(
        Path(__file__).with_name("people.ods").read_bytes(),
        lambda xml: xml.replace("<table:table-row ", row + "<table:table-row ", 1),
        "content.xml",
    )
    with pytest.raises(InputError, match=message):
        read_table(content, "a.ods")
