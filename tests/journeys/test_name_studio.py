import re

from django.core.files.base import ContentFile
from playwright.sync_api import expect

from annotations.services.studio.configurations import create_match_configuration
from annotations.services.studio.name_lists import create_name_list
from linkage.engine.names.config import MatchConfig
from linkage.engine.names.matcher import Matcher
from tests.annotations.studio.conftest import GOLD
from tests.support.browser import assert_accessible, sign_in
from tests.support.factories import PASSWORD, make_user


def test_an_analyst_compares_two_names_and_evaluates_a_gold_file(live_server, new_page):
    page = new_page(live_server.url)
    sign_in(page, make_user(creates_projects=True).username, PASSWORD)
    page.get_by_role("link", name="Name studio", exact=True).click()
    page.get_by_label("Name 1").fill("Maria Lopez")
    page.get_by_label("Name 2").fill("Wen Zhang")
    decision_badge = page.locator("#explanation .row .badge")
    expect(decision_badge).to_have_text("Not a match")
    page.get_by_label("Threshold").fill("0")
    expect(decision_badge).to_have_text("Match")
    assert_accessible(page)

    page.get_by_role("link", name="Evaluate").click()
    page.get_by_label("File").set_input_files({"name": "gold.csv", "mimeType": "text/csv", "buffer": GOLD.encode()})
    page.get_by_role("button", name="Add and evaluate").click()
    page.get_by_role("link", name="Default").click()
    page.get_by_role("link", name="False negatives (1)").click()
    expect(page.get_by_role("cell", name="Wen Zhang")).to_be_visible()
    assert_accessible(page)


def test_saved_settings_apply_in_compare_and_search(live_server, new_page):
    user = make_user(creates_projects=True)
    configuration = create_match_configuration(user, "Mine", MatchConfig())
    name_list = create_name_list(user, ContentFile(b"Maria Lopez\nHenrik Olsen\n", "list.csv"), "PERSON")
    page = new_page(live_server.url)
    sign_in(page, user.username, PASSWORD)

    page.goto(configuration.get_absolute_url())
    page.get_by_label("Spelling").fill("1.33")
    page.get_by_label("Initials").fill("0.12")
    with page.expect_download() as download:
        page.get_by_role("button", name="Save and export").click()
    assert "spelling: 1.33" in download.value.path().read_text()
    page.get_by_role("button", name="Save and try it").click()
    page.get_by_label("Name 1").fill("M. Lopes")
    page.get_by_label("Name 2").fill("Maria Lopez")
    expected = Matcher("PERSON", MatchConfig(weights={"spelling": 1.33, "initials": 0.12})).explain(
        "M. Lopes", "Maria Lopez"
    )
    expect(page.get_by_role("progressbar", name="Score")).to_have_attribute("value", f"{expected.score:f}")

    page.goto(name_list.get_absolute_url())
    page.get_by_label("Name to find").fill("Maria Lopez")
    expect(page.get_by_role("rowheader", name="Maria Lopez")).to_be_visible()
    page.locator("#id_threshold").fill("80")
    expect(page.locator("#hits")).to_have_text(re.compile(r"^\s*Threshold: .* equal to 1\.\s*$"))
    page.locator("#id_threshold").fill("0.8")
    page.get_by_role("link", name="Why").click()
    expect(page.get_by_text("at a threshold of 0.8")).to_be_visible()
