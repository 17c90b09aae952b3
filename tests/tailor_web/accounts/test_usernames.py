"""Usernames that differ only in the case of a non-ASCII letter are one name, on every database."""

from io import StringIO

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command

from linkage.services.usernames import find_user
from tailor_web.accounts import links
from tests.support.factories import get_admin, make_project, make_user
from tests.tailor_web.accounts.test_views import sign_up


@pytest.fixture(autouse=True)
def existing_user(db):
    return make_user("Émile")


def test_sign_up_rejects_the_name(client):
    assert "already exists" in sign_up(client, links.build_first_admin_path(), "émile").text


def test_accounts_page_rejects_the_name(client):
    client.force_login(User.objects.create_superuser("admin"))
    assert "already exists" in client.post("/accounts/", {"username": "émile", "level": "member"}).text


def test_members_page_finds_the_account(client, existing_user):
    project = make_project(data=False)
    client.force_login(get_admin(project))
    client.post(f"/projects/{project.pk}/members/", {"username": "émile", "role": "annotator"})
    assert existing_user.memberships.get().project == project


def test_password_link_command_finds_the_account():
    call_command("password_link", "émile", stdout=(output := StringIO()))
    assert "/password/" in output.getvalue()


def test_accounts_that_already_differ_only_in_case_stay_distinct(existing_user):
    second_user = make_user("émile")
    assert (find_user("Émile"), find_user("émile")) == (existing_user, second_user)
