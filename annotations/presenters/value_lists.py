"""Marks and hints for the rows of a field that has several values, in one cell or in several columns."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from annotations.presenters import hints
from annotations.presenters.marks import TextSegment, mark_differences
from linkage.engine.comparing.value_matching import ValueMatches, match_values, split_at_spans

if TYPE_CHECKING:
    from annotations.presenters.comparison import ComparisonRow


def annotate_value_lists(rows: Sequence[ComparisonRow]) -> None:
    """Replace the cell-by-cell marks where a value matches one elsewhere. A masked cell has no text to match."""
    fields = {row.pairing.list_field.name: row.pairing.list_field for row in rows if row.pairing.list_field}
    for field in fields.values():
        field_rows = [row for row in rows if row.pairing.list_field is field]
        left_cells, right_cells = ([row.cells[member].text for row in field_rows] for member in (0, 1))
        if left_cells != right_cells and (matches := match_values(field, left_cells, right_cells)):
            for index, row in enumerate(field_rows):
                _annotate_row(row, index, matches, field_rows, field.type)


def _annotate_row(
    row: ComparisonRow, index: int, matches: ValueMatches, field_rows: Sequence[ComparisonRow], field_type: str
) -> None:
    pairs = [pair for pair in matches.pairs if index in (pair[0].cell_index, pair[1].cell_index)]
    if not pairs or row.state == hints.SAME:
        return
    left, right = pairs[0]
    for member, cell in enumerate(row.cells):
        cell.segments = []
        for text, is_selected in split_at_spans(cell.text, matches.get_spans(member, index)):
            if is_selected and not matches.is_equal:
                cell.segments += mark_differences(left.text, right.text)[member]
            else:
                cell.segments.append(TextSegment(text, is_matched=is_selected))
    if matches.is_equal:
        count = len({pair[0] for pair in pairs})
        hint = "one value matches" if count == 1 else f"{count} values match"
    else:
        hint = f"closest values: {hints.describe_difference(left.text, right.text, field_type).text}"
    if other_indices := {left.cell_index, right.cell_index} - {index}:
        hint += f" (see {field_rows[other_indices.pop()].pairing.names[0]})"
    row.state, row.hint = hints.CLOSE, hint
