import pytest
from playwright.sync_api import expect

from tests.annotations.publishing.helpers import PEOPLE, make_small_project, make_table
from tests.support.browser import sign_in
from tests.support.factories import PASSWORD, add_dataset, get_admin


@pytest.mark.sqlite
def test_admin_publishes_a_held_scheduled_run_and_rolls_it_back(live_server, new_page):
    project = make_small_project()
    add_dataset(project, make_table(PEOPLE).head(20))
    page = new_page(live_server.url)
    sign_in(page, get_admin(project).username, PASSWORD)
    page.goto(f"/projects/{project.pk}/schedule/")
    page.get_by_role("button", name="Run now").click()
    page.get_by_role("link", name="Preview Run 2").click()
    expect(page.get_by_role("rowheader", name="Removed: entity")).to_have_count(10)
    page.get_by_role("button", name="Publish").click()
    page.get_by_role("button", name="Roll back to Run 1").click()
    page.get_by_role("dialog").get_by_role("button", name="Roll back").click()
    expect(page.get_by_role("button", name="Roll back to Run 2")).to_be_visible()
