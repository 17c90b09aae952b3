"""Deleted records leave no trace in SQLite's files while the server's connections stay open."""

import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from django.db import connection

from linkage.jobs import queue as jobs
from linkage.services.maintenance.housekeeping import run_housekeeping
from linkage.services.projects.lifecycle import delete_project
from linkage.storage import write_ahead_log
from tests.annotations.helpers import add_to_queue, vote_on_next_pair
from tests.support.factories import get_admin, make_project

pytestmark = pytest.mark.sqlite
SURNAME = "Quillfeather"


def count_occurrences():
    """Reads in another process: closing a file in this one would drop SQLite's POSIX locks on it."""
    database_path = Path(connection.settings_dict["NAME"])
    paths = database_path.parent.glob(f"{database_path.name}*")
    return subprocess.check_output(["cat", *paths]).count(SURNAME.encode())


@pytest.fixture
def project(transactional_db):
    project = make_project(data=[{"id": ["1", "2"], "name": [f"Ann {SURNAME}", f"Anne {SURNAME}"]}], run=False)
    add_to_queue(project, ("1", "2"))
    vote_on_next_pair(project, get_admin(project), "match")
    assert count_occurrences() > 0
    return project


def test_deleted_project_leaves_no_value_in_the_database_files(project):
    delete_project(project)
    assert count_occurrences() == 0


def test_housekeeping_removes_values_that_a_reader_retained(project, monkeypatch):
    monkeypatch.setattr(write_ahead_log, "MAX_ATTEMPTS", 1)
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM annotations_vote").fetchall()
        delete_project(project)
    assert count_occurrences() > 0
    jobs.enqueue_job(run_housekeeping, None)
    assert count_occurrences() == 0
