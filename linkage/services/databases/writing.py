"""Replacing a table atomically. The table's comment records that Tailor created it, and for which project."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Any

import polars as pl
lazy import sqlalchemy as sa
lazy from sqlalchemy.dialects import mysql

from linkage.engine.errors import InputError
from linkage.engine.progress import ProgressCallback
from linkage.models import DatabaseConnection, DatabaseTarget
from linkage.services.databases import sessions
from linkage.services.databases.dialects.base import MAX_IDENTIFIER_BYTES, Session

BATCH_ROW_COUNT = 5_000


def check_write_access(target: DatabaseTarget) -> None:
    sessions.check_grant(target.connection, target.project)
    if not target.connection.is_writable:
        raise InputError(f"The connection “{target.connection}” is for reading only. A site admin can change that.")


def replace_table(target: DatabaseTarget, frame: pl.DataFrame, progress: ProgressCallback) -> None:
    """Readers see all previous rows or all new rows. After an error, the previous rows remain."""
    with sessions.open_session(target.connection) as session:
        table = _define_table(session, target.table_name, frame.schema)
        # The name is included because CREATE TABLE ... LIKE copies a comment.
        owner_digest = _compute_digest(target.project.pk, target.project.created_at.isoformat(), table.fullname)
        owner_marker = f"Written by Tailor, which replaces all rows. Owner {owner_digest}"
        column_digest = _compute_digest(*(f"{column.name} {column.type!r}" for column in table.columns))
        table.comment = f"{owner_marker}, columns {column_digest}."

        def is_owned(candidate: sa.Table) -> bool:
            comment = session.get_comment(candidate)
            if comment is not None and not comment.startswith(owner_marker):
                raise InputError(
                    f"“{candidate.name}” exists in {target.connection}, and Tailor did not create it for this project. "
                    "It is unchanged. Choose another table name."
                )
            return comment is not None

        session.acquire_lock(table)
        if is_owned(table) and session.is_referenced(table):
            raise InputError(f"A foreign key refers to {target}, so replacing its rows could change another table.")
        batches = _iterate_batches(frame, progress)
        if session.get_comment(table) == table.comment:
            # This retains the grants, indexes and views that others have added.
            session.connection.execute(table.delete())
            session.insert_rows(table, batches)
        else:
            session.recreate_table(table, batches, is_owned)
        session.connection.commit()


def _define_table(session: Session, name: str, schema: pl.Schema) -> sa.Table:
    columns = [
        sa.Column(_shorten_name(column_name, index), _get_column_type(dtype), key=f"c{index}", quote=True)
        for index, (column_name, dtype) in enumerate(schema.items())
    ]
    table = session.define_table(
        name, *columns, mariadb_engine="InnoDB", mariadb_charset="utf8mb4", mariadb_collate="utf8mb4_bin"
    )
    if table.name == DatabaseConnection._meta.db_table:
        raise InputError(f"The table name “{table.name}” is reserved: it identifies Tailor's own database.")
    return table


def _shorten_name(name: str, index: int) -> str:
    if len(name.encode()) <= MAX_IDENTIFIER_BYTES:
        return name
    suffix = f"_{index + 1}"
    return name.encode()[: MAX_IDENTIFIER_BYTES - len(suffix)].decode(errors="ignore") + suffix


def _get_column_type(dtype: pl.DataType) -> sa.types.TypeEngine[Any]:
    if dtype.is_integer():
        return sa.BigInteger()
    if dtype.is_float():
        return sa.Double()
    if dtype == pl.Boolean:
        return sa.Boolean()
    if dtype == pl.List:
        return sa.ARRAY(sa.Text()).with_variant(sa.JSON(none_as_null=True), "mariadb")
    return sa.Text().with_variant(mysql.LONGTEXT(), "mariadb")


def _iterate_batches(frame: pl.DataFrame, progress: ProgressCallback) -> Iterator[list[tuple[Any, ...]]]:
    # Widening through text keeps 0.9 from becoming 0.899999976. MariaDB has no NaN.
    frame = frame.with_columns(pl.col(pl.Float32, pl.Float64).fill_nan(None).cast(pl.String).cast(pl.Float64))
    for offset in range(0, len(frame), BATCH_ROW_COUNT):
        progress(f"Writing {len(frame):,} rows", 0.2 + 0.8 * offset / len(frame))
        yield frame.slice(offset, BATCH_ROW_COUNT).rows()


def _compute_digest(*values: object) -> str:
    return sha256(repr(values).encode()).hexdigest()[:24]
