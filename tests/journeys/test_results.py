import polars as pl
from playwright.sync_api import expect

from annotations.models import Lease
from linkage.models import Job
from tests.annotations.helpers import configure_review
from tests.annotations.results.helpers import make_planted_table, with_cell, with_id_prefix
from tests.support.browser import assert_accessible, sign_in, wait_until_answerable
from tests.support.factories import PASSWORD, get_admin, make_project
from tests.support.servers import wait_until


def open_section(page, section):
    page.get_by_role("navigation", name="Project").get_by_role("link", name=section, exact=True).click()


def upload_table(page, table):
    file = {"name": "people.csv", "mimeType": "text/csv", "buffer": table.write_csv().encode()}
    page.locator("input[type=file]").first.set_input_files(file)
    expect(page.get_by_role("button", name="Use this file")).to_be_visible()


def accept_and_run(page):
    page.get_by_role("button", name="Use this file").click()
    page.get_by_role("button", name="Accept and find matches").click()
    page.wait_for_url("**/runs/*/")
    expect(page.locator(".stats").first).to_be_visible()


def download_table(page, title):
    wait_until(lambda: not Job.objects.filter(status__in=Job.ACTIVE).exists())
    open_section(page, "Downloads")
    with page.expect_download() as started:
        page.get_by_role("button", name=f"{title} as CSV").click()
    return pl.read_csv(started.value.path(), infer_schema=False)


def download_decisions_and_ids(page):
    pairs = download_table(page, "Scored pairs").filter(pl.col("decided_by") != "model")
    decisions = {(frozenset(row[:2]), *row[2:]) for row in pairs["id_a", "id_b", "decision", "decided_by"].rows()}
    return decisions, dict(download_table(page, "people.csv with entity ids")["id", "entity_id"].rows())


def test_decisions_and_entity_ids_survive_a_changed_and_reordered_file(server, new_page):
    project, page = make_project(data=False), new_page(server.url)
    project.config = {"cut": {"method": "probability", "lower": 0}}  # Pairs go to review whatever their probability.
    project.save()
    configure_review(project, combine_pairs=False)
    sign_in(page, get_admin(project).username, PASSWORD)
    page.goto(project.get_absolute_url())
    open_section(page, "Data")
    upload_table(page, make_planted_table())
    accept_and_run(page)

    page.goto(f"/projects/{project.pk}/review/")
    reviewed = []
    for done in range(3):
        expect(page.locator("#workload")).to_contain_text(f"{done} done")
        pair = Lease.objects.get().pair
        reviewed.append({pair.key_a, pair.key_b})
        wait_until_answerable(page)
        page.locator("#match" if pair.key_a[1:] == pair.key_b[1:] else "#non-match").click()
    expect(page.locator("#workload")).to_contain_text("3 done")

    untouched = next(n for n in range(5) if not {f"{copy}{n}" for copy in "pqr"} & set().union(*reviewed))
    page.goto(f"/projects/{project.pk}/entities/?q=r{untouched}")
    page.get_by_role("link", name=f"Entity {untouched + 1}", exact=True).click()
    page.get_by_label(f"r{untouched}", exact=True).check()
    page.get_by_role("button", name="Take the ticked records out").click()
    expect(page.get_by_role("status")).to_contain_text("Took a record out")
    expect(page.get_by_label(f"r{untouched}", exact=True)).to_have_count(0)
    assert_accessible(page)
    decisions, ids = download_decisions_and_ids(page)
    assert sorted(decided_by for *_, decided_by in decisions) == ["entity edit"] * 2 + ["votes"] * 3
    assert ids[f"r{untouched}"] != ids[f"p{untouched}"] == ids[f"q{untouched}"]

    changed, removed, copied, *_ = sorted({f"p{n}" for n in range(20, 60)} - set().union(*reviewed))
    newer = with_cell(make_planted_table(), changed, "city", "Elsewhere").filter(pl.col("id") != removed)
    open_section(page, "Data")
    page.get_by_text("Upload a new version").click()
    upload_table(page, pl.concat([newer, with_id_prefix(make_planted_table().filter(id=copied), "new")]).reverse())
    expect(page.locator(".stats")).to_have_text("Added1 Changed1 Removed1 Unchanged83")
    accept_and_run(page)

    project.refresh_from_db()
    assert project.current_run.summary["fresh_records"] == 2
    del ids[removed]
    assert download_decisions_and_ids(page) == (decisions, ids | {"new0": ids[copied]})
