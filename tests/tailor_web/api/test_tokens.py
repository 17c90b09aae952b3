import re
import sys
from collections import Counter

import pytest
from django.core.serializers import serialize
from django.test import Client
from pydantic import BaseModel

from linkage.models import ApiToken
from tailor_web.api import root
from tests.support.factories import make_user
from tests.tailor_web.api.conftest import ApiClient


def get_status_code(token):
    return Client().get("/api/projects", headers={"Authorization": f"Bearer {token}"}).status_code


@pytest.fixture
def token(db, client):
    client.force_login(make_user())
    (token,) = re.findall(r'value="(tailor_[\w-]+)"', client.post("/tokens/", {"name": "nightly"}).text)
    return token


def test_token_is_shown_only_once(client, token):
    assert token not in client.get("/tokens/").text + serialize("json", ApiToken.objects.all())


def test_only_the_exact_token_authenticates(token):
    assert (get_status_code(token), get_status_code(token[:-1]), get_status_code(ApiToken.objects.get().digest)) == (
        200,
        401,
        401,
    )


def test_use_of_a_token_is_recorded(token):
    get_status_code(token)
    assert ApiToken.objects.get().last_used_on


def test_revoked_token_is_rejected(client, token):
    client.post(f"/tokens/{ApiToken.objects.get().pk}/revoke/")
    assert get_status_code(token) == 401


def test_token_of_a_deactivated_account_is_rejected(db):
    user = make_user()
    api = ApiClient(user)
    user.is_active = False
    user.save()
    assert api.get("/projects").status_code == 401


def test_session_does_not_authenticate_api_requests(db, client):
    client.force_login(make_user())
    assert client.get("/api/projects").status_code == 401


def test_token_does_not_authenticate_pages(db):
    assert ApiClient(make_user(), "").get("/tokens/").url.startswith("/sign-in/")


def test_reference_lists_every_operation(db, client):
    paths = client.get("/api/openapi.json").json()["paths"]
    client.force_login(make_user())
    page = client.get("/api/").text
    assert len(paths) > 15
    assert all(f">{path}<" in page for path in paths)
    assert "Answers 201 with" in page and "Required" in page
    assert "one-to-many" in page and "<td>nothing" not in page


def test_reference_links_have_targets(db, client):
    client.force_login(make_user())
    page = client.get("/api/").text
    assert set() < set(re.findall(r'href="#([^"]+)"', page)) <= set(re.findall(r' id="([^"]+)"', page))


def test_schema_names_are_unique():
    """The OpenAPI document has one component per name, so a second schema would be described as the first."""
    modules = [module for name, module in sys.modules.copy().items() if name.startswith(f"{root.__package__}.")]
    schemas = {value for module in modules for value in vars(module).values() if isinstance(value, type(BaseModel))}
    assert len(schemas) > 50
    assert [name for name, count in Counter(schema.__name__ for schema in schemas).items() if count > 1] == []
