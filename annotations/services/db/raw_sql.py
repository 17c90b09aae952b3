"""Raw SQL helpers for the vote path and for bulk reads, where the ORM takes several times longer than the database."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import polars as pl
from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Model, QuerySet
from django.utils import timezone


def fetch_rows(query: str, **parameters: Any) -> list[tuple[Any, ...]]:
    """`query` may use the parameter `%(now)s` in addition to `parameters`."""
    with connection.cursor() as cursor:
        cursor.execute(query, parameters | {"now": connection.ops.adapt_datetimefield_value(timezone.now())})
        return cursor.fetchall()


def delete_rows(model: type[Model], condition: str, **parameters: Any) -> int:
    """Return the number of deleted rows. The deletion does not cascade."""
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {model._meta.db_table} WHERE {condition}", parameters)
        return cursor.rowcount


def insert_rows(
    model: type[Model], shared_values: Mapping[str, Any], columns: Mapping[str, Sequence[Any]], suffix: str = ""
) -> list[int]:
    """Insert a row per item of `columns`, and return the new ids. The keys are field names.

    Unlike `bulk_create`, this converts each of `shared_values` once. `suffix` may hold an ON CONFLICT clause.
    """
    database, names = connections[DEFAULT_DB_ALIAS], [*shared_values, *columns]
    fields: dict[str, Any] = {name: model._meta.get_field(name) for name in names}
    shared = [fields[name].get_db_prep_save(value, database) for name, value in shared_values.items()]
    prepared = [[fields[name].get_db_prep_save(value, database) for value in columns[name]] for name in columns]
    rows = [(*shared, *row) for row in zip(*prepared, strict=True)]
    column_list = ", ".join(database.ops.quote_name(field.column) for field in fields.values())
    placeholders = ", ".join([f"({', '.join(['%s'] * len(names))})"] * len(rows))
    with database.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {model._meta.db_table} ({column_list}) VALUES {placeholders} {suffix} RETURNING id",
            [value for row in rows for value in row],
        )
        return [row_id for (row_id,) in cursor.fetchall()]


def fetch_objects[Row: Model](model: type[Row], condition: str, **parameters: Any) -> list[Row]:
    """Like `Manager.raw`, which works out the columns and their converters for every query."""
    database, objects = connections[DEFAULT_DB_ALIAS], []
    query, names, converters = _prepare_select(model)
    with database.cursor() as cursor:
        cursor.execute(f"{query} WHERE {condition}", parameters)
        for row in map(list, cursor.fetchall()):
            for index, convert, column in converters:
                row[index] = convert(row[index], column, database)
            objects.append(model.from_db(DEFAULT_DB_ALIAS, names, row))
    return objects


@cache
def _prepare_select(model: type[Model]) -> tuple[str, list[str], list[tuple[int, Any, Any]]]:
    """Return the statement without a condition, its field names, and the index, converter and column to apply."""
    table, fields = model._meta.db_table, model._meta.concrete_fields
    columns = [field.get_col(table) for field in fields]
    converters = [
        (index, converter, column)
        for index, column in enumerate(columns)
        for converter in connection.ops.get_db_converters(column) + column.get_db_converters(connection)
    ]
    column_list = ", ".join(f'"{field.column}"' for field in fields)
    return f"SELECT {column_list} FROM {table}", [field.attname for field in fields], converters


def fetch_first_object[Row: Model](model: type[Row], condition: str, **parameters: Any) -> Row | None:
    return next(iter(fetch_objects(model, f"{condition} LIMIT 1", **parameters)), None)


def fetch_frame(queryset: QuerySet[Any], **columns: type) -> pl.DataFrame:
    """`columns` maps field lookups to types. The lookup `pair__status` becomes the column `status`."""
    schema = {name.rpartition("__")[2]: dtype for name, dtype in columns.items()}
    with suppress(EmptyResultSet), connection.cursor() as cursor:
        cursor.execute(*queryset.values_list(*columns).query.sql_with_params())
        return pl.DataFrame(cursor.fetchall(), schema, orient="row")
    return pl.DataFrame(schema=schema)


def format_integer_list(numbers: Iterable[int]) -> str:
    """Format the right-hand operand of IN."""
    return f"({', '.join(f'{number:d}' for number in numbers) or 'NULL'})"
