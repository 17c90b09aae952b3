"""SQLite's write-ahead log retains earlier versions of pages, deleted rows included, until it is truncated."""

import sqlite3
import threading
import time
from contextlib import closing, suppress

from django.db import DatabaseError, connection

# A checkpoint blocks writers while it waits for readers, so each attempt is short.
ATTEMPT_TIMEOUT_SECONDS = 0.2
MAX_ATTEMPTS = 25
CHECKPOINT_INTERVAL_SECONDS = 1
# Ten times SQLite's default. The log reaches it only if the checkpoint thread falls behind.
MAX_LOG_PAGES = 10_000


def start_checkpoint_thread() -> None:
    """Checkpoint in the background. By default, about every tenth answer to a group would wait for a checkpoint."""
    if connection.vendor != "sqlite":
        return
    connection.settings_dict["OPTIONS"]["init_command"] += f"; PRAGMA wal_autocheckpoint={MAX_LOG_PAGES}"

    def run_checkpoints() -> None:
        while True:
            time.sleep(CHECKPOINT_INTERVAL_SECONDS)
            with suppress(DatabaseError), connection.cursor() as cursor:
                cursor.execute("PRAGMA wal_checkpoint(PASSIVE)")

    threading.Thread(target=run_checkpoints, daemon=True).start()


def truncate_write_ahead_log() -> bool:
    """Does nothing on PostgreSQL. Returns False if a reader, such as an export, retains an old snapshot throughout."""
    if connection.vendor != "sqlite":
        return True
    with closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=ATTEMPT_TIMEOUT_SECONDS)) as database:
        for _ in range(MAX_ATTEMPTS):
            is_blocked, _, _ = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if not is_blocked:
                return True
            time.sleep(ATTEMPT_TIMEOUT_SECONDS)
    return False
