"""Searches the duplicate-free source of a pick for a record that was not offered."""

from uuid import UUID

import polars as pl
from django.contrib.auth.models import User
from rapidfuzz import fuzz, process

from annotations.models import Visibility
from annotations.services.review import leases
from annotations.services.review.context import ReviewContext
from annotations.services.review.masking import ColumnMask, get_column_mask
from annotations.services.review.tasks import load_task
from linkage.engine.errors import InputError
from linkage.models import Dataset
from linkage.services.activity import log_activity
from linkage.services.datasets import records

MAX_FOUND_RECORDS = 5
MAX_RANKED_RECORDS = 1000


def search_task_source(context: ReviewContext, user: User, token: UUID, query: str) -> int:
    """Add the best records that contain every word of `query` to the lease, and return how many contain them.

    They replace those of the previous search. Revealed columns are masked again, so that each reveal is logged.
    """
    leased_pair = leases.find_leased_pair(context, user, token)
    task = load_task(context, leased_pair[0]) if leased_pair else None
    if not (leased_pair and task and task.is_pick):
        raise InputError("That page was out of date, so nothing was searched.")
    shared, *candidates = (record for node, record in task.records.items() if node not in task.found_nodes)
    dataset, mask = candidates[0].dataset, get_column_mask(context, user)
    found = _find_records(dataset, query, mask).filter(~pl.col("row").is_in([record.row for record in candidates]))
    shared_text = " ".join(filter(None, mask.filter_values(shared.values).values())).lower()
    texts = dict(found.head(MAX_RANKED_RECORDS).rows())
    best = process.extract(shared_text, texts, scorer=fuzz.token_sort_ratio, limit=MAX_FOUND_RECORDS)
    rows = [row for _, _, row in best]
    if rows:
        detail = f"{dataset.name}, rows {', '.join(str(row + 1) for row in rows)}"
        log_activity(context.project, user, "found records by searching", detail)
    leased_pair[0].get_rows().update(found_rows=rows, revealed=[])
    return len(found)


def _find_records(dataset: Dataset, query: str, mask: ColumnMask) -> pl.DataFrame:
    """Return row and text. Only shown columns are searched, so that a hit discloses nothing of the others."""
    words = query.lower().split()
    columns = [column for column in dataset.columns if mask.get_visibility(column) == Visibility.SHOWN]
    if not words or not columns:
        return pl.DataFrame(schema={"row": pl.UInt32, "text": pl.String})
    has_words = pl.all_horizontal(pl.col("text").str.contains(word, literal=True) for word in words)
    cells = [records.select_cell(dataset, column) for column in columns]
    shown_text = pl.concat_str(cells, separator=" ", ignore_nulls=True).str.to_lowercase()
    # The stored text covers all columns, and eliminates most records quickly.
    return records.scan_records(dataset).filter(has_words).select("row", text=shown_text).filter(has_words).collect()
