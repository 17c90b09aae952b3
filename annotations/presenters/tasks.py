"""The table of a task: one record per row, marked where it differs from the first of the task or of its pair."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, repeat

from django.utils.safestring import SafeString

from annotations.presenters import hints
from annotations.presenters.cells import render_cell
from annotations.presenters.comparison import (
    LONG_VALUE_LENGTH,
    MASKED,
    ComparisonCell,
    ComparisonRow,
    align_records,
    compare_cells,
)
from annotations.presenters.layout import ColumnPairing
from annotations.services.review.masking import ColumnMask
from annotations.services.review.pair_graph import Node
from annotations.services.review.task_selection import MAX_TASK_RECORDS
from annotations.services.review.tasks import ENTITY_NAMES, Task
from linkage.engine.comparing.fields import Field
from linkage.services.datasets.records import Record


@dataclass
class TaskColumn:
    index: int
    """That of its pairing in `align_records`, by which a reveal refers to it."""
    names: list[str]
    is_masked: bool
    is_long: bool


@dataclass
class TaskRow:
    record: Record
    title: str
    shortcut: int | None
    is_found: bool
    entity: str
    cells: SafeString


@dataclass
class ListedPair:
    pair_id: int
    titles: list[str]
    is_ticked: bool
    left_cells: SafeString
    right_cells: SafeString


@dataclass
class TaskTable[Row]:
    columns: list[TaskColumn]
    rows: list[Row]


def build_task_table(
    task: Task, fields: Sequence[Field], mask: ColumnMask, entities: Sequence[str] = ()
) -> TaskTable[TaskRow]:
    """`entities` are the selected `ENTITY_NAMES` of a group."""
    pairings, columns, cells_by_node = _build_columns(task, fields, mask)
    first_cells = next(iter(cells_by_node.values()))
    rows, selected_entities = [], chain(entities, repeat(ENTITY_NAMES[0]))
    for number, (node, record) in enumerate(task.records.items()):
        shortcut = number if task.is_pick else number + 1
        rows.append(
            TaskRow(
                record,
                mask.format_title(record),
                shortcut if 0 < shortcut <= MAX_TASK_RECORDS else None,
                node in task.found_nodes,
                next(selected_entities),
                _render_right_cells(columns, compare_cells(pairings, first_cells, cells_by_node[node])),
            )
        )
    return TaskTable(columns, rows)


def build_list_table(
    task: Task, fields: Sequence[Field], mask: ColumnMask, ticked_ids: Sequence[str] = ()
) -> TaskTable[ListedPair]:
    pairings, columns, cells_by_node = _build_columns(task, fields, mask)
    rows = []
    for pair_id, (left, right) in zip(task.listed_pair_ids, task.leased_pairs, strict=True):
        compared = compare_cells(pairings, cells_by_node[left], cells_by_node[right])
        left_cells = "".join(render_cell(compared[column.index].left, is_long=column.is_long) for column in columns)
        titles = [mask.format_title(task.records[node]) for node in (left, right)]
        right_cells = _render_right_cells(columns, compared)
        rows.append(ListedPair(pair_id, titles, str(pair_id) in ticked_ids, SafeString(left_cells), right_cells))
    return TaskTable(columns, rows)


def _build_columns(
    task: Task, fields: Sequence[Field], mask: ColumnMask
) -> tuple[list[ColumnPairing], list[TaskColumn], dict[Node, list[ComparisonCell]]]:
    """Return all pairings, the columns of those that any record has a value for, and each record's cells."""
    pairings, cell_rows = align_records(list(task.records.values()), fields, mask)
    columns = []
    for index, (pairing, *cells) in enumerate(zip(pairings, *cell_rows, strict=True)):
        is_masked, max_length = any(cell.state == MASKED for cell in cells), max(len(cell.text) for cell in cells)
        if is_masked or max_length:
            columns.append(TaskColumn(index, pairing.names, is_masked, max_length > LONG_VALUE_LENGTH))
    columns.sort(key=lambda column: column.is_long)
    return pairings, columns, dict(zip(task.records, cell_rows, strict=True))


def _render_right_cells(columns: Sequence[TaskColumn], compared: Sequence[ComparisonRow]) -> SafeString:
    rows = ((compared[column.index], column.is_long) for column in columns)
    return SafeString(
        "".join(render_cell(row.right, row.hint if row.state == hints.CLOSE else "", is_long) for row, is_long in rows)
    )
