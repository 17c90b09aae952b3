import sys
from dataclasses import replace

import pytest
import requests
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.test import Client

from linkage.models import Role
from linkage.services.projects import members
from tailor_web.accounts import links
from tailor_web.accounts.levels import Level, get_account_level, save_with_level
from tailor_web.accounts.sso.configuration import parse_provider_settings
from tests.support.browser import assert_accessible
from tests.support.factories import PASSWORD, get_admin, make_project, make_user

pytestmark = pytest.mark.usefixtures("db", "oidc_provider")


def get_callback_url(client, path="/sso/start/", **form):
    provider_url = client.post(path, form).context["provider_url"]
    return requests.get(provider_url, allow_redirects=False, timeout=30).headers["Location"]


def authenticate(client, path="/sso/start/", **form):
    return client.get(get_callback_url(client, path, **form))


def connect_identity(user):
    client = Client()
    client.force_login(user)
    return client, authenticate(client, "/sso/", action="connect")


@pytest.fixture
def connected_user():
    user = make_user("local")
    connect_identity(user)
    return user


@pytest.fixture
def invitation():
    project = make_project(data=False)
    return members.create_invitation(project, Role.ADJUDICATOR, "", get_admin(project))


def get_token(invitation):
    return invitation.get_absolute_url().split("/")[-2]


@pytest.fixture
def open_sign_up(settings, oidc_provider):
    settings.OIDC_PROVIDER = replace(settings.OIDC_PROVIDER, is_sign_up_open=True)


def test_connected_account_signs_in_by_identity_and_by_password(client, connected_user):
    assert authenticate(client, next="/api-tokens/").url == "/api-tokens/"
    assert get_user(client) == connected_user
    assert Client().post("/sign-in/", {"username": "local", "password": PASSWORD}).url == "/"


def test_next_url_of_another_site_is_ignored(client, connected_user):
    assert authenticate(client, next="//example.org/").url == "/"


def test_unknown_identity_gets_no_account_by_default(client):
    assert authenticate(client).status_code == 403
    assert not User.objects.exists()


@pytest.mark.parametrize("is_verified", [False, True])
def test_equal_email_and_username_never_open_an_existing_account(client, oidc_provider, open_sign_up, is_verified):
    existing_user = User.objects.create_superuser("Ada", "ada@example.org")
    oidc_provider.claims["email_verified"] = is_verified
    authenticate(client)
    user = get_user(client)
    assert user != existing_user and user.username == "ada-2"
    assert get_account_level(user) == Level.MEMBER and not user.has_usable_password()
    assert user.email == ("ada@example.org" if is_verified else "")


def test_invitation_creates_an_account_once(client, oidc_provider, invitation):
    token = get_token(invitation)
    authenticate(client, invitation=token)
    assert get_user(client).memberships.get().role == Role.ADJUDICATOR
    oidc_provider.claims["sub"] = "2"
    assert authenticate(Client(), invitation=token).status_code == 403


def test_invitation_adds_a_connected_account(client, connected_user, invitation):
    authenticate(client, invitation=get_token(invitation))
    assert connected_user.memberships.get().project == invitation.project


def test_member_does_not_use_up_an_invitation(client, invitation):
    connect_identity(get_admin(invitation.project))
    authenticate(client, invitation=get_token(invitation))
    assert members.find_invitation(get_token(invitation))


def test_deactivated_account_stays_out_despite_an_invitation(client, connected_user, invitation, open_sign_up):
    save_with_level(connected_user, Level.DEACTIVATED)
    assert authenticate(client, invitation=get_token(invitation)).status_code == 403
    assert get_user(client).is_anonymous and members.find_invitation(get_token(invitation))


def test_identity_cannot_be_connected_to_a_second_account(client, connected_user):
    assert connect_identity(make_user())[1].status_code == 403
    authenticate(client)
    assert get_user(client) == connected_user


def test_equal_subject_of_another_issuer_is_another_identity(client, oidc_provider, connected_user):
    oidc_provider.issuer += "/other"
    assert authenticate(client).status_code == 403


@pytest.mark.parametrize("overrides", [{"aud": "other"}, {"iss": "other"}, {"exp": 1}, {"sub": "other"}])
def test_invalid_identity_token_is_rejected(client, oidc_provider, connected_user, overrides):
    oidc_provider.token_overrides = overrides
    assert authenticate(client).status_code == 400
    assert get_user(client).is_anonymous


def test_callback_works_only_in_the_session_that_started_it(client, connected_user):
    assert client.get(get_callback_url(Client())).status_code == 400
    assert get_user(client).is_anonymous


def test_provider_outage_gets_a_message(client, oidc_provider):
    oidc_provider.discovery_status = 503
    assert "could not reach the sign-in service" in client.post("/sso/start/").text


def test_disconnected_identity_no_longer_signs_in(client):
    connect_identity(make_user())[0].post("/sso/", {"action": "disconnect"})
    assert authenticate(client).status_code == 403


def test_account_without_a_password_stays_connected(client, open_sign_up):
    authenticate(client)
    client.post("/sso/", {"action": "disconnect"})
    assert get_user(client).socialaccount_set.exists()


def test_password_link_disconnects_the_identity(client, connected_user):
    connected_user.refresh_from_db()
    form_url = client.get(links.build_password_path(connected_user)).url
    client.post(form_url, {"new_password1": "another long phrase", "new_password2": "another long phrase"})
    assert authenticate(Client()).status_code == 403


@pytest.mark.parametrize(
    ("variables", "expected_message"),
    [({"TAILOR_OIDC_ISSUER": "http://example.org"}, "https://"), ({"TAILOR_OIDC_CLIENT_ID": ""}, "CLIENT_ID is not")],
)
def test_unusable_variable_is_named(oidc_provider, variables, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        parse_provider_settings(oidc_provider.environment | variables)


def test_only_a_configured_provider_needs_the_extra(oidc_provider, monkeypatch):
    monkeypatch.setitem(sys.modules, "allauth", None)
    assert parse_provider_settings({}) is None
    with pytest.raises(ValueError, match="extra sso"):
        parse_provider_settings(oidc_provider.environment)


@pytest.mark.sqlite
def test_invitation_is_accepted_in_a_browser(tailor, oidc_provider, invitation, new_page):
    server = tailor("serve", "--no-worker", "--port", 0, TAILOR_OIDC_NAME="Example ID", **oidc_provider.environment)
    page = new_page(server.url)
    page.goto(invitation.get_absolute_url())
    assert_accessible(page)
    page.get_by_role("button", name="Join with Example ID").click()
    page.get_by_text("You have joined People as an adjudicator").wait_for()
    page.goto("/sso/")
    assert "ada@example.org" in page.locator("main").inner_text()
