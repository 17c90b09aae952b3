"""Reads XLSX, XLSB, XLS and ODS workbooks. `sheets.read_workbook` is the entry point."""
