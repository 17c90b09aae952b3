"""Builds a fixture's project once per process, and gives each later test a copy of its rows and files."""

import random
from copy import deepcopy
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.db import connection, transaction

from linkage.storage import files as storage
from linkage.storage.zip_files import list_files


@dataclass(frozen=True)
class CachedState:
    value: object
    rows_by_table: dict
    contents_by_name: dict
    random_state: tuple


states_by_call = {}


def call_cached(factory, *arguments, **options):
    """Return `factory(*arguments, **options)`, where the arguments are plain data and nothing is patched.

    A copy replaces the whole database, so one that has accounts is not cached. Nor is PostgreSQL, on which the
    factory's own statements are under test.
    """
    if connection.vendor != "sqlite" or User.objects.exists():
        return factory(*arguments, **options)
    key = factory, repr((arguments, options))
    if key in states_by_call:
        _restore_state(states_by_call[key])
    else:
        states_by_call[key] = _capture_state(factory(*arguments, **options))
    return deepcopy(states_by_call[key].value)


def _capture_state(value):
    with connection.cursor() as cursor:
        tables = [*connection.introspection.table_names(cursor), "sqlite_sequence"]
        rows_by_table = {table: cursor.execute(f'SELECT * FROM "{table}"').fetchall() for table in tables}
    root = storage.get_storage_path("")
    contents_by_name = {str(path.relative_to(root)): path.read_bytes() for path in list_files(root)}
    return CachedState(value, rows_by_table, contents_by_name, random.getstate())


def _restore_state(state):
    with transaction.atomic(), connection.cursor() as cursor:
        for table, rows in state.rows_by_table.items():
            cursor.execute(f'DELETE FROM "{table}"')
            if rows:
                cursor.executemany(f'INSERT INTO "{table}" VALUES ({", ".join(["%s"] * len(rows[0]))})', rows)
    ContentType.objects.clear_cache()
    for name, content in state.contents_by_name.items():
        path = storage.get_storage_path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    random.setstate(state.random_state)
