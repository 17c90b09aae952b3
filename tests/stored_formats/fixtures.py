"""The files that Tailor 0.1.0 wrote, and what it showed for them. `v0_1_0/generate.py` produced both."""

import gzip
import json
from contextlib import contextmanager
from pathlib import Path

from django.db import connections
from django.db.utils import ConnectionHandler

FIXTURE_DIRECTORY = Path(__file__).parent / "v0_1_0"
EXPECTED = json.loads(gzip.decompress((FIXTURE_DIRECTORY / "expected.json.gz").read_bytes()))


@contextmanager
def use_database_in(data_directory, django_db_blocker):
    """Make the data directory's SQLite file the default database, in place of the test database."""
    options = {"ENGINE": "django.db.backends.sqlite3", "NAME": data_directory / "tailor.sqlite3"}
    options["OPTIONS"] = {"init_command": "PRAGMA synchronous=OFF"}
    test_connection = connections["default"]
    with django_db_blocker.unblock():
        connections["default"] = ConnectionHandler({"default": options})["default"]
        try:
            yield
        finally:
            connections["default"].close()
            connections["default"] = test_connection
