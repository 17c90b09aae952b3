import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from linkage.engine.errors import InputError
from linkage.models import Invitation, Role
from linkage.services.projects import members
from tailor_web.accounts.levels import Level, save_with_level
from tests.annotations.helpers import make_queue, vote_on_next_pair
from tests.support.factories import PASSWORD, add_member, get_admin, make_project, make_user
from tests.tailor_web.accounts.test_views import is_signed_in, sign_up


@pytest.fixture
def project(db, client):
    project = make_project(data=False)
    client.force_login(get_admin(project))
    return project


def create_invitation_link(client, project, role="annotator"):
    page = client.post(reverse("invite", args=[project.pk]), {"invitation-role": role}, follow=True)
    return page.context["invitations"][0][1]


def get_role(project, username):
    return project.memberships.filter(user__username=username).values_list("role", flat=True).first()


def post_member_action(client, project, user, route, **data):
    membership = project.memberships.get(user=user)
    return client.post(reverse(route, args=[project.pk, membership.pk]), data, follow=True)


def test_invitation_creates_an_account_with_its_role(project, client):
    link, other_client = create_invitation_link(client, project, "adjudicator"), Client()
    sign_up(other_client, link, "adjudicator")

    assert is_signed_in(other_client)
    assert get_role(project, "adjudicator") == "adjudicator"
    assert not User.objects.get(username="adjudicator").has_perm("linkage.add_project")


def test_invitation_link_works_once(project, client):
    link = create_invitation_link(client, project)
    sign_up(Client(), link, "first")
    assert sign_up(Client(), link, "another").status_code == 410


def test_concurrently_opened_invitation_admits_one_user(project):
    invitation = members.create_invitation(project, Role.ANNOTATOR, "", get_admin(project))
    members.accept_invitation(invitation, User(username="first"))
    with pytest.raises(InputError):
        members.accept_invitation(invitation, User(username="second"))
    assert not User.objects.filter(username="second").exists()


def test_invitation_cannot_claim_an_existing_account(project, client):
    make_user("analyst")
    other_client = Client()
    assert "already exists" in sign_up(other_client, create_invitation_link(client, project), "Analyst").text
    assert not is_signed_in(other_client)
    assert User.objects.get(username="analyst").check_password(PASSWORD)


def test_existing_member_does_not_consume_an_invitation(project, client):
    assert "already a member" in client.post(create_invitation_link(client, project)).text
    assert members.get_open_invitations().exists()


def test_signed_in_user_joins_with_their_account(project, client):
    link, other_client = create_invitation_link(client, project), Client()
    other_client.force_login(make_user("analyst"))
    other_client.get(link)
    assert get_role(project, "analyst") is None
    other_client.post(link)
    assert get_role(project, "analyst") == "annotator"


def test_invalid_invitation_link_is_gone(project, client):
    expired = create_invitation_link(client, project)
    Invitation.objects.update(expires_at=timezone.now())
    withdrawn = create_invitation_link(client, project)
    client.post(reverse("invitation_withdraw", args=[project.pk, members.get_open_invitations().get().pk]))
    altered = create_invitation_link(client, project)[:-3] + "/"
    assert [Client().get(link).status_code for link in (expired, withdrawn, altered)] == [410] * 3


@pytest.mark.parametrize("route", ["member_remove", "member_role"])
def test_invitations_of_a_former_admin_are_revoked(project, client, route):
    other = add_member(project, Role.ADMIN)
    link = members.create_invitation(project, Role.ADMIN, "", other).get_absolute_url()
    post_member_action(client, project, other, route, role="annotator")
    assert Client().get(link).status_code == 410


@pytest.mark.parametrize("route", ["member_remove", "member_role"])
def test_last_admin_cannot_be_removed_or_demoted(project, client, route):
    admin = get_admin(project)
    assert "needs an admin" in post_member_action(client, project, admin, route, role="annotator").text
    assert get_role(project, admin.username) == "admin"


def test_existing_account_is_added_once(project, client):
    make_user("analyst")
    page = reverse("members", args=[project.pk])
    client.post(page, {"username": "Analyst", "role": "adjudicator"})
    assert "already a member" in client.post(page, {"username": "analyst", "role": "admin"}).text
    assert get_role(project, "analyst") == "adjudicator"


def test_unknown_username_is_rejected(project, client):
    response = client.post(reverse("members", args=[project.pk]), {"username": "nobody", "role": "admin"})
    assert "No account has that name" in response.text


def test_membership_of_another_project_is_not_found(project, client):
    membership = make_project(data=False).memberships.get()
    assert client.post(reverse("member_remove", args=[project.pk, membership.pk])).status_code == 404


def test_adjudicator_cannot_manage_members(project, client):
    user = add_member(project, Role.ADJUDICATOR)
    client.force_login(user)
    assert post_member_action(client, project, user, "member_role", role="admin").status_code == 403
    assert client.post(reverse("invite", args=[project.pk]), {"invitation-role": "admin"}).status_code == 403


def test_activity_search_lists_only_matching_entries(project, client):
    members.create_invitation(project, Role.ANNOTATOR, "<b>ward 3</b>", get_admin(project))
    page = client.get(reverse("activity", args=[project.pk]), {"q": "invitation ward"}).text
    assert "&lt;b&gt;ward 3" in page
    assert "Created the project" not in page


def test_removing_a_member_retains_their_votes(db, client):
    project, (annotator, _), _ = make_queue()
    vote_on_next_pair(project, annotator, "match")
    client.force_login(get_admin(project))
    post_member_action(client, project, annotator, "member_remove")

    assert project.votes.get().user == annotator


def test_removed_member_loses_access(project, client):
    annotator = add_member(project)
    post_member_action(client, project, annotator, "member_remove")
    client.force_login(annotator)
    assert client.get(reverse("review", args=[project.pk])).status_code == 404


@pytest.mark.parametrize("route", ["member_remove", "member_role"])
def test_former_admin_cannot_rejoin_through_another_admins_invitation(project, client, route):
    former_admin, link = add_member(project, Role.ADMIN), create_invitation_link(client, project, "admin")
    post_member_action(client, project, former_admin, route, role="annotator")
    assert sign_up(Client(), link, "second.account").status_code == 410


def test_deactivated_admin_cannot_rejoin_through_another_admins_invitation(project, client):
    former_admin, link = add_member(project, Role.ADMIN), create_invitation_link(client, project, "admin")
    save_with_level(former_admin, Level.DEACTIVATED)
    assert sign_up(Client(), link, "second.account").status_code == 410


def test_removing_an_annotator_retains_open_invitations(project, client):
    link = create_invitation_link(client, project)
    post_member_action(client, project, add_member(project), "member_remove")
    assert Client().get(link).status_code == 200
