"""Infers the day, month and year order of one date field, using the columns of all sources together."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import polars as pl

from linkage.engine.data.columns import EncodedColumn
from linkage.engine.text.dates import DATE_ORDERS, expand_digit_dates, parse_date_candidates, resolve_centuries

# A few dates in another order are typos. A larger fraction indicates a column of mixed formats.
MAX_OUTLIER_FRACTION = 0.05
_NUMERIC_DATE = r"^[0-9]{1,2}[./-][0-9]{1,2}[./-]([0-9]{2}){1,2}\b"
# Other date columns are read from this many first rows.
CONTEXT_ROW_COUNT = 1000
_ADVICE = "To be sure, write them as 1990-02-01 or 1 Feb 1990 and load the file again."


@dataclass(frozen=True)
class ParsedDates:
    values: pl.Series
    """YYYYMMDD, or null, for each distinct value of the column."""
    assumption: str
    """What was assumed, as the predicate of a sentence about the column. Empty if the order is unambiguous."""

    def warnings(self, source_name: str, column: str) -> list[str]:
        return [f"{source_name}: the dates in “{column}” {self.assumption}. {_ADVICE}"] if self.assumption else []


def parse_date_columns(columns: Sequence[EncodedColumn], frames: Sequence[pl.LazyFrame]) -> list[ParsedDates]:
    """`columns` holds each source's raw column. The other date columns of `frames` probably share its format."""
    candidates = [parse_date_candidates(expand_digit_dates(column.values)) for column in columns]
    resolved_dates = pl.concat(parsed.filter(~_is_ambiguous())["dmy"] for parsed in candidates)
    inferred: dict[int, tuple[str, str]] = {}
    # The least ambiguous source is resolved first, and the others are parsed to agree with it.
    for source_index in sorted(
        range(len(columns)),
        key=lambda source_index: candidates[source_index].select(_is_ambiguous().mean()).item() or 0,
    ):
        inferred[source_index] = _infer_date_order(
            candidates[source_index], resolved_dates, columns[source_index].values, frames[source_index]
        )
        resolved_dates = pl.concat([resolved_dates, candidates[source_index][inferred[source_index][0]]])
    full_year_dates = pl.concat(parsed.filter(~pl.col("has_short_year"))["dmy"] for parsed in candidates)
    dates = []
    for source_index, (column, parsed) in enumerate(zip(columns, candidates, strict=True)):
        order, assumption = inferred[source_index]
        if (
            column.value_frequencies @ parsed["is_outlier"].to_numpy()
            > MAX_OUTLIER_FRACTION * column.value_frequencies.sum()
        ):
            assumption = (
                "have the day first in some rows and the month in others. Where both fit, the commoner was taken"
            )
        dates.append(
            ParsedDates(resolve_centuries(parsed[order], parsed["has_short_year"], full_year_dates), assumption)
        )
    return dates


def _is_ambiguous() -> pl.Expr:
    return pl.any_horizontal(pl.col("dmy").ne_missing(pl.col(order)) for order in DATE_ORDERS)


def _infer_date_order(
    candidates: pl.DataFrame, resolved_dates: pl.Series, raw_values: pl.Series, frame: pl.LazyFrame
) -> tuple[str, str]:
    """The inferred order of a column, and the assumption made if it remains ambiguous."""
    ambiguous = candidates.filter(_is_ambiguous())
    if ambiguous.is_empty():
        return "dmy", ""
    shared_counts = {order: _count_shared_dates(ambiguous[order], resolved_dates) for order in DATE_ORDERS}
    best = max(DATE_ORDERS, key=shared_counts.__getitem__)
    runner_up_count = max(shared_counts[order] for order in DATE_ORDERS if not ambiguous[order].equals(ambiguous[best]))
    # A sign test: chance alone seldom gives a lead of two standard deviations.
    if shared_counts[best] - runner_up_count >= 2 * sqrt(max(shared_counts[best] + runner_up_count, 1)):
        return best, ""
    if ambiguous["dmy"].equals(ambiguous["mdy"]):
        # Only a two-digit year is ambiguous. Days vary widely, so the component that hardly varies is the year.
        leading, trailing = (ambiguous[order].str.head(4).n_unique() for order in ("ymd", "dmy"))
        return "ymd" if 3 * leading <= trailing else "dmy", ""
    other_columns = _find_date_columns(frame)
    in_context = (
        parse_date_candidates(pl.concat([raw_values, *other_columns])).head(len(raw_values))
        if other_columns
        else candidates
    )
    if in_context["dmy"].equals(in_context["mdy"]):
        return "mdy" if in_context["dmy"].equals(candidates["mdy"]) else "dmy", ""
    order, first = ("mdy", "month") if shared_counts["mdy"] > shared_counts["dmy"] else ("dmy", "day")
    return order, f"could have the day or the month first, and were read with the {first} first"


def _count_shared_dates(dates: pl.Series, resolved_dates: pl.Series) -> int:
    """Ignores centuries, which are resolved later."""
    return int(dates.str.slice(2).is_in(resolved_dates.str.slice(2).implode()).sum())


def _find_date_columns(frame: pl.LazyFrame) -> list[pl.Series]:
    sample = frame.head(CONTEXT_ROW_COUNT).collect()
    return [column for column in sample if column.str.contains(_NUMERIC_DATE).sum() > 0.8 * column.count()]
