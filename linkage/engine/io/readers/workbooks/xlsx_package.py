"""What calamine does not report about an XLSX file: number formats, formulas, and a sheet's size before loading it."""

import io
import posixpath
from collections.abc import Collection, Sequence
from typing import IO
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

import polars as pl
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils import column_index_from_string

from linkage.engine.errors import InputError
from linkage.engine.io.readers.workbooks.numbers import is_applied_format
from linkage.engine.io.readers.workbooks.sheet_size import SheetSize

WORKBOOK_PATH = "xl/workbook.xml"
MAX_METADATA_BYTES = 32 * 1024**2
_RELATIONSHIPS_PATH = "xl/_rels/workbook.xml.rels"
# Excel displays these built-in formats by the locale of the computer that opens the file, so here they are ISO.
_LOCALE_DEPENDENT_FORMATS = (
    dict.fromkeys([14, *range(27, 32), *range(34, 37), *range(50, 59), *range(71, 75), 81], "yyyy-mm-dd")
    | dict.fromkeys([22, 77], "yyyy-mm-dd hh:mm")
    | dict.fromkeys([32, 75], "h:mm")
    | dict.fromkeys([33, 76], "h:mm:ss")
    | {47: "mm:ss.0"}
)


class XlsxPackage:
    def __init__(self, archive: ZipFile, name: str) -> None:
        self.archive, self.name = archive, name
        workbook = self._parse_part(WORKBOOK_PATH)
        self.relationships = self._parse_part(_RELATIONSHIPS_PATH)
        paths, self.styles_path, strings_path = {}, None, "xl/sharedStrings.xml"
        for relationship in self.relationships:
            target = posixpath.normpath(posixpath.join("/xl", relationship.attrib["Target"]))
            relationship.set("Target", target)  # Calamine does not resolve "..".
            paths[relationship.attrib["Id"]] = target.lstrip("/")
            if relationship.attrib["Type"].endswith("/styles"):
                self.styles_path = target.lstrip("/")
            elif relationship.attrib["Type"].endswith("/sharedStrings"):
                strings_path = target.lstrip("/")
        self.sheet_paths = {
            sheet.attrib["name"]: paths.get(value, "")
            for sheet in workbook.iterfind("{*}sheets/*")
            for attribute, value in sheet.items()
            if attribute.endswith("}id")
        }
        is_1904 = any(element.get("date1904") in ("1", "true") for element in workbook.iterfind("{*}workbookPr"))
        self.epoch_year = 1904 if is_1904 else 1900
        self.format_by_style = self._read_formats(self.styles_path) if self.styles_path else {}
        self.string_sizes: list[int] = []
        for path in archive.namelist():
            if path.lower() == strings_path.lower():  # Calamine ignores the case of a part's name.
                with archive.open(path) as part:
                    self.string_sizes = _measure_shared_strings(part)

    def copy_without_styles(self, data: bytes) -> io.BytesIO:
        """The file for calamine. Without styles it returns serial numbers; with them it loses dates before 1900."""
        content = io.BytesIO(data)
        with ZipFile(content, "a") as archive:
            # Removing an entry from the central directory avoids recompressing the sheets.
            for path in filter(None, (self.styles_path, _RELATIONSHIPS_PATH)):
                archive.filelist.remove(archive.NameToInfo.pop(path))
            archive.writestr(_RELATIONSHIPS_PATH, ElementTree.tostring(self.relationships))
        content.seek(0)
        return content

    def scan_sheet(self, sheet_name: str) -> tuple[pl.DataFrame, pl.DataFrame, SheetSize]:
        """The cells with an applied number format (row, column, format), the formula cells (row, column) and the size.

        Rows and columns are counted from 1.
        """
        with self.archive.open(self.sheet_paths[sheet_name]) as part:
            cells, size = _scan_cells(part, self.format_by_style, self.string_sizes)
        is_formula = pl.col("style").is_null()
        number_format = pl.col("style").replace_strict(self.format_by_style, default=None, return_dtype=pl.String)
        return (
            cells.filter(~is_formula).select("row", "column", format=number_format),
            cells.filter(is_formula).drop("style"),
            size,
        )

    def _read_formats(self, path: str) -> dict[str, str]:
        """Format codes by style index, for the formats that change how a number is read."""
        styles = self._parse_part(path)
        custom = {int(code.attrib["numFmtId"]): code.attrib["formatCode"] for code in styles.iterfind("{*}numFmts/*")}
        formats = BUILTIN_FORMATS | _LOCALE_DEPENDENT_FORMATS | custom
        codes = [formats.get(int(style.get("numFmtId", 0)), "General") for style in styles.iterfind("{*}cellXfs/*")]
        applied_codes = set(filter(is_applied_format, set(codes)))
        return {str(index): code for index, code in enumerate(codes) if code in applied_codes}

    def _parse_part(self, path: str) -> ElementTree.Element:
        if self.archive.getinfo(path).file_size > MAX_METADATA_BYTES:
            raise InputError(f"{self.name} has too many styles or sheets to read. Save the table as CSV.")
        return ElementTree.fromstring(self.archive.read(path))


def _measure_shared_strings(part: IO[bytes]) -> list[int]:
    """The size in bytes of each shared string."""
    sizes = [0]  # The first item takes any whitespace before the first string.

    def handle_element(tag: str, attributes: dict[str, str]) -> None:
        if tag.rpartition(":")[2] == "si":
            sizes.append(0)

    def handle_text(text: str) -> None:
        sizes[-1] += len(text.encode())

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.CharacterDataHandler = handle_element, handle_text
    parser.ParseFile(part)
    return sizes[1:]


def _scan_cells(
    part: IO[bytes], styles: Collection[str], string_sizes: Sequence[int]
) -> tuple[pl.DataFrame, SheetSize]:
    """The sheet's size, after the row, column and style of each cell with one of `styles` and each formula (null)."""
    parser, size = expat.ParserCreate(), SheetSize()
    cell_tag = row_tag = formula_tag = value_tag = inline_tag = ""
    # The `r` attributes are optional, so a cell without one follows the previous cell.
    row = column = 0
    cell_attributes: dict[str, str] = {}
    entries: list[tuple[int, int, str | None]] = []
    filled_rows: set[int] = set()
    filled_columns: set[int] = set()
    index_parts: list[str] = []

    def handle_root(tag: str, attributes: dict[str, str]) -> None:
        nonlocal cell_tag, row_tag, formula_tag, value_tag, inline_tag
        tags = (tag.removesuffix("worksheet") + name for name in ("c", "row", "f", "v", "is"))
        cell_tag, row_tag, formula_tag, value_tag, inline_tag = tags
        parser.StartElementHandler = handle_element

    def handle_element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, cell_attributes
        if tag == cell_tag:
            cell_attributes = attributes
            if reference := attributes.get("r"):
                letters = reference.rstrip("0123456789")
                row, column = int(reference[len(letters) :]), column_index_from_string(letters)
            else:
                column += 1
            if (style := attributes.get("s", "0")) in styles:
                entries.append((row, column, style))
        elif tag in (value_tag, inline_tag):
            filled_rows.add(row)
            filled_columns.add(column)
            if cell_attributes.get("t") == "s":
                parser.CharacterDataHandler, parser.EndElementHandler = index_parts.append, handle_index_end
        elif tag == row_tag:
            row, column = int(attributes.get("r", row + 1)), 0
        elif tag == formula_tag and cell_attributes.get("t") != "str":  # A string result may be empty.
            entries.append((row, column, None))

    def handle_index_end(tag: str) -> None:
        if index_parts:
            size.text_bytes += string_sizes[int("".join(index_parts))]
            index_parts.clear()
        parser.CharacterDataHandler = parser.EndElementHandler = None

    parser.StartElementHandler = handle_root
    parser.ParseFile(part)
    if filled_rows:
        size.include_cell(min(filled_rows), min(filled_columns))
        size.include_cell(max(filled_rows), max(filled_columns))
    schema = pl.Schema({"row": pl.Int64, "column": pl.Int64, "style": pl.String})
    return pl.DataFrame(entries, schema, orient="row"), size
