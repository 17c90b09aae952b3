"""Follows docs/guides/watchlist.md."""

import polars as pl
import pytest
from playwright.sync_api import expect

from linkage.engine.io.readers import read_table
from tests.journeys import guide_steps
from tests.journeys.test_results import open_section
from tests.support.browser import assert_accessible
from tests.support.watchlists import generate_watchlist

TABLES = dict(zip(("customers", "watchlist"), generate_watchlist(), strict=True))


def find_hit(page, number):
    record = page.locator(".screened").filter(
        has=page.get_by_role("heading", level=2).get_by_text(f"c{number}", exact=True)
    )
    return record.locator(".hit").filter(has=page.get_by_role("heading", level=3).get_by_text(f"w{number}", exact=True))


@pytest.mark.sqlite
def test_hits_are_decided_once_and_only_new_ones_follow_in_the_browser(live_server, new_page):
    page = new_page(live_server.url)
    guide_steps.create_project(page, "Screening", "Link two tables")
    guide_steps.upload_sources(page, TABLES)
    guide_steps.start_run(page)
    open_section(page, "Screening")
    page.get_by_label("watchlist.csv").check()
    page.get_by_role("button", name="Show the hits").click()
    find_hit(page, 3).get_by_label("Reason").fill("Other passport")
    find_hit(page, 3).get_by_role("button", name="Clear").click()
    expect(page.get_by_role("link", name="Cleared (1)")).to_be_visible()
    find_hit(page, 4).get_by_role("button", name="Confirm match").click()
    expect(page.get_by_role("link", name="Confirmed (1)")).to_be_visible()
    assert_accessible(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download all hits").click()
    hits = read_table(download.value.path(), "hits.xlsx").frame
    assert hits.filter(status="cleared")["id", "reference_id", "note"].rows() == [("c3", "w3", "Other passport")]

    open_section(page, "Data")
    page.get_by_text("Upload a new version", exact=True).first.click()
    added_customer = TABLES["watchlist"].filter(id="w20").drop("aliases").with_columns(id=pl.lit("d20"))
    guide_steps.upload_source(page, "a", "customers", pl.concat([TABLES["customers"], added_customer]))
    guide_steps.start_run(page)
    open_section(page, "Screening")
    page.get_by_role("link", name="New (").click()
    expect(page.get_by_role("button", name="Download new hits")).to_be_visible()
    expect(page.locator(".screened h2")).to_contain_text(["d20"])
    expect(find_hit(page, 5)).to_have_count(0)
    expect(page.get_by_role("link", name="Cleared (1)")).to_be_visible()


def test_python_example_carries_a_cleared_hit(tmp_path, monkeypatch):
    later = guide_steps.run_python_example("watchlist", TABLES, tmp_path, monkeypatch)["later"]
    assert set(later.hits.filter(status="cleared")["id"]) == {"c3"}
    assert later.new_hits.is_empty()
