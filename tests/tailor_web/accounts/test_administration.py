import pytest
from django.contrib.auth.models import User
from django.test import Client

from tests.support.factories import add_member, get_admin, make_project, make_user
from tests.tailor_web.accounts.test_views import is_signed_in, set_password


@pytest.fixture
def site_admin(db, client):
    user = User.objects.create_superuser("admin")
    client.force_login(user)
    return user


def test_a_new_account_chooses_its_own_password_through_a_link(site_admin, client):
    link = client.post("/accounts/", {"username": "analyst", "level": "creator"}).context["link"]
    analyst = User.objects.get(username="analyst")
    assert not analyst.has_usable_password()
    assert analyst.has_perm("linkage.add_project")
    assert not analyst.is_superuser

    set_password(user_client := Client(), link)
    assert is_signed_in(user_client)


def test_a_name_that_differs_only_in_case_is_taken(site_admin, client):
    assert "already exists" in client.post("/accounts/", {"username": "ADMIN", "level": "member"}).text


def test_lowering_an_account_takes_effect_in_its_open_sessions(site_admin, client):
    user, user_client = make_user(creates_projects=True), Client()
    user_client.force_login(user)

    client.post(f"/accounts/{user.pk}/level/", {"level": "member"})
    assert not User.objects.get(pk=user.pk).has_perm("linkage.add_project")
    assert is_signed_in(user_client)
    client.post(f"/accounts/{user.pk}/level/", {"level": "deactivated"})
    assert not is_signed_in(user_client)


def test_a_site_admin_cannot_lock_themselves_out(site_admin, client):
    assert client.post(f"/accounts/{site_admin.pk}/level/", {"level": "member"}).status_code == 404


def test_a_project_admin_has_no_say_over_a_members_account(db, client):
    project = make_project(data=False)
    member = add_member(project)
    client.force_login(get_admin(project))

    assert client.get("/accounts/").status_code == 403
    assert client.post("/accounts/", {"username": "other", "level": "site_admin"}).status_code == 403
    assert client.post(f"/accounts/{member.pk}/password-link/").status_code == 403
    assert client.post(f"/accounts/{member.pk}/level/", {"level": "deactivated"}).status_code == 403
