"""The records of a dataset, which are stored in a Parquet file rather than in the database.

Its columns are `row`, `key` (the record id), `hash`, `text` (for search) and the cells. Cells are stored under their
column index (`c0`, `c1`...), because a header may be any text, including those four names. For a workbook's date
columns whose displayed text differs, `d0`, `d1`... hold the full dates. `label_hash` is optional: see `label_hashes`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import polars as pl

from linkage.engine.data.sources import Source, SourceCollection
from linkage.models import Dataset, PairKey
from linkage.models.source import SOURCE_KEYS
from linkage.storage import files as storage

# Small row groups let a page fetch a few records out of a million without decompressing the rest.
ROW_GROUP_SIZE = 2048
# Searching text in memory takes a quarter of the time, and about 100 MB per million records.
MAX_CACHED_TEXT_RECORDS = 2_000_000
# The cells take about twice the size of their records file in memory. A smaller dataset is read quickly enough.
MIN_CACHED_RECORDS, MAX_CACHED_FILE_BYTES = 200_000, 150 * 2**20
# The pattern selects the column only if the file has it.
LABEL_HASH = pl.coalesce("^label_hash$", "hash").alias("label_hash")

type RowIndices = Sequence[int] | pl.Series


@dataclass(frozen=True)
class Record:
    dataset: Dataset
    row: int
    key: str
    label_hash: str
    values: dict[str, str | None]
    """The raw value of each column but the id column."""

    @property
    def record_key(self) -> tuple[str, str]:
        return self.dataset.side, self.key

    @property
    def title(self) -> str:
        """The record id, or the row number if the source has no id column."""
        return self.key if self.dataset.id_column else f"row {self.row + 1:,}"

    @property
    def summary(self) -> str:
        """The values on one line, each in a bidi isolate so that right-to-left text does not reorder the others."""
        return " · ".join(f"\u2068{value}\u2069" for value in self.values.values() if value)


def write_records(
    name: str, cells: pl.DataFrame, record_ids: pl.Series, hashes: pl.Series, dates: Iterable[pl.Series] = ()
) -> None:
    stored = {"key": record_ids, "hash": hashes} | {f"c{index}": column for index, column in enumerate(cells)}
    stored |= {f"d{cells.columns.index(column.name)}": column for column in dates}
    text = pl.concat_str(pl.exclude("key", "hash"), separator=" ", ignore_nulls=True).str.to_lowercase()
    storage.write_frame(name, pl.DataFrame(stored).with_columns(text=text).with_row_index("row"), ROW_GROUP_SIZE)


def scan_records(dataset: Dataset) -> pl.LazyFrame:
    return storage.scan_frame(dataset.records_file)


def select_cell(dataset: Dataset, column: str) -> pl.Expr:
    """Return the expression for a source column in `scan_records`."""
    return pl.col(f"c{dataset.columns.index(column)}")


def scan_raw_cells(dataset: Dataset) -> pl.LazyFrame:
    """Return the table as uploaded, with its own headers."""
    return scan_records(dataset).select(select_cell(dataset, column).alias(column) for column in dataset.columns)


def select_compared_value(dataset: Dataset, column: str) -> pl.Expr:
    """Like `select_cell`, but with a workbook's dates in full."""
    index = dataset.columns.index(column)
    return pl.coalesce(f"^d{index}$", f"c{index}").alias(column)


def scan_cells(dataset: Dataset) -> pl.LazyFrame:
    """Return row, key, label_hash and the cells, from memory if the dataset is of a size to be cached."""
    path = storage.get_storage_path(dataset.records_file)
    is_cached = dataset.record_count >= MIN_CACHED_RECORDS and path.stat().st_size <= MAX_CACHED_FILE_BYTES
    return _read_cells(str(path)).lazy() if is_cached else _open_record_scan(str(path))


def scan_rows(dataset: Dataset, rows: RowIndices) -> pl.LazyFrame:
    """Return some rows of `scan_cells`, in ascending order."""
    # Reading this many row groups takes a large fraction of the time that filling the cache does.
    is_scattered = 8 * ROW_GROUP_SIZE * len(rows) >= dataset.record_count
    path = str(storage.get_storage_path(dataset.records_file))
    cells = scan_cells(dataset) if is_scattered else _open_record_scan(path)
    return cells.filter(pl.col("row").is_in(pl.Series(rows, dtype=pl.UInt32).implode()))


def scan_compared_values(dataset: Dataset, rows: RowIndices | None = None) -> pl.LazyFrame:
    """Return all columns but the id column, of `rows` or else of all records."""
    stored = scan_records(dataset) if rows is None else scan_rows(dataset, rows)
    return stored.select(select_compared_value(dataset, column) for column in dataset.compared_columns)


def load_record_ids(dataset: Dataset) -> pl.Series:
    return _read_record_ids(str(storage.get_storage_path(dataset.records_file)))


def get_data_version(datasets: Sequence[Dataset]) -> str:
    """Return a token that changes when a dataset is replaced or loses records, by which a stale page is detected."""
    return "-".join(f"{dataset.pk}.{dataset.erased_count}".removesuffix(".0") for dataset in datasets)


def load_sources(datasets: Sequence[Dataset]) -> SourceCollection:
    """Return the engine's input for datasets in source order."""
    return SourceCollection(
        tuple(
            Source(dataset.title, scan_compared_values(dataset).collect(), load_record_ids(dataset))
            for dataset in datasets
        )
    )


def get_record_offsets(datasets: Sequence[Dataset]) -> list[int]:
    """Return the record index of each dataset's first record."""
    return list(accumulate((dataset.record_count for dataset in datasets[:-1]), initial=0))


def load_records_by_row(dataset: Dataset, rows: Iterable[int]) -> dict[int, Record]:
    records = {}
    selected = scan_rows(dataset, list(rows)).select("row", "key", "label_hash", r"^c\d+$")
    for row, record_id, label_hash, *stored in selected.collect().rows():
        values = dict(zip(dataset.columns, stored, strict=True))
        values.pop(dataset.id_column, None)
        records[row] = Record(dataset, row, record_id, label_hash, values)
    return records


def load_records_by_id(dataset: Dataset, record_ids: Iterable[str]) -> dict[str, Record]:
    """Ids that are not in `dataset` are omitted."""
    return {
        record.key: record
        for record in load_records_by_row(dataset, find_row_indices(dataset, record_ids).values()).values()
    }


def find_row_indices(dataset: Dataset, record_ids: Iterable[str]) -> dict[str, int]:
    index = _build_record_id_index(str(storage.get_storage_path(dataset.records_file)))
    requested_ids = pl.Series(list(record_ids), dtype=pl.String)
    if index.is_empty():
        return {}
    nearest = index[index["key"].search_sorted(requested_ids).clip(upper_bound=len(index) - 1)]
    return dict(nearest.filter(nearest["key"] == requested_ids).rows())


def load_records_by_key(datasets: Sequence[Dataset], keys: Iterable[tuple[str, str]]) -> dict[tuple[str, str], Record]:
    """`keys` are (source key, record id). Those that `datasets` lack are omitted."""
    distinct_keys = set(keys)
    return {
        record.record_key: record
        for dataset in datasets
        if (record_ids := [record_id for side, record_id in distinct_keys if side == dataset.side])
        for record in load_records_by_id(dataset, record_ids).values()
    }


def load_records_by_index(datasets: Sequence[Dataset], record_indices: Iterable[int]) -> dict[int, Record]:
    """A record index counts through the concatenated datasets."""
    requested_indices = set(record_indices)
    records: dict[int, Record] = {}
    for dataset, offset in zip(datasets, get_record_offsets(datasets), strict=True):
        rows = [index - offset for index in requested_indices if 0 <= index - offset < dataset.record_count]
        records |= {offset + row: record for row, record in load_records_by_row(dataset, rows).items()}
    return records


def search_records(datasets: Sequence[Dataset], text: str) -> pl.Series:
    """Return the indices of the records that contain every word of `text`, in any cell, ignoring case."""
    record_indices = []
    for dataset, offset in zip(datasets, get_record_offsets(datasets), strict=True):
        is_cached = dataset.record_count <= MAX_CACHED_TEXT_RECORDS
        path = str(storage.get_storage_path(dataset.records_file))
        matching = _read_search_text(path).lazy() if is_cached else scan_records(dataset)
        for word in text.lower().split():
            matching = matching.filter(pl.col("text").str.contains(word, literal=True))
        record_indices.append(matching.select(pl.col("row").cast(pl.Int32) + offset))
    return pl.concat(record_indices).collect().to_series()


def get_pair_key(left: Record, right: Record) -> PairKey:
    return PairKey.from_record_keys(left.record_key, right.record_key)


@lru_cache(maxsize=len(SOURCE_KEYS))
def _read_record_ids(path: str) -> pl.Series:
    return pl.read_parquet(path, columns=["key"], glob=False).to_series().rechunk()


@lru_cache(maxsize=len(SOURCE_KEYS))
def _open_record_scan(path: str) -> pl.LazyFrame:
    """A cached scan reads the Parquet footer once, which takes longer than fetching a record."""
    scan = pl.scan_parquet(path, glob=False).select("row", "key", LABEL_HASH, r"^[cd]\d+$")
    scan.collect_schema()
    return scan


@lru_cache(maxsize=len(SOURCE_KEYS))
def _build_record_id_index(path: str) -> pl.DataFrame:
    return pl.scan_parquet(path, glob=False).select("key", "row").sort("key").collect().rechunk()


@lru_cache(maxsize=2)
def _read_cells(path: str) -> pl.DataFrame:
    return _open_record_scan(path).collect().rechunk()


@lru_cache(maxsize=2)
def _read_search_text(path: str) -> pl.DataFrame:
    return pl.read_parquet(path, columns=["row", "text"], glob=False)
