import pytest
from playwright.sync_api import expect

from tests.annotations.planning.helpers import label_sample, make_pattern_project
from tests.support.browser import assert_accessible, sign_in
from tests.support.factories import PASSWORD, get_admin


@pytest.mark.sqlite
def test_admin_samples_a_pattern_accepts_the_rest_and_undoes_it(live_server, new_page):
    project = make_pattern_project()
    page = new_page(live_server.url)
    sign_in(page, get_admin(project).username, PASSWORD)
    page.goto(f"/projects/{project.pk}/patterns/?field=city")
    assert_accessible(page)
    page.get_by_role("link", name="Same city").click()
    page.get_by_label("Pairs in the sample").fill("20")
    page.get_by_role("button", name="Send a random sample").click()
    expect(page.get_by_text("front of the review queue")).to_be_visible()
    label_sample(project.pattern_groups.get(), True)
    page.reload()
    page.get_by_role("button", name="Accept the rest").click()
    expect(page.get_by_text("10 pairs accepted in bulk")).to_be_visible()
    page.get_by_role("button", name="Undo the decision").click()
    expect(page.get_by_text("Decide the other 10 pairs")).to_be_visible()
