"""Follows docs/guides/cohort.md."""

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.annotations.results.helpers import generate_distinct_people, with_id_prefix
from tests.journeys import guide_steps
from tests.journeys.test_results import download_table, open_section
from tests.support.browser import assert_accessible

EXPECTED_PARTICIPANTS = {f"e{index}": f"p{index % 20}" for index in range(41)}


def generate_tables():
    """p0 to p19 have two episodes each. e40 has only the health number of p0, and e41 to e50 are of other people."""
    people = generate_distinct_people().select("first_name", "last_name", "birth_date", "postcode")
    people = people.with_columns(health_number=(4_000_000_007 + 7_919_311 * pl.int_range(pl.len())).cast(pl.String))
    renamed = people[49].with_columns(health_number=people["health_number"].head(1))
    episodes = pl.concat([people[:20], people[:20].with_columns(health_number=None), renamed, people[50:]])
    return {"cohort": with_id_prefix(people[:40], "p"), "episodes": with_id_prefix(episodes, "e")}


@pytest.mark.sqlite
def test_episodes_are_joined_to_participants_in_the_browser(live_server, new_page):
    page = new_page(live_server.url)
    guide_steps.create_project(page, "Cohort", "Link two tables", guide_steps.ONE_TO_MANY)
    guide_steps.upload_sources(page, generate_tables())
    guide_steps.start_run(page)
    open_section(page, "Configure")
    page.get_by_role("link", name="Hard rules").click()
    page.get_by_label("health_number").check()
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("It applies to 21 pairs")).to_be_visible()
    assert_accessible(page)
    guide_steps.start_run(page, "Save this rule and run")

    joined = download_table(page, "Both tables joined").drop_nulls(["id (A)", "id (B)"])
    links = dict(joined["id (B)", "id (A)"].rows())
    assert len(links.items() ^ EXPECTED_PARTICIPANTS.items()) <= 2
    assert joined.filter(pl.col("id (B)") == "e40")["decided_by"].item() == "rule match_if_equal: health_number"


def test_python_example_names_the_participant_of_each_episode(tmp_path, monkeypatch):
    linked = guide_steps.run_python_example("cohort", generate_tables(), tmp_path, monkeypatch)["linked"]
    assert len(set(linked["id", "participant"].drop_nulls().rows()) ^ EXPECTED_PARTICIPANTS.items()) <= 2
