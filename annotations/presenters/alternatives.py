"""Tables of the other candidates of a pair's records, since a better candidate often decides an uncertain pair."""

from collections.abc import Sequence
from dataclasses import dataclass

from annotations.presenters.comparison import ComparisonCell, align_records, compare_cells
from annotations.presenters.layout import get_configured_fields
from annotations.services.review.alternatives import find_alternative_indices
from annotations.services.review.context import ReviewContext
from annotations.services.review.masking import ColumnMask
from annotations.services.review.pair_content import PairContent
from linkage.engine.comparing.fields import Field
from linkage.services.datasets.records import Record, load_records_by_index


@dataclass
class AlternativeTable:
    title: str
    candidate_titles: list[str]
    rows: list[tuple[str, list[ComparisonCell]]]
    """A field's name, and the cells of the record and of each candidate."""


def build_alternative_tables(context: ReviewContext, content: PairContent, mask: ColumnMask) -> list[AlternativeTable]:
    left_indices, right_indices = find_alternative_indices(context, content)
    if content.records is None or not left_indices + right_indices:
        return []
    candidates = load_records_by_index(context.datasets, left_indices + right_indices)
    fields = get_configured_fields(context.project)
    return [
        _build_alternative_table(record, [candidates[index] for index in indices], fields, mask)
        for record, indices in zip(content.records, (left_indices, right_indices), strict=True)
        if indices
    ]


def _build_alternative_table(
    record: Record, candidates: Sequence[Record], fields: Sequence[Field], mask: ColumnMask
) -> AlternativeTable:
    pairings, (own_cells, *candidate_cells) = align_records([record, *candidates], fields, mask)
    comparisons = [compare_cells(pairings, own_cells, cells) for cells in candidate_cells]
    rows = []
    for pairing, own_cell, *field_rows in zip(pairings, own_cells, *comparisons, strict=True):
        cells = [own_cell, *(row.right for row in field_rows)]
        if any(cell.text for cell in cells):
            rows.append((pairing.names[0], cells))
    has_several_sources = len({candidate.dataset.side for candidate in candidates}) > 1
    titles = [
        f"{candidate.dataset.title} {mask.format_title(candidate)}"
        if has_several_sources
        else mask.format_title(candidate)
        for candidate in candidates
    ]
    return AlternativeTable(mask.format_title(record), titles, rows)
