from django.contrib.auth.models import User
from playwright.sync_api import expect

from linkage.services.projects import lifecycle as projects
from tests.support.browser import assert_accessible
from tests.support.factories import PASSWORD


def sign_up(page, username, button):
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_label("The same again").fill(PASSWORD)
    assert_accessible(page)
    page.get_by_role("button", name=button).click()


def test_the_first_admin_invites_an_annotator_and_later_removes_them(server, new_page):
    admin, annotator = new_page(server.url), new_page(server.url, color_scheme="dark")
    admin.goto(server.wait_for_output(r"http\S+/welcome/\S+")[0])
    sign_up(admin, "admin", "Create account")
    admin.wait_for_url("/")
    project = projects.create_project(User.objects.get(), "Patients", "deduplicate")

    admin.goto(f"/projects/{project.pk}/members/")
    admin.get_by_role("button", name="Make an invitation link").click()
    admin.get_by_role("button", name="Copy").click()
    expect(admin.get_by_role("button", name="Copied")).to_be_visible()
    assert_accessible(admin)
    annotator.goto(admin.get_by_label("Invitation link").input_value())
    sign_up(annotator, "annotator1", "Create account and join")
    expect(annotator.get_by_text("You have joined Patients as an annotator")).to_be_visible()

    admin.reload()
    row, dialog = admin.get_by_role("row", name="annotator1"), admin.get_by_role("dialog")
    row.get_by_role("button", name="Remove").click()
    expect(dialog.get_by_role("button", name="Go back")).to_be_focused()
    dialog.get_by_role("button", name="Go back").click()
    assert project.memberships.count() == 2
    row.get_by_role("button", name="Remove").click()
    dialog.get_by_role("button", name="Remove").click()
    expect(row).to_have_count(0)
    assert annotator.request.get(f"/projects/{project.pk}/members/").status == 404
