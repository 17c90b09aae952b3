"""Statistics of an uploaded table's columns, and inference of its id column."""

import re
from typing import Any

import polars as pl

from linkage.engine.io.readers.ids import has_duplicates

ID_HEADER = re.compile(r"(rec|record|row|unique|internal)?[\W_]*(id|key|uid|uuid|guid|pk)", re.IGNORECASE)
ID_SUFFIX = re.compile(r"[\W_]id$", re.IGNORECASE)
ID_WORD = re.compile(r"(^|[\W_])(id|key|no|nr|number|ref|code)\.?$", re.IGNORECASE)
CODE_PATTERN = r"^[\w./:#-]*\d[\w./:#-]*$"
DATE_PATTERN = r"^\d{1,4}[-./]\d{1,2}[-./]\d{1,4}$"
SAMPLE_SIZE = 1000


def compute_column_statistics(frame: pl.DataFrame) -> list[dict[str, Any]]:
    """Return each column's non-null count, distinct count, most frequent values and example values."""
    statistics = []
    for column in frame:
        counts = column.drop_nulls().alias("value").value_counts()
        most_frequent = counts.top_k(3, by=["count", "value"], reverse=[False, True]).sort("count", descending=True)
        statistics.append(
            {
                "column": column.name,
                "filled": column.count(),
                "filled_share": column.count() / max(len(column), 1),
                "distinct": len(counts),
                "common": most_frequent.to_dicts(),
                "examples": column.drop_nulls().head(SAMPLE_SIZE).unique(maintain_order=True).head(3).to_list(),
            }
        )
    return statistics


def find_id_candidates(frame: pl.DataFrame) -> list[str]:
    """The columns that look like the id: by their name or, for the first column, by its mostly distinct codes.

    Being unique is not enough: an id is never compared, and a unique email address is evidence worth keeping.
    """
    candidates = [name for name in frame.columns if ID_HEADER.fullmatch(name)]
    first_column = frame.to_series(0)
    sample = first_column.head(SAMPLE_SIZE)
    has_codes = sample.str.contains(CODE_PATTERN).all() and not sample.str.contains(DATE_PATTERN).all()
    is_mostly_distinct = 2 * sample.n_unique() > len(sample)
    name = first_column.name
    if ID_SUFFIX.search(name) or (is_mostly_distinct and (has_codes or ID_WORD.search(name))):
        candidates.append(name)
    return list(dict.fromkeys(candidates))


def infer_id_column(frame: pl.DataFrame) -> str | None:
    """The first candidate in which every record has its own value."""
    columns = (frame[name] for name in find_id_candidates(frame))
    return next((column.name for column in columns if not column.has_nulls() and not has_duplicates(column)), None)
