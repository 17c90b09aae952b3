"""Reading a table or a query as text, so that no value passes through a number or date type of Python."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
lazy import sqlalchemy as sa

from linkage.engine.errors import InputError
from linkage.engine.io.readers import limits
from linkage.engine.progress import ProgressCallback
from linkage.models import DatabaseSource
from linkage.services.databases import sessions
from linkage.services.databases.dialects.base import TIMED_OUT, Session

BATCH_ROW_COUNT = 5_000


class EmptySourceError(InputError):
    """The table or query has no rows."""


def read_source_rows(source: DatabaseSource, progress: ProgressCallback) -> pl.DataFrame:
    """Return String columns, and a List(String) column for each array."""
    name = f"The {'table ' if source.table else ''}{source}"
    frames, row_count, byte_count = [], 0, 0
    with sessions.open_session(source.connection) as session:
        deadline = time.monotonic() + source.connection.timeout_seconds
        result = _execute_select(session, source)
        try:
            column_names = list(result.keys())
            if duplicates := [column for column, count in Counter(column_names).items() if count > 1]:
                raise InputError(f"{name} has several columns called “{duplicates[0]}”. Rename them with AS.")
            for rows in _fetch_batches(session, result, deadline, source):
                columns = map(_build_column, zip(*rows, strict=True))
                frames.append(pl.DataFrame(dict(zip(column_names, columns, strict=True))))
                row_count, byte_count = row_count + len(rows), byte_count + int(frames[-1].estimated_size())
                limits.check_shape(name, row_count, len(column_names))
                limits.check_file_size(name, byte_count)
                progress(f"Read {row_count:,} rows", 0.1)
        except InputError:
            session.cancel_reading(result)
            raise
    if not frames:
        raise EmptySourceError(f"{name} has no rows, so the project's data is unchanged.")
    return pl.concat(frames, how="vertical_relaxed")


def _execute_select(session: Session, source: DatabaseSource) -> sa.CursorResult:
    if source.query and session.has_file_access():
        raise InputError(
            f"The account of “{source.connection}” may access files on its server, so it is not used for queries. "
            "Read a table or a view, or ask a site admin for an account with fewer privileges."
        )
    session.begin_reading()
    if source.table:
        statement = sa.select(sa.text("*")).select_from(session.define_table(source.table))
        return session.connection.execute(statement, execution_options={"stream_results": True})
    # As a subquery it can only be a SELECT. With a server-side cursor, both drivers refuse a second statement.
    return session.connection.exec_driver_sql(
        f"SELECT * FROM (\n{source.query.strip().removesuffix(';')}\n) AS source_rows",
        execution_options={"stream_results": True, "no_parameters": True},
    )


def _fetch_batches(
    session: Session, result: sa.CursorResult, deadline: float, source: DatabaseSource
) -> Iterator[Sequence[sa.Row]]:
    while (remaining_seconds := deadline - time.monotonic()) > 0:
        session.limit_next_fetch(remaining_seconds)
        if not (rows := result.fetchmany(BATCH_ROW_COUNT)):
            return
        yield rows
    raise InputError(f"{source.connection}: {TIMED_OUT}")


def _build_column(values: tuple[Any, ...]) -> pl.Series:
    match next((value for value in values if value is not None), None):
        case None:
            return pl.Series(values, dtype=pl.Null)
        case list():
            return pl.Series([value and list(_flatten_array(value)) for value in values], dtype=pl.List(pl.String))
        case bytes():
            return pl.Series(values, dtype=pl.Binary).bin.encode("hex")
        case _:
            return pl.Series(values).cast(pl.String)


def _flatten_array(array: list[Any]) -> Iterator[str | None]:
    for element in array:
        yield from _flatten_array(element) if isinstance(element, list) else [element]
