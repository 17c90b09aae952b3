"""Writes a table as CSV, XLSX or Parquet. No cell runs as a formula, and codes keep their leading zeros."""

from pathlib import Path
from typing import IO, Literal

import polars as pl

from linkage.engine.io.csv_escaping import FORMULA_TRIGGERS, escape_formulas

# XlsxWriter is slow to import, and most commands write only CSV.
lazy from linkage.engine.io.writers.xlsx import write_workbook

TableFormat = Literal["csv", "xlsx", "parquet"]

CONTENT_TYPES: dict[TableFormat, str] = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}


def write_table(frame: pl.DataFrame, target: Path | IO[bytes], file_format: TableFormat) -> None:
    match file_format:
        case "csv":
            # Without a byte-order mark, Excel reads UTF-8 as the local code page.
            write_csv(frame, target, byte_order_mark=True)
        case "xlsx":
            write_workbook(frame, target)
        case "parquet":
            frame.write_parquet(target)


def write_csv(frame: pl.DataFrame, target: Path | IO[bytes], *, byte_order_mark: bool = False) -> None:
    headers = pl.select(escape_formulas(pl.lit(pl.Series(frame.columns, dtype=pl.String)))).to_series()
    columns = [
        (escape_formulas(pl.nth(index).cast(pl.String)) if _may_contain_formula(column) else pl.nth(index)).alias(
            header
        )
        for index, (header, column) in enumerate(zip(headers, frame, strict=True))
    ]
    frame.lazy().select(columns).sink_csv(target, include_bom=byte_order_mark)


def _may_contain_formula(column: pl.Series) -> bool:
    """One regex pass spares most columns the several passes of `escape_formulas`."""
    is_text = column.dtype in (pl.String, pl.Categorical, pl.Enum)
    return is_text and column.alias("").cast(pl.String).str.contains(FORMULA_TRIGGERS).any()
