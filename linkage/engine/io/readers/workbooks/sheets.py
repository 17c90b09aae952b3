"""Selects a workbook's sheet and reads it as a table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from python_calamine import CalamineError

from linkage.engine.errors import InputError
from linkage.engine.io.readers.cell_cleanup import finalize_table
from linkage.engine.io.readers.header import SAMPLE_ROW_COUNT, Row, find_header
from linkage.engine.io.readers.sheet import ParsedTable, ReadOptions, SheetError
from linkage.engine.io.readers.workbooks.workbook import Grid, Workbook
from linkage.engine.io.readers.zip_archives import ZIP_ERRORS

# A sheet with more rows than this is not taken for a cover sheet.
MAX_COVER_ROWS = 30
_PARSE_ERRORS = (*ZIP_ERRORS, CalamineError, ExpatError, ParseError, LookupError)


def read_workbook(data: bytes, name: str, options: ReadOptions, expected: Sequence[str]) -> ParsedTable:
    try:
        workbook = Workbook(data, name)
    except _PARSE_ERRORS as error:
        raise InputError(
            f"{name} is damaged, has a password or is not a workbook. Save the table again as XLSX or CSV."
        ) from error
    sheet_names = (*workbook.visible_sheet_names, *workbook.hidden_sheet_names)
    if not sheet_names:
        raise InputError(f"{name} is empty.")
    if options.sheet and options.sheet not in sheet_names:
        message = f"{name} has no sheet “{options.sheet}”. Its sheets are {', '.join(sheet_names)}."
        raise SheetError(message, sheet_names)
    grids = _load_grids(workbook, [options.sheet] if options.sheet else workbook.visible_sheet_names, sheet_names)
    if not options.sheet and not any(grid.cells.height > 1 for grid in grids.values()):
        grids |= _load_grids(workbook, workbook.hidden_sheet_names, sheet_names)
    sheet_name = max(grids, key=lambda candidate: _score_grid(grids[candidate]))
    grid = grids[sheet_name]
    with _report_sheet_errors(name, sheet_name, sheet_names):
        sample_size = SAMPLE_ROW_COUNT + (options.header_row or 0)
        sample_cells = map(list, grid.cells.head(sample_size).fill_null("").rows())
        header = find_header(
            name, list(map(Row, grid.row_numbers, sample_cells, strict=False)), options.header_row, expected
        )
        notes = (*header.notes, *grid.notes)
        if len(sheet_names) > 1 and not options.sheet:
            notes += (f"The workbook has {len(sheet_names)} sheets, and “{sheet_name}” was read.",)
        body = slice(int((grid.row_numbers <= header.line).sum()), None)
        used_options = ReadOptions(header_row=header.line, sheet=sheet_name)
        raw_table = ParsedTable(
            name, grid.cells[body], grid.row_numbers[body], used_options, notes, sheet_names, "row", grid.dates[body]
        )
        return finalize_table(raw_table, header.names, expected)


def _load_grids(workbook: Workbook, candidates: Sequence[str], sheet_names: tuple[str, ...]) -> dict[str, Grid]:
    """Loads `candidates` in order, up to the first that is too long to be a cover sheet."""
    grids = {}
    for sheet_name in candidates:
        with _report_sheet_errors(workbook.name, sheet_name, sheet_names):
            grids[sheet_name] = grid = workbook.load_grid(sheet_name)
        if _score_grid(grid)[0]:
            break
    return grids


def _score_grid(grid: Grid) -> tuple[bool, int]:
    """Whether the grid is a long table, and its number of filled cells."""
    is_long_table = grid.cells.height > MAX_COVER_ROWS and grid.cells.width > 1
    return is_long_table, sum(column.count() for column in grid.cells)


@contextmanager
def _report_sheet_errors(name: str, sheet_name: str, sheet_names: tuple[str, ...]) -> Iterator[None]:
    other_names = ", ".join(f"“{other}”" for other in sheet_names if other != sheet_name)
    alternatives = f" That is the sheet “{sheet_name}”; the workbook also has {other_names}." if other_names else ""
    try:
        yield
    except InputError as error:
        raise SheetError(f"{error}{alternatives}", sheet_names) from error
    except _PARSE_ERRORS as error:
        message = f"{name} has a sheet that is damaged, or spans too many cells to read. Save the table as CSV."
        raise SheetError(message + alternatives, sheet_names) from error
