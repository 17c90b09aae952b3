"""Column visibility. Every page for annotators gets its record values through a `ColumnMask`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from django.contrib.auth.models import User

from annotations.models import Lease, QueuedPair, ReviewSettings, Visibility
from annotations.services.review.context import ReviewContext
from annotations.services.review.pair_content import PairContent, RecordValues
from linkage.models import Role
from linkage.services.activity import log_activity
from linkage.services.datasets.records import Record


@dataclass(frozen=True)
class ColumnMask:
    visibility_by_column: Mapping[str, str] = field(default_factory=dict)
    revealed_columns: Collection[str] = ()

    @cached_property
    def has_restrictions(self) -> bool:
        return any(visibility != Visibility.SHOWN for visibility in self.visibility_by_column.values())

    def get_visibility(self, column: str) -> str:
        """If any column is masked or hidden, an unlisted column is hidden: it may be a sensitive one, renamed."""
        if not self.has_restrictions:
            return Visibility.SHOWN
        visibility = self.visibility_by_column.get(column, Visibility.HIDDEN)
        return Visibility.SHOWN if visibility == Visibility.MASKED and column in self.revealed_columns else visibility

    def filter_values(self, values: RecordValues) -> RecordValues:
        if not self.has_restrictions:
            return dict(values)
        return {column: value for column, value in values.items() if self.get_visibility(column) == Visibility.SHOWN}

    def filter_content(self, content: PairContent) -> dict[str, RecordValues]:
        """Return the visible values in the format of `Vote.values`."""
        if content.records is None:
            return {"a": content.left, "b": content.right}
        return {"a": self.filter_values(content.left), "b": self.filter_values(content.right)}

    def format_title(self, record: Record) -> str:
        """Return the record's id if its column is visible, and otherwise its row number."""
        id_column = record.dataset.id_column
        if id_column and self.get_visibility(id_column) == Visibility.SHOWN:
            return f"#{record.key}"
        return f"row {record.row + 1:,}"


def get_column_mask(context: ReviewContext, user: User, revealed_columns: Collection[str] = ()) -> ColumnMask:
    if context.roles.get(user.pk) in (Role.ADJUDICATOR, Role.ADMIN):
        return ColumnMask()
    return ColumnMask(context.settings.columns, revealed_columns)


def reveal_columns(
    context: ReviewContext, user: User, pair: QueuedPair, columns: Sequence[str], lease: Lease | None = None
) -> ColumnMask:
    """Reveal those of `columns` that are masked, and log it. They stay revealed for the duration of `lease`."""
    previous_mask = get_column_mask(context, user, lease.revealed if lease else [])
    masked_columns = [column for column in columns if previous_mask.get_visibility(column) == Visibility.MASKED]
    revealed_columns = [*previous_mask.revealed_columns, *masked_columns]
    if masked_columns:
        detail = f"{', '.join(masked_columns)} of {_describe_revealed_records(pair, lease)}"
        log_activity(context.project, user, "revealed a masked value", detail)
    if lease:
        lease.get_rows().update(revealed=revealed_columns)
    return get_column_mask(context, user, revealed_columns)


def _describe_revealed_records(pair: QueuedPair, lease: Lease | None) -> str:
    if lease is None or len(lease.pairs) == 1:
        return f"pair {pair.pk}"
    found_records = "".join(f", row {row + 1} from a search" for row in lease.found_rows)
    return f"pairs {', '.join(str(leased_pair.pk) for leased_pair in lease.pairs)}{found_records}"


def save_column_visibility(context: ReviewContext, user: User, visibility_by_column: dict[str, str]) -> None:
    """Settings for the columns of earlier dataset versions are retained, because votes still hold their values."""
    columns = context.settings.columns | visibility_by_column
    ReviewSettings.objects.update_or_create(project=context.project, defaults={"columns": columns})
    restrictions = ", ".join(
        f"{column} {visibility}"
        for column, visibility in visibility_by_column.items()
        if visibility != Visibility.SHOWN
    )
    log_activity(context.project, user, "chose what annotators see", restrictions or "every column")
