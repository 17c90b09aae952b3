"""Finds which of two records' raw values match, for display. It depends on the values alone, never on a model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, product
from typing import NamedTuple

import polars as pl
from rapidfuzz.fuzz import token_set_ratio

from linkage.engine.data.schema import FieldSchema
from linkage.engine.preprocessing.encoding import normalize_field_values
from linkage.engine.preprocessing.raw_values import split_values

# On rapidfuzz's scale of 0 to 100. About one typing error in ten characters.
MIN_CLOSE_SIMILARITY = 80
UNORDERED_TYPES = ("person", "organisation")


class CellValue(NamedTuple):
    cell_index: int
    text: str
    span: tuple[int, int]
    """Empty if splitting altered the text, as it does a character reference."""


@dataclass(frozen=True)
class ValueMatches:
    pairs: list[tuple[CellValue, CellValue]]
    """All pairs of equal values, or else the closest pair if it is close."""
    is_equal: bool

    def get_spans(self, member: int, cell_index: int) -> list[tuple[int, int]]:
        """Return the matched values in one cell of the left (0) or right (1) record."""
        return [pair[member].span for pair in self.pairs if pair[member].cell_index == cell_index]


def match_values(field: FieldSchema, left_cells: Sequence[str], right_cells: Sequence[str]) -> ValueMatches | None:
    """Return None unless a cell lists several values or a record has a value in a further cell. Cells may be empty."""
    cells = pl.Series([cell or None for cell in (*left_cells, *right_cells)], dtype=pl.String)
    texts, cell_indices = split_values(cells, field)
    if cell_indices is None and not any((*left_cells[1:], *right_cells[1:])):
        return None
    left_values, right_values, offsets = {}, {}, [0] * len(cells)
    indices = range(len(cells)) if cell_indices is None else cell_indices.tolist()
    for index, text, normalized in zip(indices, texts, normalize_field_values(texts, field), strict=True):
        if not text:
            continue
        start = cells[index].find(text, offsets[index])
        span = (start, start + len(text)) if start >= 0 else (0, 0)
        offsets[index] = max(offsets[index], span[1])
        if normalized and index < len(left_cells):
            left_values[CellValue(index, text, span)] = normalized
        elif normalized:
            right_values[CellValue(index - len(left_cells), text, span)] = normalized

    def is_equal(left: str, right: str) -> bool:
        return sorted(left.split()) == sorted(right.split()) if field.type in UNORDERED_TYPES else left == right

    def compute_similarity(pair: tuple[CellValue, CellValue]) -> float:
        shorter, longer = sorted((left_values[pair[0]], right_values[pair[1]]), key=len)
        return token_set_ratio(shorter, longer[: len(shorter)] if field.type == "date" else longer)

    pairs = list(product(left_values, right_values))
    if equal_pairs := [pair for pair in pairs if is_equal(left_values[pair[0]], right_values[pair[1]])]:
        return ValueMatches(equal_pairs, is_equal=True)
    close_pairs = [pair for pair in pairs if compute_similarity(pair) >= MIN_CLOSE_SIMILARITY]
    return ValueMatches(sorted(close_pairs, key=compute_similarity)[-1:], is_equal=False)


def split_at_spans(text: str, spans: Iterable[tuple[int, int]]) -> list[tuple[str, bool]]:
    """Return the segments of `text`, each with whether it is one of the disjoint `spans`."""
    bounds = [0, *chain(*sorted(set(spans))), len(text)]
    return [(text[start:end], bool(index % 2)) for index, (start, end) in enumerate(pairwise(bounds)) if start < end]
