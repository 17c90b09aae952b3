"""Follows docs/guides/customers.md."""

from playwright.sync_api import expect

from tests.journeys.guide_steps import upload_source
from tests.journeys.test_results import download_table, open_section
from tests.support.browser import assert_accessible, sign_in
from tests.support.customers import PEOPLE, count_misplaced_records, generate_customer_tables
from tests.support.documented import read_documented_examples
from tests.support.factories import PASSWORD, make_user


def test_three_systems_get_a_crosswalk_in_the_browser(server, new_page):
    page, tables = new_page(server.url), generate_customer_tables()
    sign_in(page, make_user(creates_projects=True).username, PASSWORD)
    page.get_by_role("link", name="New project").first.click()
    page.get_by_label("Name").fill("Customers")
    page.get_by_label("Combine two or more tables").check()
    page.get_by_role("button", name="Create project").click()
    page.get_by_text("Name and duplicates").nth(1).click()
    page.get_by_label("Name of table B").fill("Billing")
    page.get_by_label("Table B holds no duplicates").check()
    page.get_by_role("button", name="Save table B").click()
    expect(page.get_by_role("heading", name="Table B: Billing")).to_be_visible()
    upload_source(page, "a", "shop", tables["shop"])
    upload_source(page, "b", "billing", tables["billing"])
    page.get_by_text("Add another table").click()
    upload_source(page, "c", "newsletter", tables["newsletter"])

    expect(page.get_by_role("button", name="Accept and find matches")).to_be_visible()
    expect(page.get_by_label("Column for full_name in Billing", exact=True)).to_have_value("+first_name")
    expect(page.get_by_label("Column 2 for full_name in Billing")).to_have_value("+last_name")
    expect(page.get_by_label("Column for full_name in newsletter.csv")).to_have_value("")
    assert_accessible(page)
    page.get_by_label("Column 2 for email in Billing").select_option(label="or city")
    expect(page.get_by_label("Column 3 for email in Billing")).to_have_value("")
    page.get_by_label("Column 2 for email in Billing").select_option(label="(remove)")
    page.get_by_role("button", name="Accept and find matches").click()
    page.wait_for_url("**/runs/*/")
    expect(page.locator(".stats").first).to_be_visible()

    open_section(page, "Entities")
    page.get_by_role("link", name="Overlap").click()
    expect(page.get_by_role("row", name="Billing").nth(1).get_by_role("cell").nth(1)).to_have_text("0")
    assert_accessible(page)
    crosswalk = download_table(page, "Crosswalk")
    assert crosswalk["source"].unique(maintain_order=True).to_list() == ["a", "Billing", "c"]
    assert len(crosswalk) == sum(map(len, PEOPLE.values()))
    assert count_misplaced_records(crosswalk) <= 8


def test_python_example_gives_a_crosswalk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in generate_customer_tables().items():
        table.write_csv(f"{name}.csv")
    (example,), variables = read_documented_examples("guides/customers.md", "python"), {}
    exec(example, variables)
    assert count_misplaced_records(variables["crosswalk"]) <= 8
