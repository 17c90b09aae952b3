"""One-line summaries of records, for lists."""

from collections.abc import Sequence
from dataclasses import replace

from annotations.models import QueuedPair, Vote
from annotations.presenters import layout
from annotations.services.review.context import ReviewContext
from annotations.services.review.masking import ColumnMask
from annotations.services.review.pair_content import RecordValues, load_pair_contents
from linkage.models import Project
from linkage.services.datasets.records import Record

MAX_DISPLAYED_VALUES = 5
MAX_VALUE_LENGTH = 60

# The displayed values of each record of a pair. Empty if a record is not in the current datasets.
type PairSummary = list[list[str]]


def summarize_vote(context: ReviewContext, vote: Vote, mask: ColumnMask) -> PairSummary:
    """Summarize the values stored with `vote`, except those that `mask` now masks or hides."""
    if vote.pair.own_values:
        return [_summarize_values(vote.values[member], set()) for member in "ab"]
    compared_columns = get_project_compared_columns(context.project)
    columns_by_side = {dataset.side: dataset.columns for dataset in context.datasets}
    # The dataset gives the column order, because PostgreSQL does not preserve the key order of a JSON object.
    return [
        _summarize_values(
            mask.filter_values(dict.fromkeys(columns_by_side.get(side, ())) | vote.values[member]), compared_columns
        )
        for member, side in (("a", vote.pair.source_a), ("b", vote.pair.source_b))
    ]


def summarize_pairs(context: ReviewContext, pairs: Sequence[QueuedPair], mask: ColumnMask) -> dict[int, PairSummary]:
    compared_columns = get_project_compared_columns(context.project)
    summaries = {
        pair_id: [_summarize_values(values, compared_columns) for values in mask.filter_content(content).values()]
        for pair_id, content in load_pair_contents(context.datasets, pairs).items()
    }
    return {pair.pk: summaries.get(pair.pk, []) for pair in pairs}


def summarize_record(record: Record, compared_columns: set[str]) -> str:
    return replace(record, values=layout.sort_compared_first(record.values, compared_columns)).summary


def get_project_compared_columns(project: Project) -> set[str]:
    return layout.get_compared_columns(layout.get_configured_fields(project))


def _summarize_values(values: RecordValues, compared_columns: set[str]) -> list[str]:
    present_values = list(filter(None, layout.sort_compared_first(values, compared_columns).values()))
    return [
        value if len(value) <= MAX_VALUE_LENGTH else f"{value[: MAX_VALUE_LENGTH - 1]}…"
        for value in present_values[:MAX_DISPLAYED_VALUES]
    ]
