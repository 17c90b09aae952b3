"""Frames of pairs that have the fields of `PairKey` as columns."""

from collections.abc import Iterable, Sequence

import polars as pl

from linkage.engine.errors import InputError
from linkage.models import Dataset, PairKey, Project
from linkage.services.datasets import records
from linkage.storage import files as storage

PAIR_KEY_SCHEMA = dict.fromkeys(PairKey._fields, str)
SOURCE_COLUMNS = ("source_a", "source_b")
# The source column and the record id column of each record of a pair.
RECORD_KEY_COLUMNS = (("source_a", "key_a"), ("source_b", "key_b"))
IS_SELF_PAIR = (pl.col("source_a") == pl.col("source_b")) & (pl.col("key_a") == pl.col("key_b"))


def build_pair_frame(keys: Iterable[PairKey]) -> pl.DataFrame:
    return pl.DataFrame(list(map(tuple, keys)), PAIR_KEY_SCHEMA, orient="row")


def order_pair_keys(pairs: pl.DataFrame) -> pl.DataFrame:
    """Put the smaller (source, record id) of each pair first."""
    source_a, key_a, source_b, key_b = map(pl.col, PairKey._fields)
    is_reversed = (source_a > source_b) | ((source_a == source_b) & (key_a > key_b))
    counterparts = zip(PairKey._fields, (source_b, key_b, source_a, key_a), strict=True)
    return pairs.with_columns(
        pl.when(is_reversed).then(other).otherwise(name).alias(name) for name, other in counterparts
    )


def add_default_sources[Frame: (pl.DataFrame, pl.LazyFrame)](project: Project, pairs: Frame) -> Frame:
    """Add source_a and source_b to `pairs` (key_a, key_b) from the project's first sources."""
    source_a, source_b = project.default_pair_sources
    pairs = pairs.with_columns(source_a=pl.lit(source_a), source_b=pl.lit(source_b))
    return pairs.select(*PairKey._fields, pl.exclude(PairKey._fields))


def get_source_columns(project: Project) -> tuple[str, ...]:
    """Return the source columns of a downloaded pair file: none if all pairs have the default sources."""
    has_default_sources = project.kind == Project.Kind.LINK or len(project.get_current_datasets()) == 1
    return () if has_default_sources else SOURCE_COLUMNS


def scan_pair_file(project: Project, name: str) -> pl.LazyFrame:
    """Scan a stored file of pairs. Those that 0.1.0 wrote have no source columns."""
    pairs = storage.scan_frame(name)
    return pairs if "source_a" in pairs.collect_schema() else add_default_sources(project, pairs)


def locate_pairs(project: Project, datasets: Sequence[Dataset], pairs: pl.DataFrame) -> pl.DataFrame:
    """Turn user-supplied pairs into ordered pair keys, and add `is_known`: whether both records exist.

    In `pairs`, a source is a key, a name or null. A null source is that of the only dataset with the record's id. If
    the project only links two sources, a pair has one record of each, in either order.
    """
    pairs = pairs.with_columns(_parse_source_column(datasets, pairs[column]) for column in SOURCE_COLUMNS)
    left_flags, right_flags = (_flag_sources(datasets, pairs, *columns) for columns in RECORD_KEY_COLUMNS)
    if project.kind == Project.Kind.LINK:
        is_ordered = left_flags["a"] & right_flags["b"]
        is_swapped = ~is_ordered & left_flags["b"] & right_flags["a"]
        left_flags, right_flags = (
            pl.DataFrame(flags, ["a", "b"]) for flags in ((is_ordered, is_swapped), (is_swapped, is_ordered))
        )
    source_a = _select_source(datasets, left_flags, pairs["key_a"])
    source_b = _select_source(datasets, right_flags, pairs["key_b"])
    default_a, default_b = project.default_pair_sources
    pairs = pairs.with_columns(
        source_a=pl.coalesce(source_a, "source_a", pl.lit(default_a)),
        source_b=pl.coalesce(source_b, "source_b", pl.lit(default_b)),
        is_known=source_a.is_not_null() & source_b.is_not_null(),
    )
    return order_pair_keys(pairs)


def describe_unknown_pair(datasets: Sequence[Dataset], pair: PairKey) -> str:
    """Return why a row of `locate_pairs` is not known."""
    datasets_by_side = {dataset.side: dataset for dataset in datasets}
    for side, record_id in pair.record_keys:
        if not records.find_row_indices(datasets_by_side[side], [record_id]):
            return f"the id “{record_id}” is not in {datasets_by_side[side].title}"
    return f"“{pair.key_a}” and “{pair.key_b}” are in one table, and this project matches records across the two"


def parse_source(datasets: Sequence[Dataset], key_or_name: str) -> str:
    """Return the key of the source with this key or name, in any letter case."""
    for dataset in datasets:
        if key_or_name.casefold() in (dataset.side, str(dataset.source).casefold()):
            return dataset.side
    names = ", ".join(str(dataset.source) for dataset in datasets)
    raise InputError(f"There is no source “{key_or_name[:60]}”. The sources are {names}.")


def _parse_source_column(datasets: Sequence[Dataset], column: pl.Series) -> pl.Series:
    column = column.cast(pl.String)
    return column.replace({text: parse_source(datasets, text) for text in column.drop_nulls().unique().sort()})


def _flag_sources(datasets: Sequence[Dataset], pairs: pl.DataFrame, source_column: str, id_column: str) -> pl.DataFrame:
    """Return a column per source key, which is true where the record can be in that source."""
    flags, requested_ids = {}, pairs[id_column].cast(pl.String).implode()
    for dataset in datasets:
        # Hashing the requested ids takes less time than hashing those of the dataset.
        record_ids = records.load_record_ids(dataset)
        is_present = pl.col(id_column).is_in(record_ids.filter(record_ids.is_in(requested_ids)).implode())
        flags[dataset.side] = is_present & (pl.col(source_column) == dataset.side).fill_null(True)
    return pairs.select(**flags)


def _select_source(datasets: Sequence[Dataset], flags: pl.DataFrame, record_ids: pl.Series) -> pl.Series:
    """Return the flagged source key of each row, or null."""
    if len(ambiguous_rows := (flags.sum_horizontal() > 1).arg_true()):
        row = ambiguous_rows[0]
        names = " and ".join(dataset.title for dataset in datasets if flags[row, dataset.side])
        raise InputError(f"“{record_ids[row]}” is an id in {names}. Say which, under source_a and source_b.")
    return flags.select(pl.coalesce(pl.when(key).then(pl.lit(key)) for key in flags.columns)).to_series()
