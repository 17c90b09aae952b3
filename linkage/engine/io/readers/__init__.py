"""Reads every tabular input: sources, label files and gold files."""

from linkage.engine.io.readers.id_pairs import read_id_pairs
from linkage.engine.io.readers.ids import build_source, compute_content_hashes, extract_record_ids
from linkage.engine.io.readers.sheet import ENCODINGS, SEPARATORS, ParsedTable, ReadOptions, SheetError
from linkage.engine.io.readers.table import read_table

__all__ = [
    "ENCODINGS",
    "SEPARATORS",
    "ParsedTable",
    "ReadOptions",
    "SheetError",
    "build_source",
    "compute_content_hashes",
    "extract_record_ids",
    "read_id_pairs",
    "read_table",
]
