import pytest

from tests.annotations.planning.helpers import make_pattern_project
from tests.support.factories import get_admin


@pytest.fixture
def project(db):
    return make_pattern_project()


@pytest.fixture
def admin(project):
    return get_admin(project)
