"""From an empty installation to the downloads, in a browser, through the real worker. The votes are simulated."""

import polars as pl
from playwright.sync_api import expect

from annotations.services.labels.queries import load_training_labels
from linkage.engine.data.decisions import Decision
from linkage.models import Job, Project
from tests.annotations.helpers import configure_review
from tests.support.browser import assert_accessible, sign_in, wait_until_answerable
from tests.support.factories import PASSWORD, generate_people, load_pairs_with_ids, make_user
from tests.support.servers import wait_until

GENERATED = generate_people(records=400)
TRUE_PAIRS = {frozenset(pair) for pair in GENERATED.truth.rows()}


def open_section(page, section):
    page.get_by_role("navigation", name="Project").get_by_role("link", name=section, exact=True).click()


def click_button(page, name):
    page.get_by_role("button", name=name).last.click()


def choose_file(page, name, table):
    file = {"name": name, "mimeType": "text/csv", "buffer": table.write_csv().encode()}
    page.locator("input[type=file]").first.set_input_files(file)


def download_csv(page, control):
    with page.expect_download() as started:
        control.click()
    return pl.read_csv(started.value.path(), infer_schema=False)


def get_displayed_pair(page):
    return frozenset(title.lstrip("#") for title in page.locator(".comparison .comparison-record").all_inner_texts())


def get_correct_key(pair):
    return "m" if pair in TRUE_PAIRS else "n"


def review_queue(page, keys):
    """Answer until the queue is empty, the first pairs with `keys` and the rest correctly. Returns the pairs."""
    page.reload()
    reviewed_pairs = []
    while pair := get_displayed_pair(page):
        token = page.locator("[name=token]").input_value()
        key = keys.pop(0) if keys else get_correct_key(pair)
        wait_until_answerable(page)
        page.keyboard.press({"m": "n", "n": "m"}[get_correct_key(pair)] if key == "wrong" else key)
        expect(page.locator("[name=token]")).not_to_have_value(token)
        reviewed_pairs.append(pair)
    return reviewed_pairs


def wait_for_jobs():
    wait_until(lambda: not Job.objects.filter(status__in=Job.ACTIVE).exists())


def test_a_team_uploads_matches_reviews_retrains_measures_and_downloads(server, new_page):
    make_user("admin", creates_projects=True)
    admin = new_page(server.url)
    sign_in(admin, "admin", PASSWORD)

    admin.get_by_role("link", name="New project").first.click()
    admin.get_by_label("Name").fill("Patients")
    click_button(admin, "Create project")
    expect(admin.locator("input[type=file]")).to_be_attached()
    project = Project.objects.get()
    configure_review(project, teaching_pairs=20, combine_pairs=False, imply_labels=False)
    choose_file(admin, "patients.csv", GENERATED.a)
    expect(admin.get_by_role("cell", name=GENERATED.a["id"][0], exact=True)).to_be_visible()
    click_button(admin, "Use this file")
    click_button(admin, "Accept and find matches")
    expect(admin.get_by_text("pairs for people to review")).to_be_visible()
    expect(admin.locator("svg.chart").first).to_be_visible()

    open_section(admin, "Members")
    team = {}
    for name, role in ("annotator1", "annotator"), ("annotator2", "annotator"), ("adjudicator1", "adjudicator"):
        make_user(name)
        form = admin.get_by_role("form", name="Add someone who has an account")
        form.get_by_label("Username").fill(name)
        form.get_by_label("Role").select_option(role)
        click_button(admin, "Add member")
        expect(admin.get_by_role("rowheader", name=name)).to_be_visible()
        team[name] = new_page(server.url)
        sign_in(team[name], name, PASSWORD)
    first, second, adjudicator = team.values()

    for page in first, second:
        page.get_by_role("link", name="Start reviewing").click()
        expect(page.locator(".comparison")).to_be_visible()
    reviewed = review_queue(first, [])
    expect(first.get_by_role("heading", name="You have done your share")).to_be_visible()
    split_pair, unsure_pair, *_ = review_queue(second, ["wrong", "u"])
    # Retraining may queue new pairs as the labels settle.
    while wait_for_jobs() or (more := review_queue(first, []) + review_queue(second, [])):
        reviewed += more
    expect(second.get_by_role("heading", name="All done")).to_be_visible()

    adjudicator.reload()
    adjudicator.get_by_role("link", name="Adjudicate").click()
    adjudicator.get_by_role("link", name="Start ruling").click()
    ruled = set()
    for remaining_count in 2, 1:
        expect(adjudicator.get_by_text(f"{remaining_count} waiting")).to_be_visible()
        adjudicator.wait_for_load_state()
        expect(adjudicator.get_by_role("region", name="Votes and rulings")).to_contain_text("annotator2")
        ruled.add(pair := get_displayed_pair(adjudicator))
        if remaining_count == 1:
            assert_accessible(adjudicator)
        wait_until_answerable(adjudicator)
        adjudicator.keyboard.press(get_correct_key(pair))
    expect(adjudicator.get_by_role("heading", name="Nothing needs a ruling")).to_be_visible()
    assert ruled == {split_pair, unsure_pair}
    labels = {
        frozenset((a, b)): match for a, b, match in load_training_labels(project).drop("source_a", "source_b").rows()
    }
    assert labels == {pair: pair in TRUE_PAIRS for pair in reviewed}

    open_section(admin, "Configure")
    admin.get_by_role("link", name="Deciding").click()
    admin.get_by_label("Method").first.select_option("hybrid")
    expect(admin.get_by_text("Classifier", exact=True)).to_be_visible()
    click_button(admin, "Save")
    expect(admin.get_by_text("Edited", exact=True)).to_be_visible()
    admin.get_by_role("link", name="Start a run").click()
    click_button(admin, "Start a run")
    expect(admin.get_by_role("heading", level=1)).to_contain_text("Run 2")
    wait_for_jobs()
    expect(admin.get_by_role("heading", level=1)).to_have_text("Run 2 Current result")
    project.refresh_from_db()
    assert (project.current_run.config["model"]["method"], project.current_run.label_count) == ("hybrid", len(labels))

    open_section(admin, "Measure")
    admin.get_by_role("link", name="upload them").click()
    choose_file(admin, "truth.csv", GENERATED.truth)
    click_button(admin, "Upload")
    admin.get_by_role("link", name="Measure against them").click()
    metrics = admin.get_by_role("region", name="Figures").first
    expect(metrics).to_contain_text("Precision")
    true_positive_count = int(metrics.locator("tbody tr").nth(1).locator("td").nth(3).inner_text())

    open_section(admin, "Gold sets")
    click_button(admin, "Freeze a gold set")
    gold = download_csv(admin, admin.get_by_role("link", name="Labelled pairs as CSV"))
    assert {frozenset((a, b)): match == "Y" for a, b, match in gold["id_a", "id_b", "match"].rows()} == labels
    open_section(admin, "Downloads")
    matches = download_csv(admin, admin.get_by_role("button", name="Matches as CSV"))
    matched = {frozenset(pair) for pair in matches["id_a", "id_b"].rows()}
    assert {pair: pair in matched for pair in labels} == labels
    # The figure “with review” also counts the true pairs that the new model has left for people to settle.
    possible = (
        load_pairs_with_ids(project.current_run).filter(decision=Decision.POSSIBLE.value).select("key_a", "key_b")
    )
    assert (
        len((matched | set(map(frozenset, possible.rows()))) & TRUE_PAIRS) == true_positive_count > len(TRUE_PAIRS) / 2
    )
