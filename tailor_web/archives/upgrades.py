"""One function per archive version, which yields a table's rows as the next version has them.

An upgrade may read any table of its own version, and a table that the version lacks has no rows. It is needed only to
rename, convert or derive values: the loader gives an absent column its field's default, and ignores an obsolete one.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

from annotations.migrations._entity_edits import reconstruct_entity_edit
from annotations.models import Purpose
from linkage.models.source import describe_initial_sources
from tailor_web.archives.schema import ARCHIVE_FORMAT, Row

type RowReader = Callable[[str], Iterator[Row]]
"""Yields the rows of the table with the given name, in id order."""


def upgrade_version_1(read_rows: RowReader, table_name: str) -> Iterator[Row]:
    match table_name:
        case "linkage.source":
            (project,) = read_rows("linkage.project")
            for number, fields in enumerate(describe_initial_sources(project["kind"], project["cardinality"]), 1):
                yield {"id": number, "project": project["id"]} | fields
        case "linkage.run_input_datasets" | "linkage.grouping_input_datasets":
            yield from _list_input_datasets(read_rows, table_name.removesuffix("_input_datasets"))
        case "annotations.queuedpair":
            (project,) = read_rows("linkage.project")
            for row in read_rows(table_name):
                is_across_sources = project["kind"] == "link" and row["purpose"] != Purpose.NAME
                yield row | {"source_a": "a", "source_b": "b" if is_across_sources else "a"}
        case "annotations.rulingbatch":
            file_batch_ids = {row["rulingbatch"] for row in read_rows("annotations.labelimport_batches")}
            for row in read_rows(table_name):
                has_api_note = (row["source"], row["note"]) == ("import", "Through the API")
                yield row | {"is_from_api": has_api_note and row["id"] not in file_batch_ids}
        case "annotations.entityedit":
            yield from _reconstruct_entity_edits(read_rows)
        case _:
            yield from read_rows(table_name)


def _list_input_datasets(read_rows: RowReader, owner_table_name: str) -> Iterator[Row]:
    owner_column, row_ids = owner_table_name.removeprefix("linkage."), count(1)
    for row in read_rows(owner_table_name):
        for dataset_id in filter(None, (row["dataset_a"], row["dataset_b"])):
            yield {"id": next(row_ids), owner_column: row["id"], "dataset": dataset_id}


def _reconstruct_entity_edits(read_rows: RowReader) -> Iterator[Row]:
    (project,) = read_rows("linkage.project")
    notes = {row["id"]: row["note"] for row in read_rows("annotations.rulingbatch") if row["source"] == "entity_edit"}
    rulings = [
        (row["batch"], row["pair"], row["fingerprint"], row["match"])
        for row in read_rows("annotations.ruling")
        if row["batch"] in notes
    ]
    pair_ids = {pair_id for _, pair_id, _, _ in rulings}
    pairs = (row for row in read_rows("annotations.queuedpair") if row["id"] in pair_ids)
    record_ids = {row["id"]: (row["key_a"], row["key_b"]) for row in pairs}
    rulings_by_batch = defaultdict(list)
    for batch_id, pair_id, fingerprint, is_match in rulings:
        rulings_by_batch[batch_id].append((*record_ids[pair_id], fingerprint, is_match))
    for batch_id, note in notes.items():
        fields = reconstruct_entity_edit(note, project["kind"], rulings_by_batch[batch_id])
        yield {"id": batch_id, "batch": batch_id} | fields


UPGRADES = {1: upgrade_version_1}


def upgrade_reader(read_rows: RowReader, version: int) -> RowReader:
    """Wrap a reader of rows of `version` into a reader of rows of the newest version."""
    for source_version in range(version, ARCHIVE_FORMAT.version):
        read_rows = partial(UPGRADES[source_version], read_rows)
    return read_rows
