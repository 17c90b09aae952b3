import pytest

from tests.support.factories import make_project


@pytest.fixture
def project(db):
    return make_project(data=False)
