import pytest
from playwright.sync_api import expect

from annotations.models import Vote
from annotations.services.review.guidelines import publish_guideline
from tests.annotations.helpers import add_to_queue
from tests.support.browser import assert_accessible, sign_in, wait_until_answerable
from tests.support.factories import PASSWORD, get_admin, make_project


@pytest.mark.sqlite
def test_each_press_votes_once_and_a_failed_save_stays_on_the_pair(live_server, new_page, console_errors):
    names = ["Ann", "Anne", "a long text " * 400, "short", *"abcdef"]
    project = make_project(data=[{"id": list("0123456789"), "name": names}], run=False)
    add_to_queue(project, *zip("02468", "13579", strict=True))
    page = new_page(live_server.url)
    sign_in(page, get_admin(project).username, PASSWORD)
    page.get_by_role("link", name="Start reviewing").click()
    page.wait_for_load_state()
    match, pair = page.locator("#match"), page.get_by_role("region", name="The pair")
    button_box = match.bounding_box()

    wait_until_answerable(page)
    page.keyboard.down("m")
    expect(page.get_by_text("More below")).to_be_visible()
    wait_until_answerable(page)
    for _ in range(3):
        page.keyboard.down("m")
    page.keyboard.up("m")
    assert match.bounding_box() == button_box
    assert_accessible(page)

    page.route("**/vote/", lambda route: route.abort())
    page.keyboard.type("cmust be a nun\nn")
    expect(page.get_by_text("Not saved.")).to_be_visible()
    expect(pair).to_contain_text("#2")
    assert match.bounding_box() == button_box
    console_errors.clear()
    page.unroute("**/vote/")
    page.keyboard.press("n")
    expect(pair).to_contain_text("#4")

    page.keyboard.press("z")
    expect(page.get_by_label("Note")).to_have_value("must be a nun")
    wait_until_answerable(page)
    match.hover()
    page.mouse.down()
    page.mouse.up()
    expect(pair).to_contain_text("#4")
    wait_until_answerable(page)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.keyboard.press("s")
    expect(pair).to_contain_text("#6")

    assert list(Vote.objects.order_by("pk").values_list("pair__key_a", "answer", "note")) == [
        ("0", "match", ""),
        ("2", "non_match", "must be a nun"),
        ("2", "withdrawn", ""),
        ("2", "match", "must be a nun"),
        ("4", "skip", ""),
    ]


PHONE_RECORD = {
    "id": "r1",
    "given_name": "Christopher",
    "surname": "Featherstonehaugh",
    "date_of_birth": "1971-03-08",
    "street": "12 Northumberland Avenue",
    "town": "Wolverhampton",
    "occupation": "Physiotherapist",
    "nationality": "Luxembourgish",
    "postcode": "WV1 1AA",
    "employer": "Staffordshire Infirmary",
}
# The words of the comparison table that occupy more than one line.
FIND_BROKEN_WORDS = """() => {
    const walker = document.createTreeWalker(document.querySelector(".comparison tbody"), NodeFilter.SHOW_TEXT);
    const brokenWords = [];
    while (walker.nextNode()) {
        for (const word of walker.currentNode.data.matchAll(/\\w+/g)) {
            const range = new Range();
            range.setStart(walker.currentNode, word.index);
            range.setEnd(walker.currentNode, word.index + word[0].length);
            if (range.getClientRects().length > 1) brokenWords.push(word[0]);
        }
    }
    return brokenWords;
}"""


@pytest.fixture
def review_page(live_server, new_page):
    """The Review page of a project with guidelines and two queued pairs."""
    records = [PHONE_RECORD | {"id": f"r{index}", "postcode": f"WV{index} 1AA"} for index in range(4)]
    project = make_project(data=[records], run=False)
    publish_guideline(project, get_admin(project), "Twins are different people. " * 8, 0)
    add_to_queue(project, ("r0", "r1"), ("r2", "r3"))
    page = new_page(live_server.url)
    sign_in(page, get_admin(project).username, PASSWORD)
    page.clock.install(time=0)
    page.goto(f"/projects/{project.pk}/review/")
    return page


@pytest.mark.sqlite
def test_second_press_on_unseen_pair_is_ignored(review_page):
    review_page.clock.pause_at(3600)
    review_page.keyboard.press("m")
    expect(review_page.get_by_role("region", name="The pair")).to_contain_text("#r2")
    review_page.clock.run_for(150)
    review_page.keyboard.press("m")
    review_page.clock.run_for(500)
    review_page.keyboard.press("n")
    expect(review_page.get_by_text("All done")).to_be_visible()
    assert list(Vote.objects.order_by("pk").values_list("answer", flat=True)) == ["match", "non_match"]


@pytest.mark.sqlite
def test_pair_is_readable_on_phone(review_page):
    page, guideline_title = review_page, review_page.locator("#guideline-title")
    for width, height in (360, 640), (667, 375):
        page.set_viewport_size({"width": width, "height": height})
        page.keyboard.type("gg")
        guideline_title.click(trial=True)
        assert guideline_title.bounding_box()["y"] < page.locator(".comparison").bounding_box()["y"]
        expect(page.get_by_text("More below")).to_be_in_viewport()
        assert page.evaluate(FIND_BROKEN_WORDS) == []
    assert_accessible(page)
