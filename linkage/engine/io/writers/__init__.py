"""Writes every exported table."""

from linkage.engine.io.writers.table import CONTENT_TYPES, TableFormat, write_csv, write_table

__all__ = ["CONTENT_TYPES", "TableFormat", "write_csv", "write_table"]
