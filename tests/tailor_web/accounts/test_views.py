import re
from datetime import timedelta
from io import StringIO

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db.models import F
from django.test import Client

from linkage.services.projects import tokens
from tailor_web.accounts import links
from tests.support.factories import PASSWORD, get_admin, make_project, make_user

pytestmark = pytest.mark.django_db
NEW_PASSWORD = "three unrelated words"


def sign_in(client, username, password=PASSWORD, **extra):
    return client.post("/sign-in/", {"username": username, "password": password}, **extra)


def sign_up(client, path, username, password=NEW_PASSWORD):
    return client.post(path, {"username": username, "password1": password, "password2": password})


def set_password(client, path):
    form = client.get(path)
    return (
        client.post(form.url, {"new_password1": NEW_PASSWORD, "new_password2": NEW_PASSWORD})
        if form.status_code == 302
        else form
    )


def is_signed_in(client):
    return client.get("/password/").status_code == 200


def test_the_first_admin_link_works_once(client):
    path = links.build_first_admin_path()
    assert sign_up(client, path, "admin").status_code == 302
    assert is_signed_in(client)
    assert sign_up(Client(), path, "second").status_code == 410
    assert list(User.objects.values_list("username", "is_superuser")) == [("admin", True)]


def test_the_first_admin_link_must_be_genuine_and_recent(client, monkeypatch):
    assert sign_up(client, links.build_first_admin_path()[:-3] + "/", "admin").status_code == 410
    monkeypatch.setattr(links, "FIRST_ADMIN_LIFETIME", timedelta(seconds=-1))
    assert sign_up(client, links.build_first_admin_path(), "admin").status_code == 410
    assert not User.objects.exists()


@pytest.mark.parametrize("password", ["short", "password123", "83749201756"])
def test_a_weak_password_is_rejected(client, password):
    assert "password2" in sign_up(client, links.build_first_admin_path(), "admin", password).context["form"].errors


def test_five_wrong_passwords_pause_that_account_from_that_address_only(client):
    make_user("annotator1"), make_user("annotator2")
    for _ in range(5):
        sign_in(client, "annotator1", "wrong")

    locked = sign_in(client, "annotator1")
    assert locked.status_code == 429
    assert "Too many attempts" in locked.text
    assert not is_signed_in(client)
    assert sign_in(Client(), "annotator2").status_code == 302
    assert sign_in(Client(), "annotator1", REMOTE_ADDR="127.0.0.2").status_code == 302

    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert sign_in(client, "annotator1").status_code == 302


def test_signing_in_never_leads_to_another_site(client):
    make_user("admin")
    assert sign_in(client, "admin", query_params={"next": "//elsewhere.example/"}).url == "/"


def test_changing_a_password_needs_the_old_one_and_ends_other_sessions(client):
    make_user("admin")
    other_client = Client()
    sign_in(client, "admin"), sign_in(other_client, "admin")
    change = {"new_password1": NEW_PASSWORD, "new_password2": NEW_PASSWORD}

    assert client.post("/password/", change | {"old_password": "wrong"}).status_code == 200
    assert is_signed_in(other_client)
    assert client.post("/password/", change | {"old_password": PASSWORD}).status_code == 302
    assert is_signed_in(client)
    assert not is_signed_in(other_client)


def test_a_password_link_from_the_command_works_once_and_lifts_the_pause(client):
    make_user("admin")
    for _ in range(5):
        sign_in(client, "admin", "wrong")
    call_command("password_link", "admin", stdout=(output := StringIO()))
    path = re.search(r"/password/\S+", output.getvalue())[0]

    assert set_password(client, path).status_code == 302
    assert sign_in(Client(), "admin", NEW_PASSWORD).status_code == 302
    assert set_password(Client(), path).status_code == 410
    with pytest.raises(CommandError, match="No active account"):
        call_command("password_link", "nobody")


def test_a_deactivated_account_cannot_use_its_password_link(client):
    path = links.build_password_path(make_user("annotator1"))
    User.objects.update(is_active=False)
    assert set_password(client, path).status_code == 410


def test_an_htmx_request_after_signing_out_takes_the_whole_page_to_sign_in(client):
    response = client.get("/jobs/1/", headers={"HX-Request": "true", "HX-Current-URL": "http://testserver/projects/1/"})
    assert response["HX-Redirect"] == "/sign-in/?next=/projects/1/"


@pytest.mark.parametrize("keep", [False, True])
def test_changing_a_password_revokes_api_tokens_unless_they_are_to_be_kept(client, keep):
    client.force_login(user := make_user())
    token = tokens.issue_token(user, "nightly")
    change = {
        "old_password": PASSWORD,
        "new_password1": NEW_PASSWORD,
        "new_password2": NEW_PASSWORD,
        "keep_tokens": keep,
    }
    assert client.post("/password/", change).status_code == 302
    assert tokens.authenticate_token(token) == (user if keep else None)


def test_a_password_link_revokes_that_accounts_api_tokens_only(client):
    user, other = make_user(), make_user()
    own, others = tokens.issue_token(user, "nightly"), tokens.issue_token(other, "nightly")
    set_password(client, links.build_password_path(user))
    assert (tokens.authenticate_token(own), tokens.authenticate_token(others)) == (None, other)


def test_a_used_link_leads_on_to_signing_in(client):
    path = links.build_first_admin_path()
    sign_up(Client(), path, "admin")
    assert ">Sign in</a>" in client.get(path).text


def test_links_to_send_have_the_public_address_or_warn_that_there_is_none(client, settings):
    project = make_project(data=False, admin=User.objects.create_superuser("admin"))
    client.force_login(get_admin(project))
    client.post(f"/projects/{project.pk}/members/invite/", {"invitation-role": "annotator"})
    user, host = make_user(), {"host": "localhost"}
    for settings.PUBLIC_URL, start in ("", "http://localhost/"), ("http://tailor.test", "http://tailor.test/"):
        for page in (
            client.get(f"/projects/{project.pk}/members/", headers=host),
            client.post(f"/accounts/{user.pk}/password-link/", headers=host),
        ):
            assert f'value="{start}' in page.text
            assert ("only on the computer that runs Tailor" in page.text) == (not settings.PUBLIC_URL)
