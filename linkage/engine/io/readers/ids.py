"""Record ids, which labels and entities refer to."""

from hashlib import blake2b

import polars as pl

from linkage.engine.arrays import sort_distinct
from linkage.engine.data.sources import Source
from linkage.engine.errors import InputError
from linkage.engine.io.readers.sheet import ParsedTable
from linkage.engine.parallel import parallel_map

HASH_BATCH_SIZE = 100_000


def find_id_column(table: ParsedTable, id_column: str) -> str:
    if (column := table.find_column(id_column)) is None:
        raise InputError(f"{table.name} has no column “{id_column}”. Its columns are {', '.join(table.frame.columns)}.")
    return column


def has_duplicates(values: pl.Series) -> bool:
    """Sorting hashes is about ten times as fast as `is_unique`, and suffices if they are distinct."""
    return len(sort_distinct(values.hash().to_numpy())) < len(values) and not values.is_unique().all()


def number_content_hashes(hashes: pl.Series) -> pl.Series:
    occurrence = pl.int_range(1, pl.len() + 1).over("hash")
    return hashes.to_frame("hash").select(id=pl.format("{}-{}", "hash", occurrence)).to_series()


def extract_record_ids(table: ParsedTable, id_column: str | None) -> pl.Series:
    """The checked values of the id column or, without one, each record's content hash and occurrence number."""
    if id_column is None:
        return number_content_hashes(compute_content_hashes(table.values))
    column = find_id_column(table, id_column)
    ids = table.frame[column]
    if ids.has_nulls():
        raise table.build_error(ids.is_null().arg_true()[0], f"the id in “{column}” is blank. Every record needs one.")
    if has_duplicates(ids):
        repeat_index = (~ids.is_first_distinct()).arg_true()[0]
        first_location = table.describe_row((ids == ids[repeat_index]).arg_true()[0])
        raise table.build_error(
            repeat_index,
            f"the id “{ids[repeat_index]}” is already used on {first_location}. Each record needs its own.",
        )
    return ids.alias("id")


def build_source(table: ParsedTable, id_column: str | None) -> Source:
    """The table with its ids, and without the id column, which is never compared."""
    ids = extract_record_ids(table, id_column)
    return Source(table.name, table.values.drop((id_column and table.find_column(id_column)) or []), ids)


def compute_content_hashes(frame: pl.DataFrame) -> pl.Series:
    """A digest of each record's filled cells, invariant to reordering the columns and to adding an empty one."""
    cells = [pl.lit(f"{name.casefold()}\x1f") + pl.col(name) for name in sorted(frame.columns, key=str.casefold)]
    content = pl.concat_str(cells, separator="\x1e", ignore_nulls=True).cast(pl.Binary)

    def hash_batch(batch: pl.DataFrame) -> pl.Series:
        # Polars' own hash changes between its releases, and labels must outlive an upgrade.
        rows = batch.select(content).to_series().to_list()
        return pl.Series("hash", [blake2b(row, digest_size=8).hexdigest() for row in rows])

    hashes = parallel_map(hash_batch, frame.iter_slices(HASH_BATCH_SIZE))
    return pl.concat([pl.Series("hash", [], pl.String), *hashes], rechunk=True)
