"""Recognition of erased records, in stored dataset versions and in later uploads."""

import hmac
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Literal, NamedTuple

import polars as pl

from linkage.engine.io.readers import ParsedTable
from linkage.models import Blocklist, Dataset, Project
from linkage.services.datasets import label_hashes, records

# With fewer values, a record with another id may well be another person.
MIN_IDENTIFYING_VALUE_COUNT = 3
CELL_SEPARATOR = "\x1f"

type IdentifierKind = Literal["id", "values", "values_beside_id"]
type Encoder = Callable[[pl.Series], pl.Series]


class Identifier(NamedTuple):
    """The joined cells of some columns, by which one record of a source is recognized."""

    side: str
    kind: IdentifierKind
    columns: Sequence[str]
    """Case-folded headers."""
    text: str


class _Comparison(NamedTuple):
    """A row of a table is identified if its joined cells of the columns `names` are among `texts`."""

    kind: IdentifierKind
    names: tuple[str, ...]
    texts: list[str]


def build_identifiers(dataset: Dataset, record_ids: dict[int, str]) -> list[Identifier]:
    """`record_ids` has the selected records by row, in ascending order."""
    names = _load_varying_columns(dataset, dataset.records_file)
    columns = label_hashes.index_columns(records.scan_compared_values(dataset, list(record_ids)).collect())
    selected = [columns[name] for name in names]
    if not dataset.id_column:
        return [Identifier(dataset.side, "values", names, text) for text in _join_cells(selected)]
    value_counts = pl.select(pl.sum_horizontal(column.is_not_null() for column in selected)).to_series()
    texts = _join_cells(selected).filter(value_counts >= MIN_IDENTIFYING_VALUE_COUNT)
    return [
        *(Identifier(dataset.side, "id", [dataset.id_column.casefold()], text) for text in record_ids.values()),
        *(Identifier(dataset.side, "values_beside_id", names, text) for text in texts),
    ]


def find_identified_ids(identifiers: Collection[Identifier], dataset: Dataset, latest_version: Dataset) -> list[str]:
    """Return the ids of the stored records that have one of `identifiers`. Only likely rows are read in full."""
    headers = {header.casefold(): header for header in (*dataset.compared_columns, dataset.id_column) if header}
    comparisons = _list_comparisons(
        identifiers, headers, dataset.id_column, lambda: _load_varying_columns(dataset, dataset.records_file)
    )
    rows = sorted({row for comparison in comparisons for row in _find_likely_rows(dataset, headers, comparison)})
    table = records.scan_compared_values(dataset, rows).collect()
    record_ids = records.load_record_ids(dataset).gather(rows)
    if dataset.id_column:
        table = table.hstack([record_ids.alias(dataset.id_column)])
    return record_ids.filter(_mark_identified_rows(comparisons, table, dataset.id_column, latest_version)).to_list()


def add_identifiers(project: Project, identifiers: Iterable[Identifier]) -> None:
    blocklist, _ = Blocklist.objects.get_or_create(project=project)
    key = bytes.fromhex(blocklist.key)
    entries = [[side, kind, list(columns), _compute_digest(key, text)] for side, kind, columns, text in identifiers]
    blocklist.entries += entries
    blocklist.save()


def omit_erased_records(
    draft: Dataset, table: ParsedTable, id_column: str, record_ids: pl.Series, latest_version: Dataset | None
) -> tuple[ParsedTable, pl.Series]:
    """Return `table` and its `record_ids` without the records that were erased from the draft's source."""
    identifiers, encode = _load_blocklist(draft.project)
    identifiers = [identifier for identifier in identifiers if identifier.side == draft.side]
    if not identifiers:
        return table, record_ids
    columns = label_hashes.index_columns(table.values)
    compared_columns = {name: column for name, column in columns.items() if name != id_column.casefold()}
    comparisons = _list_comparisons(identifiers, columns, id_column, lambda: _list_varying_columns(compared_columns))
    is_retained = ~_mark_identified_rows(comparisons, table.values, id_column, latest_version, encode)
    dates = table.dates.filter(is_retained) if table.dates.width else table.dates
    table = replace(table, frame=table.frame.filter(is_retained), lines=table.lines.filter(is_retained), dates=dates)
    return table, record_ids.filter(is_retained)


def mark_erased_ids(project: Project, record_ids: pl.Series) -> pl.Series:
    """Mark the ids that were erased from any source."""
    identifiers, encode = _load_blocklist(project)
    digests = [identifier.text for identifier in identifiers if identifier.kind == "id"]
    return encode(record_ids).is_in(digests) if digests else pl.repeat(False, len(record_ids), eager=True)


def _load_blocklist(project: Project) -> tuple[list[Identifier], Encoder]:
    blocklist = Blocklist.objects.filter(project=project).first() or Blocklist()
    key = bytes.fromhex(blocklist.key)

    def encode_texts(texts: pl.Series) -> pl.Series:
        return pl.Series([_compute_digest(key, text) for text in texts], dtype=pl.String)

    return [Identifier(*entry) for entry in blocklist.entries], encode_texts


def _list_comparisons(
    identifiers: Iterable[Identifier],
    column_names: Collection[str],
    id_column: str,
    list_varying_columns: Callable[[], list[str]],
) -> list[_Comparison]:
    """An identifier is compared with the columns of its names, or else with those in their roles."""
    texts_by_group, comparisons = defaultdict(list), []
    for identifier in identifiers:
        texts_by_group[identifier.kind, tuple(identifier.columns)].append(identifier.text)
    for (kind, names), texts in texts_by_group.items():
        if kind == "id":
            id_names = {*names, id_column.casefold()}.intersection(column_names)
            comparisons += [_Comparison(kind, (name,), texts) for name in id_names]
        elif set(names).issubset(column_names):
            comparisons.append(_Comparison(kind, names, texts))
        elif len(renamed := list_varying_columns()) == len(names):
            comparisons.append(_Comparison(kind, tuple(renamed), texts))
    return comparisons


def _mark_identified_rows(
    comparisons: Iterable[_Comparison],
    table: pl.DataFrame,
    id_column: str,
    latest_version: Dataset | None,
    encode: Encoder = lambda texts: texts,
) -> pl.Series:
    """The texts of `comparisons` are results of `encode`.

    A record that `latest_version` has under an id of its own is not marked for equalling a record with another id.
    """
    columns, is_marked = label_hashes.index_columns(table), pl.repeat(False, len(table), eager=True)
    for kind, names, texts in comparisons:
        is_identified = encode(_join_cells([columns[name] for name in names])).is_in(texts)
        if kind == "values_beside_id" and id_column and latest_version and is_identified.any():
            record_ids = columns[id_column.casefold()]
            own_ids = records.find_row_indices(latest_version, record_ids.filter(is_identified).drop_nulls())
            is_identified &= ~record_ids.is_in(list(own_ids))
        is_marked |= is_identified
    return is_marked


def _find_likely_rows(dataset: Dataset, headers: dict[str, str], comparison: _Comparison) -> Iterable[int]:
    """Return a superset of the identified rows, from one column: that in which the shortest value is longest."""
    if [headers[name] for name in comparison.names] == [dataset.id_column]:
        return records.find_row_indices(dataset, comparison.texts).values()
    cell_lists = [text.split(CELL_SEPARATOR) for text in comparison.texts]
    if any(len(cells) != len(comparison.names) for cells in cell_lists):
        return range(dataset.record_count)  # A cell contains the separator.
    columns = zip(comparison.names, zip(*cell_lists, strict=True), strict=True)
    name, values = max(columns, key=lambda column: min(map(len, column[1])))
    cell = records.select_compared_value(dataset, headers[name])
    is_likely = (cell.fill_null("") if "" in values else cell).is_in(values)
    return records.scan_cells(dataset).filter(is_likely).select("row").collect().to_series()


@lru_cache(maxsize=64)
def _load_varying_columns(dataset: Dataset, records_file: str) -> list[str]:
    """`records_file` is part of the cache key. The first rows nearly always show that every column varies."""
    values = records.scan_compared_values(dataset)
    columns = label_hashes.index_columns(values.head(records.ROW_GROUP_SIZE).collect())
    if label_hashes.find_varying_columns(columns) != set(columns):
        columns = label_hashes.index_columns(values.collect())
    return _list_varying_columns(columns)


def _list_varying_columns(columns: dict[str, pl.Series]) -> list[str]:
    """A column with one value in all records, such as an export date, identifies none of them."""
    varying_names = label_hashes.find_varying_columns(columns)
    return [name for name in columns if name in varying_names] or list(columns)


def _join_cells(columns: Sequence[pl.Series]) -> pl.Series:
    return pl.select(pl.concat_str((column.fill_null("") for column in columns), separator=CELL_SEPARATOR)).to_series()


def _compute_digest(key: bytes, text: str) -> str:
    return hmac.digest(key, text.encode(), "sha256").hex()
