"""Writes a table as an Excel workbook.

XlsxWriter makes the empty workbook. It makes a Python call per cell, which takes minutes at a million rows, so
polars renders the rows a column at a time.
"""

import io
import re
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import IO

import polars as pl
import xlsxwriter
from xlsxwriter.utility import xl_col_to_name, xl_range

from linkage.engine.errors import InputError

MAX_ROWS = 1_048_575  # Excel's limit, less the header
MAX_COLUMNS = 16_384
MAX_CELL_LENGTH = 32_767
_SHEET_PATH = "xl/worksheets/sheet1.xml"
_CELLS_PER_BATCH = 500_000
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"} | {
    chr(code): f"_x{code:04X}_" for code in (*range(9), 11, 12, *range(14, 32), 0xFFFE, 0xFFFF)
}


def write_workbook(frame: pl.DataFrame, target: Path | IO[bytes]) -> None:
    _check_limits(frame)
    template, header_style, text_style = _build_template(frame)
    sheet_start, sheet_end = re.split(rb"(?<=<sheetData>).*</sheetData>", template.read(_SHEET_PATH))
    extent = xl_range(0, 0, frame.height, frame.width - 1)
    with (
        tempfile.TemporaryFile() as sheet,
        zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as workbook,
    ):
        sheet.write(re.sub(rb'<dimension ref="[^"]*"', f'<dimension ref="{extent}"'.encode(), sheet_start))
        sheet.write(_render_rows(pl.DataFrame([frame.columns], orient="row"), 1, header_style).encode())
        first_row = 2
        for batch in frame.iter_slices(_CELLS_PER_BATCH // frame.width):
            sheet.write(_render_rows(batch, first_row, text_style).encode())
            first_row += batch.height
        sheet.write(b"</sheetData>" + sheet_end)
        for part in template.namelist():
            if part != _SHEET_PATH:
                workbook.writestr(part, template.read(part))
        # Zip64 has to be chosen before writing, which is why the sheet goes through a temporary file.
        with workbook.open(_SHEET_PATH, "w", force_zip64=sheet.tell() > zipfile.ZIP64_LIMIT) as member:
            sheet.seek(0)
            shutil.copyfileobj(sheet, member)


def check_row_count(row_count: int) -> None:
    if row_count > MAX_ROWS:
        raise InputError(
            f"This table has {row_count:,} rows, and an Excel sheet holds {MAX_ROWS:,} under its header. "
            "Download it as CSV or Parquet instead."
        )


def _check_limits(frame: pl.DataFrame) -> None:
    check_row_count(frame.height)
    if frame.width > MAX_COLUMNS:
        raise InputError(
            f"This table has {frame.width:,} columns, and an Excel sheet holds {MAX_COLUMNS:,}. "
            "Download it as CSV or Parquet instead."
        )
    for column in frame.select(pl.col(pl.String).str.len_chars() > MAX_CELL_LENGTH):
        if column.any():
            raise InputError(
                f"Column “{column.name}” has a value longer than the {MAX_CELL_LENGTH:,} characters that an Excel "
                "cell holds. Download the table as CSV or Parquet instead."
            )


def _build_template(frame: pl.DataFrame) -> tuple[zipfile.ZipFile, int, int]:
    """A workbook with the column widths and a blank header row, and its style indices for header and text cells."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        text = workbook.add_format({"num_format": "@"})
        header = workbook.add_format({"num_format": "@", "bold": True, "bottom": 1})
        for index, column in enumerate(frame.head(200)):
            max_length = max(len(str(value)) for value in [column.name, *column])
            sheet.set_column(index, index, min(max_length + 4, 50), text)
            sheet.write_blank(0, index, None, header)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, frame.height, frame.width - 1)
    return zipfile.ZipFile(content), header.xf_index, text.xf_index


def _render_rows(batch: pl.DataFrame, first_row: int, text_style: int) -> str:
    row = pl.lit(pl.int_range(first_row, first_row + batch.height, eager=True).cast(pl.String))
    cells = []
    for index, dtype in enumerate(batch.dtypes):
        value = pl.nth(index)
        if dtype.is_numeric():
            opening, content, closing = '"><v>', pl.when(value.is_finite()).then(value).otherwise(None), "</v></c>"
        else:
            opening = f'" s="{text_style}" t="inlineStr"><is><t xml:space="preserve">'
            content, closing = _escape_xml_text(value.cast(pl.String)), "</t></is></c>"
        start = pl.lit(f'<c r="{xl_col_to_name(index)}')
        cells.append(pl.concat_str(start, row, pl.lit(opening), content, pl.lit(closing)))
    rows = pl.concat_str(pl.lit('<row r="'), row, pl.lit('">'), *cells, pl.lit("</row>"), ignore_nulls=True)
    return batch.select(rows.str.join("")).item()


def _escape_xml_text(text: pl.Expr) -> pl.Expr:
    # Excel reads _x0041_ as "A", so the first underscore of such text is escaped. The closing one is not matched,
    # since it can also open the next sequence.
    return text.str.replace_all(r"_(x[0-9A-Fa-f]{4})", "_x005F_${1}").str.replace_many(_ESCAPES)
