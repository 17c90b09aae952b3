import io
from pathlib import Path
from struct import pack
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pytest
import xlwt

from linkage.engine.errors import InputError
from linkage.engine.io.readers import limits, read_table
from linkage.engine.io.readers.workbooks.binary_sheets import measure_xls_sheets

RELATIONSHIPS = '<Relationships><Relationship Id="rId1" Target="worksheets/sheet1.bin"/></Relationships>'


def make_xls(cells):
    book, output = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Data")
    for (row, column), text in cells.items():
        sheet.write(row, column, text)
    book.save(output)
    return output.getvalue()


def pack_record(record_type, body=b""):
    def pack_integer(value):
        return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + pack_integer(value >> 7)

    return pack_integer(record_type) + pack_integer(len(body)) + body


def pack_string(text):
    return pack("<I", len(text)) + text.encode("utf-16-le")


def make_xlsb(cells):
    strings = list(dict.fromkeys(cells.values()))
    cell_records = b"".join(
        pack_record(0, pack("<I13x", row)) + pack_record(7, pack("<III", column, 0, strings.index(text)))
        for (row, column), text in cells.items()
    )
    sheet_record = pack_record(0x9C, pack("<II", 0, 1) + pack_string("rId1") + pack_string("Data"))
    string_records = b"".join(pack_record(19, b"\0" + pack_string(text)) for text in strings)
    sheet_start = pack_record(0x81) + pack_record(0x94, bytes(16)) + pack_record(0x91)
    output = io.BytesIO()
    with ZipFile(output, "w", ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.bin", sheet_record + pack_record(0x90) + pack_record(0x9D) + pack_record(0x84))
        archive.writestr("xl/_rels/workbook.bin.rels", RELATIONSHIPS)
        archive.writestr("xl/sharedStrings.bin", pack_record(0x9F, pack("<II", 0, len(strings))) + string_records)
        archive.writestr("xl/worksheets/sheet1.bin", sheet_start + cell_records + pack_record(0x92))
    return output.getvalue()


@pytest.mark.parametrize("make_workbook", [make_xls, make_xlsb])
def test_ordinary_workbook_is_read(make_workbook):
    content = make_workbook({(0, 0): "name", (0, 1): "city", (1, 0): "Zoë", (1, 1): "Köln"})
    assert read_table(content, "a").frame.to_dicts() == [{"name": "Zoë", "city": "Köln"}]


@pytest.mark.parametrize("make_workbook", [make_xls, make_xlsb])
@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({(0, 0): "name", (49_999, 9): "x"}, "spans 500,000 cells"),
        ({(row, 0): "x" * 30_000 for row in range(1000)}, "repeats its text"),
    ],
    ids=["cells", "text"],
)
def test_oversized_sheet_is_rejected_before_loading(make_workbook, cells, message, monkeypatch):
    monkeypatch.setattr(limits, "SHEET_ALLOWANCE_BYTES", 1024**2)
    monkeypatch.setattr("linkage.engine.io.readers.workbooks.workbook.CalamineWorkbook", None)
    with pytest.raises(InputError, match=message):
        read_table(make_workbook(cells), "a")


def test_strings_that_span_xls_records_are_measured_exactly():
    lengths = np.random.default_rng(0).integers(1, 9000, 60).tolist()
    cells = {(row, 0): "xЖ"[row % 2] * length for row, length in enumerate(lengths)}
    (size,) = measure_xls_sheets(make_xls(cells))
    assert size.text_bytes == sum(lengths[::2]) + 2 * sum(lengths[1::2])


@pytest.mark.parametrize("length", [4, 600, 3000])
def test_truncated_xls_is_reported_as_damaged(length):
    with pytest.raises(InputError, match="is damaged"):
        read_table(Path(__file__).with_name("people.xls").read_bytes()[:length], "a.xls")
