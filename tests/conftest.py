import gc
import os
import random
from pathlib import Path

import pytest
from django.db import connection

pytest_plugins = [
    "tests.support.browser",
    "tests.support.databases",
    "tests.support.oidc_provider",
    "tests.support.servers",
]

# The tests of raw SQL, row locks, job claims and bulk loading.
DATABASE_DEPENDENT_DIRECTORIES = [
    Path(__file__).parent / name
    for name in (
        "annotations/publishing",
        "annotations/review",
        "annotations/schedules",
        "annotations/statistics",
        "linkage/jobs",
        "tailor_web/archives",
    )
]


@pytest.fixture(autouse=True)
def private_storage(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"


@pytest.fixture(autouse=True)
def seed_random():
    """Leasing draws the next pair's purpose from the global generator."""
    random.seed(0)


def is_database_dependent(item):
    if item.get_closest_marker("sqlite"):
        return False
    if item.get_closest_marker("postgresql"):
        return True
    marker = item.get_closest_marker("django_db")
    # Threads, other processes and commit hooks need real transactions.
    if "transactional_db" in item.fixturenames or (marker and marker.kwargs.get("transaction")):
        return "browser" not in item.fixturenames
    uses_database = bool(marker) or "db" in item.fixturenames
    return uses_database and any(map(item.path.is_relative_to, DATABASE_DEPENDENT_DIRECTORIES))


def pytest_itemcollected(item):
    if is_database_dependent(item):
        item.add_marker(pytest.mark.database_dependent)


def pytest_collection_finish():
    """The imported modules are permanent objects, which each full collection would traverse again."""
    gc.freeze()


def pytest_runtest_setup(item):
    if item.get_closest_marker("postgresql") and connection.vendor != "postgresql":
        pytest.skip("DATABASE_URL does not name a PostgreSQL database")
    if item.get_closest_marker("sqlite") and connection.vendor != "sqlite":
        pytest.skip("DATABASE_URL names a database other than SQLite")


def pytest_sessionfinish(session):
    """CI has everything that a test could need, so a skip there is a test that never runs."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nSkipped tests count as failures in CI.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
