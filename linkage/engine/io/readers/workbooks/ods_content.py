"""Measures an ODS file's sheets, whose repeated rows, cells and spaces calamine expands when it opens the file."""

from typing import IO
from xml.parsers import expat

from linkage.engine.io.readers.workbooks.sheet_size import SheetSize

CONTENT_PATH = "content.xml"
_CELL_TAGS = ("table:table-cell", "table:covered-table-cell")
_LAYOUT_ATTRIBUTES = ("table:style-name", "table:content-validation-name", "table:number-")


def measure_sheets(part: IO[bytes]) -> list[SheetSize]:
    sizes: list[SheetSize] = []
    row = row_repeats = column = column_repeats = 0
    is_filled = False

    def add_text(byte_count: int) -> None:
        if is_filled:
            sizes[-1].text_bytes += byte_count * row_repeats * column_repeats

    def handle_start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, row_repeats, column, column_repeats, is_filled
        if tag == "table:table":
            sizes.append(SheetSize())
            row, row_repeats = 1, 0
        elif tag == "table:table-row":
            row, row_repeats = row + row_repeats, abs(int(attributes.get("table:number-rows-repeated", 1)))
            column, column_repeats = 1, 0
        elif tag in _CELL_TAGS:
            column += column_repeats
            column_repeats = abs(int(attributes.get("table:number-columns-repeated", 1)))
            values = [value for key, value in attributes.items() if not key.startswith(_LAYOUT_ATTRIBUTES)]
            if is_filled := bool(values):
                sizes[-1].include_cell(row, column)
                sizes[-1].include_cell(row + row_repeats - 1, column + column_repeats - 1)
                add_text(max(len(value.encode()) for value in values))
        elif tag == "text:s":
            add_text(abs(int(attributes.get("text:c", 1))))

    def handle_end(tag: str) -> None:
        nonlocal is_filled
        is_filled = is_filled and tag not in _CELL_TAGS

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = handle_start, handle_end
    parser.CharacterDataHandler = lambda text: add_text(len(text.encode()))
    parser.ParseFile(part)
    return sizes
