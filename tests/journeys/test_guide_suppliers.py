"""Follows docs/guides/suppliers.md."""

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.annotations.results.helpers import generate_distinct_people, with_id_prefix
from tests.journeys import guide_steps
from tests.journeys.test_results import download_table, open_section
from tests.support.browser import assert_accessible

TRADES = {"International Trading": "Intl Trading", "Logistics": "Logistics", "Engineering Services": "Engineering Svcs"}


def generate_tables():
    """The first 20 companies each have two suppliers, whose amounts sum to 1200.30."""
    founders = generate_distinct_people(90)["last_name"].unique(maintain_order=True).head(60)
    trades = zip(founders, list(TRADES) * 20, strict=False)
    companies = [(f"{founder} {trade}", f"{founder} {TRADES[trade]}") for founder, trade in trades]
    register = pl.DataFrame({"company_name": [f"{name.upper()} LIMITED" for name, _ in companies]})
    rows = [row for name, typed in companies[:20] for row in ((f"{name} Ltd", "1,200.10"), (typed, "0.20"))]
    suppliers = pl.DataFrame(rows, ["supplier", "amount"], orient="row")
    return {"register": with_id_prefix(register, "r"), "suppliers": with_id_prefix(suppliers, "s")}


def count_correct_totals(totals):
    legal_names = generate_tables()["register"]["company_name"].head(20).implode()
    return len(totals.filter(pl.col("company_name").is_in(legal_names), amount="1200.30"))


@pytest.mark.sqlite
def test_spending_is_totalled_per_company_in_the_browser(live_server, new_page):
    page = new_page(live_server.url)
    guide_steps.create_project(page, "Suppliers", "Link two tables", guide_steps.ONE_TO_MANY)
    guide_steps.upload_sources(page, generate_tables())
    guide_steps.start_run(page)
    open_section(page, "Entities")
    page.get_by_role("link", name="Merge rules").click()
    page.get_by_label("Rule for company_name").select_option(label="Preferred source")
    page.get_by_label("Rule for amount").select_option(label="Sum")
    page.get_by_label("Preferred table").select_option(label="register.csv")
    page.get_by_role("button", name="Save the rules").click()
    expect(page.get_by_text("The merge rules were saved")).to_be_visible()
    assert_accessible(page)
    assert count_correct_totals(download_table(page, "Deduplicated table")) >= 15


def test_python_example_totals_the_spending(tmp_path, monkeypatch):
    variables = guide_steps.run_python_example("suppliers", generate_tables(), tmp_path, monkeypatch)
    assert count_correct_totals(variables["totals"]) >= 15
