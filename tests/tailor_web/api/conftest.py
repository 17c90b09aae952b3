import pytest
from django.test import Client

from linkage.services.projects import tokens
from tests.annotations.results.helpers import make_planted_project
from tests.support.factories import get_admin
from tests.support.fixture_cache import call_cached


class ApiClient:
    """Calls the API with a token of this user. Paths start after `root`."""

    def __init__(self, user, root="/api"):
        self.root = root
        headers = {"Authorization": f"Bearer {tokens.issue_token(user, 'tests')}"}
        self.client = Client(enforce_csrf_checks=True, headers=headers)

    def get(self, path, **query):
        return self.client.get(self.root + path, query)

    def post(self, path, **body):
        return self.client.post(self.root + path, body, content_type="application/json")

    def put(self, path, **body):
        return self.client.put(self.root + path, body, content_type="application/json")

    def patch(self, path, **body):
        return self.client.patch(self.root + path, body, content_type="application/json")

    def upload(self, file, **form):
        return self.client.post(f"{self.root}/datasets", {"file": file} | form)

    def delete(self, path, **query):
        return self.client.delete(self.root + path, query_params=query)


def make_admin_client(project):
    return ApiClient(get_admin(project), f"/api/projects/{project.pk}")


@pytest.fixture
def project(db):
    return call_cached(make_planted_project)


@pytest.fixture
def api(project):
    return make_admin_client(project)
