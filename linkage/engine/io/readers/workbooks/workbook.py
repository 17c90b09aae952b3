"""Loads a workbook's sheets as grids of text."""

import io
from dataclasses import dataclass

import polars as pl
from openpyxl.utils import get_column_letter
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from linkage.engine.io.readers.cell_cleanup import build_numbered_schema, trim_cells
from linkage.engine.io.readers.workbooks.binary_sheets import (
    XLSB_WORKBOOK_PATH,
    measure_xls_sheets,
    measure_xlsb_sheets,
)
from linkage.engine.io.readers.workbooks.cells import Cells, format_column, read_cells
from linkage.engine.io.readers.workbooks.ods_content import CONTENT_PATH, measure_sheets
from linkage.engine.io.readers.workbooks.sheet_size import check_sheet_sizes
from linkage.engine.io.readers.workbooks.xlsx_package import WORKBOOK_PATH, XlsxPackage
from linkage.engine.io.readers.zip_archives import ZIP_SIGNATURE, open_zip

_NO_CELLS = pl.DataFrame(schema={"row": pl.Int64, "column": pl.Int64, "format": pl.String})


@dataclass(frozen=True)
class Grid:
    """The non-empty rows and columns of a sheet. `cells` and `dates` are as `frame` and `dates` in `ParsedTable`."""

    cells: pl.DataFrame
    dates: pl.DataFrame
    row_numbers: pl.Series
    notes: tuple[str, ...]


class Workbook:
    def __init__(self, data: bytes, name: str) -> None:
        self.name, self.file_bytes = name, len(data)
        archive = open_zip(data, name) if data.startswith(ZIP_SIGNATURE) else None
        self.package = XlsxPackage(archive, name) if archive and WORKBOOK_PATH in archive.namelist() else None
        if archive and CONTENT_PATH in archive.namelist():
            with archive.open(CONTENT_PATH) as part:
                check_sheet_sizes(name, self.file_bytes, measure_sheets(part))
        if not archive:
            check_sheet_sizes(name, self.file_bytes, measure_xls_sheets(data))
        elif XLSB_WORKBOOK_PATH in archive.namelist():
            for size in measure_xlsb_sheets(archive):
                check_sheet_sizes(name, self.file_bytes, [size])
        self.epoch_year = self.package.epoch_year if self.package else 1900
        content = self.package.copy_without_styles(data) if self.package else io.BytesIO(data)
        self.reader = CalamineWorkbook.from_filelike(content)
        sheets = [sheet for sheet in self.reader.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        self.visible_sheet_names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        self.hidden_sheet_names = [sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible]

    def load_grid(self, sheet_name: str) -> Grid:
        formats = formulas = _NO_CELLS
        if self.package:
            formats, formulas, size = self.package.scan_sheet(sheet_name)
            check_sheet_sizes(self.name, self.file_bytes, [size])
        cells = read_cells(
            self.reader.get_sheet_by_name(sheet_name, load_merged_cells=False), self.name, self.epoch_year
        )
        displayed_columns, date_columns = [], []
        for column_number, column_name in zip(cells.columns, build_numbered_schema(len(cells.columns)), strict=True):
            displayed, iso_dates = format_column(cells, column_number, formats, self.epoch_year)
            displayed_columns.append(displayed.alias(column_name))
            if iso_dates.count():
                date_columns.append(iso_dates.alias(column_name))
        notes = _describe_missing_results(cells, formulas) if self.package else _describe_unread_formats(cells)
        return Grid(trim_cells(pl.DataFrame(displayed_columns)), pl.DataFrame(date_columns), cells.row_numbers, notes)


def _describe_missing_results(cells: Cells, formulas: pl.DataFrame) -> tuple[str, ...]:
    """Programs that write formulas without calculating them leave the cells empty."""
    references = []
    for (column_number,), group in formulas.group_by("column", maintain_order=True):
        if (column := cells.columns.get(column_number)) is not None:
            filled_rows = cells.row_numbers.filter(column["text"].is_not_null() | column["number"].is_not_null())
            group = group.filter(~pl.col("row").is_in(filled_rows.implode()))
        references += [f"{get_column_letter(column_number)}{row}" for row in group["row"]]
    if not references:
        return ()
    return (
        f"Formulas without a saved result are read as empty: {len(references):,}, starting at cell {references[0]}. "
        "Open the workbook in a spreadsheet program and save it, to calculate them.",
    )


def _describe_unread_formats(cells: Cells) -> tuple[str, ...]:
    if not any(column["number"].count() > column.drop_nulls().height for column in cells.columns.values()):
        return ()
    return ("Number formats are read from XLSX only. If a format adds leading zeros, save the workbook as XLSX.",)
