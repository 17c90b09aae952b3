"""The side-by-side table of a pair. Masked and hidden values are dropped before hints and marks are computed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

from annotations.models import Visibility
from annotations.presenters import hints
from annotations.presenters.layout import ColumnPairing, pair_display_columns
from annotations.presenters.marks import TextSegment, mark_differences
from annotations.presenters.rarity import describe_value_frequency
from annotations.presenters.value_lists import annotate_value_lists
from annotations.services.review.masking import ColumnMask
from annotations.services.review.pair_content import PairContent, RecordValues
from linkage.engine.comparing.fields import Field
from linkage.services.datasets.records import Record

MASKED, ABSENT = "masked", "absent"
# Up to this many rows, empty rows are displayed, so that each field has the same position for every pair.
MAX_UNFOLDED_ROWS = 12
LONG_VALUE_LENGTH = 200


@dataclass
class ComparisonCell:
    text: str = ""
    state: str = ""
    """Empty for an ordinary value; otherwise missing, masked or absent."""
    segments: list[TextSegment] = field(default_factory=list)


@dataclass
class ComparisonRow:
    index: int
    pairing: ColumnPairing
    left: ComparisonCell
    right: ComparisonCell
    state: str = ""
    hint: str = ""
    frequency: str = ""

    @property
    def cells(self) -> tuple[ComparisonCell, ComparisonCell]:
        return self.left, self.right

    @property
    def has_text(self) -> bool:
        return bool(self.left.text or self.right.text)

    @property
    def is_long(self) -> bool:
        return max(len(self.left.text), len(self.right.text)) > LONG_VALUE_LENGTH


@dataclass
class ComparisonTable:
    titles: list[tuple[str, str]]
    """The source title and record title of the left and of the right record."""
    rows: list[ComparisonRow]
    empty_fields: list[str]
    """The fields that are omitted from `rows` because neither record has a value."""


def build_comparison_table(content: PairContent, fields: Sequence[Field], mask: ColumnMask) -> ComparisonTable:
    if content.records is None:
        rows = build_comparison_rows(content.left, content.right, [], ColumnMask())
        return ComparisonTable([("First", ""), ("Second", "")], rows, [])
    # Long values come last, so that they do not push the short ones out of the viewport.
    rows = sorted(
        build_comparison_rows(content.left, content.right, fields, mask, content.source_indices),
        key=lambda row: row.is_long,
    )
    left, right = content.records
    for row in rows:
        if row.state == hints.SAME and all(len(columns) == 1 for columns in row.pairing.member_columns):
            (left_column,), (right_column,) = row.pairing.member_columns
            column_by_dataset = {left.dataset: left_column, right.dataset: right_column}
            row.frequency = describe_value_frequency(column_by_dataset, row.left.text)
    titles = [(record.dataset.title, mask.format_title(record)) for record in (left, right)]
    if len(rows) <= MAX_UNFOLDED_ROWS:
        return ComparisonTable(titles, rows, [])
    empty_fields = {row.index: row.pairing.names[0] for row in rows if row.state != MASKED and not row.has_text}
    return ComparisonTable(titles, [row for row in rows if row.index not in empty_fields], list(empty_fields.values()))


def build_comparison_rows(
    left: RecordValues,
    right: RecordValues,
    fields: Sequence[Field],
    mask: ColumnMask,
    source_indices: Sequence[int] = (0, 1),
) -> list[ComparisonRow]:
    pairings = pair_display_columns(
        [_list_unhidden_columns(left, mask), _list_unhidden_columns(right, mask)], source_indices, fields
    )
    return compare_cells(pairings, build_cells(left, pairings, 0, mask), build_cells(right, pairings, 1, mask))


def align_records(
    records: Sequence[Record], fields: Sequence[Field], mask: ColumnMask
) -> tuple[list[ColumnPairing], list[list[ComparisonCell]]]:
    """Return the pairings of the sources of `records`, and each record's cell in each pairing."""
    values_by_source = {record.dataset.source_index: record.values for record in records}
    source_indices = sorted(values_by_source)
    member_columns = [_list_unhidden_columns(values_by_source[index], mask) for index in source_indices]
    pairings = pair_display_columns(member_columns, source_indices, fields)
    return pairings, [
        build_cells(record.values, pairings, source_indices.index(record.dataset.source_index), mask)
        for record in records
    ]


def build_cells(
    values: RecordValues, pairings: Sequence[ColumnPairing], member: int, mask: ColumnMask
) -> list[ComparisonCell]:
    """`member` is the index of the columns of `values` in each of `pairings`."""
    return [_build_cell(values, pairing.member_columns[member], pairing, mask) for pairing in pairings]


def _list_unhidden_columns(columns: Iterable[str], mask: ColumnMask) -> list[str]:
    return [column for column in columns if mask.get_visibility(column) != Visibility.HIDDEN]


def compare_cells(
    pairings: Sequence[ColumnPairing], left_cells: Sequence[ComparisonCell], right_cells: Sequence[ComparisonCell]
) -> list[ComparisonRow]:
    """Return rows with hints, which hold marked copies of the cells."""
    rows = [
        _annotate_row(ComparisonRow(index, pairing, replace(left), replace(right)))
        for index, (pairing, left, right) in enumerate(zip(pairings, left_cells, right_cells, strict=True))
    ]
    _annotate_swapped_rows([row for row in rows if row.state in (hints.DIFFERENT, hints.MISSING) and row.has_text])
    annotate_value_lists(rows)
    return rows


def _build_cell(
    values: RecordValues, columns: Sequence[str], pairing: ColumnPairing, mask: ColumnMask
) -> ComparisonCell:
    if not columns:
        return ComparisonCell(state=ABSENT)
    if any(mask.get_visibility(column) != Visibility.SHOWN for column in columns):
        return ComparisonCell(state=MASKED)
    text = " ".join(value for column in columns if (value := values[column]) and value.strip())
    is_present = text and text.strip().casefold() not in pairing.missing_markers
    return ComparisonCell(text, "" if is_present else hints.MISSING, [TextSegment(text)])


def _annotate_row(row: ComparisonRow) -> ComparisonRow:
    states = {row.left.state, row.right.state}
    if MASKED in states:
        row.state = MASKED
    elif ABSENT in states:
        row.state, row.hint = ABSENT, "in one table only"
    elif hints.MISSING in states:
        row.state, row.hint = hints.MISSING, "missing from both" if len(states) == 1 else "missing"
    else:
        row.state, row.hint = hints.describe_difference(row.left.text, row.right.text, row.pairing.field_type)
        if row.state != hints.SAME:
            row.left.segments, row.right.segments = mark_differences(row.left.text, row.right.text)
    return row


def _annotate_swapped_rows(differing_rows: Sequence[ComparisonRow]) -> None:
    """Detect two fields whose values are exchanged between the records. One of the values may be empty."""
    normalized_rows = [
        (row, ["".join(hints.split_ascii_words(cell.text)) for cell in row.cells]) for row in differing_rows
    ]
    for (first, first_texts), (second, second_texts) in combinations(normalized_rows, 2):
        # Single characters, such as flags, are exchanged by coincidence.
        if first_texts == second_texts[::-1] and max(map(len, first_texts)) > 1:
            for row, counterpart in (first, second), (second, first):
                row.state, row.hint = hints.CLOSE, f"swapped with {counterpart.pairing.names[0]}"
