"""Removal of what a database still stores of its deleted rows."""

from django.db import connection

from linkage.storage.write_ahead_log import truncate_write_ahead_log


def purge_deleted_rows() -> None:
    """On SQLite, rewrite the file and empty the log, for which every older reader must have ended.

    PostgreSQL only frees the dead rows and replaces its column statistics, which quote values.
    """
    with connection.cursor() as cursor:
        cursor.execute("VACUUM" if connection.vendor == "sqlite" else "VACUUM (ANALYZE)")
    while not truncate_write_ahead_log():
        pass
