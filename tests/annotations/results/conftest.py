import pytest

from tests.annotations.results.helpers import make_planted_project
from tests.support.factories import get_admin
from tests.support.fixture_cache import call_cached


@pytest.fixture
def project(db, client):
    """A deduplication of `make_planted_table()`, with `client` signed in as its admin."""
    project = call_cached(make_planted_project)
    client.force_login(get_admin(project))
    return project
