from playwright.sync_api import expect

from linkage.models import Project
from tests.annotations.helpers import make_queue, vote_on_next_pair
from tests.support.browser import assert_accessible, sign_in
from tests.support.factories import PASSWORD, get_admin


def test_a_project_is_exported_and_imported_and_then_read_with_a_token(server, new_page, tmp_path):
    project, (annotator, _), _ = make_queue()
    vote_on_next_pair(project, annotator, "match")
    page = new_page(server.url)
    sign_in(page, get_admin(project).username, PASSWORD)

    page.goto(f"/projects/{project.pk}/settings/")
    page.get_by_role("link", name="Export project").click()
    page.get_by_role("button", name="Make the archive").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Save the archive").click()
    download.value.save_as(tmp_path / "project.zip")

    page.goto("/")
    page.get_by_role("link", name="Import a project").click()
    page.get_by_label("Project archive").set_input_files(tmp_path / "project.zip")
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_text("It has 1 vote.")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("The project is imported.")).to_be_visible()
    assert Project.objects.latest("pk").votes.get().user.username == f"{annotator}.imported"

    page.goto("/tokens/")
    page.get_by_label("What it is for").fill("Nightly upload")
    page.get_by_role("button", name="Make a token").click()
    headers = {"Authorization": f"Bearer {page.get_by_role('textbox', name='New token').input_value()}"}
    assert page.request.get("/api/projects", headers=headers).json()["count"] == 2
    assert_accessible(page)
    page.get_by_role("link", name="API reference").click()
    expect(page.get_by_role("heading", name="POST /api/names/compare")).to_be_visible()
