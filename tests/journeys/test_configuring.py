from playwright.sync_api import expect

from tests.support.browser import assert_accessible, sign_in
from tests.support.factories import PASSWORD, generate_people, make_user


def test_configuration_journey(live_server, new_page):
    make_user("admin", creates_projects=True)
    page = new_page(live_server.url)
    sign_in(page, "admin", PASSWORD)

    def click_button(name):
        page.get_by_role("button", name=name).last.click()

    def click_link(name):
        page.get_by_role("link", name=name, exact=True).first.click()

    click_link("New project")
    page.get_by_label("Name").fill("Clinic")
    click_button("Create project")
    content = generate_people(records=80).a.write_csv(separator=";").encode("utf-16")
    page.get_by_label("File").set_input_files({"name": "clinic.csv", "mimeType": "text/csv", "buffer": content})
    expect(page.get_by_label("Separator")).to_contain_text("Automatic: Semicolon")
    click_button("Use this file")
    expect(page.get_by_label("Type of last_name")).to_have_value("surname")

    click_link("Configure")
    click_link("Searching")
    click_button("Add a rule")
    added = page.locator("main details[open]")
    added.get_by_label("Field", exact=True).select_option("last_name")
    added.get_by_label("Part", exact=True).select_option("soundex")
    added.get_by_label("Method").select_option("sorting")
    expect(added.locator("summary")).to_contain_text("Blocking by sorting · last_name")
    assert_accessible(page)
    click_link("Start a run")
    expect(page.get_by_role("dialog")).to_contain_text("Your changes on this page are not saved")
    click_button("Go back")
    click_button("Save and count pairs")
    expect(page.get_by_role("rowheader", name="Same soundex of last_name").last).to_be_visible()

    click_link("Start a run")
    click_button("Start a run")
    click_link("Thresholds")
    page.get_by_label("Upper threshold").fill("60")
    expect(page.get_by_text("match from 60%")).to_be_visible()
    click_button("Apply these thresholds")
    expect(page.get_by_role("heading", level=1)).to_have_text("Run 2 Current result")
    expect(page.get_by_text("match from 60%")).to_be_visible()
