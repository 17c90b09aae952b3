import pytest

from tests.annotations.publishing.helpers import make_small_project
from tests.support.factories import get_admin
from tests.support.fixture_cache import call_cached


@pytest.fixture
def project(db, client):
    """A deduplication of `PEOPLE`, with `client` signed in as its admin."""
    project = call_cached(make_small_project)
    client.force_login(get_admin(project))
    return project
