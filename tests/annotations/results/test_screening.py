import polars as pl
import pytest

from annotations.services.screening import hit_lists, settings
from linkage.services.runs import lifecycle
from tests.annotations.helpers import add_to_queue, vote_on_next_pair
from tests.annotations.publishing.helpers import roll_back
from tests.annotations.results.helpers import build_table, get_page_url, with_cell
from tests.support.factories import add_dataset, get_admin, make_project, run_project
from tests.support.watchlists import generate_watchlist
from tests.tailor_web.api.conftest import make_admin_client

CUSTOMERS, WATCHLIST = generate_watchlist()


@pytest.fixture
def project(db, client):
    """The reference list is the first source, unlike on the command line."""
    project = make_project("link", [WATCHLIST, CUSTOMERS])
    settings.save_screening(project.current_run, get_admin(project), "a", 0.01)
    client.force_login(get_admin(project))
    return project


def get_hits(project):
    """Return the hits of the listed people, by their number."""
    hits = build_table(project, "hits").filter(pl.col("id").str.slice(1) == pl.col("reference_id").str.slice(1))
    return {int(hit["id"][1:]): hit for hit in hits.to_dicts()}


def post_decision(client, project, hit, status, note=""):
    data = {"fingerprint": hit["fingerprint"], "status": status, "note": note}
    return client.post(get_page_url(project, "screening/decide/?show=cleared"), data, follow=True)


def test_clearing_records_who_and_why_and_can_be_taken_back(client, project):
    hit = get_hits(project)[3]
    assert "Give a reason" in post_decision(client, project, hit, "cleared", " ").text
    assert "&lt;b&gt;Other passport" in post_decision(client, project, hit, "cleared", "<b>Other passport").text
    cleared = get_hits(project)[3]
    assert (cleared["status"], cleared["decided_by"]) == ("cleared", get_admin(project).username)
    assert (cleared["name"], cleared["reference_name"]) == (CUSTOMERS["name"][3], WATCHLIST["name"][3])
    post_decision(client, project, hit, "open")
    assert get_hits(project)[3] == hit


def test_new_versions_reopen_only_the_hits_of_changed_records(client, project):
    hits = get_hits(project)
    for number, status in (3, "cleared"), (4, "cleared"), (5, "confirmed"):
        post_decision(client, project, hits[number], status, "Checked")
    added_customer = WATCHLIST.filter(id="w20").drop("aliases").with_columns(id=pl.lit("d20"))
    add_dataset(project, with_cell(WATCHLIST, "w4", "city", "Elsewhere"), "a")
    add_dataset(project, pl.concat([added_customer, with_cell(CUSTOMERS, "c5", "born", "1900-02-03")]), "b")
    assert "differs in the newer data" in post_decision(client, project, hits[4], "cleared", "Unseen").text
    run_project(project)
    assert "has changed since you loaded it" in post_decision(client, project, hits[4], "cleared", "Unseen").text
    states = {number: (hit["status"], hit["is_new"]) for number, hit in get_hits(project).items() if number >= 2}
    assert states == {2: ("open", False), 3: ("cleared", False)} | dict.fromkeys([4, 5, 20], ("open", True))
    assert set(build_table(project, "new-hits")["id"]) >= {"c4", "c5", "d20"}
    assert "This hit was confirmed" in client.get(get_page_url(project, "screening/?show=new&q=c5")).text


def test_new_hits_are_not_measured_against_a_run_that_was_rolled_back(project):
    first_run = project.current_run
    added_customers = WATCHLIST.filter(id="w20").drop("aliases").with_columns(id=pl.lit("d20"))
    add_dataset(project, pl.concat([added_customers, CUSTOMERS]), "b")
    run_project(project)
    roll_back(first_run)
    assert hit_lists.find_previous_run(lifecycle.start_retraining(project)) is None
    add_dataset(project, pl.concat([CUSTOMERS, added_customers]), "b")
    run_project(project)
    assert [number for number, hit in get_hits(project).items() if hit["is_new"]] == [20]


def test_review_vote_decides_a_hit(project):
    add_to_queue(project, ("w3", "c3"))
    project.queued_pairs.filter(key_a="w3", key_b="c3").update(position=-10_000)
    vote_on_next_pair(project, get_admin(project), "match", "Same passport")
    assert (get_hits(project)[3]["status"], get_hits(project)[3]["note"]) == ("confirmed", "Same passport")


def test_api_sets_the_threshold_and_decides_hits(project):
    api = make_admin_client(project)
    assert api.put("/screening", reference_side="z").status_code == 400
    assert api.put("/screening", reference_side="a", threshold=0.5).json() == api.get("/screening").json()
    hits = api.get("/screening/hits", only_new=True).json()["items"]
    assert min(hit["probability"] for hit in hits) >= 0.5
    decision = {"status": "confirmed", "fingerprints": [hits[0]["fingerprint"]]}
    assert api.post("/screening/decisions", **decision).json() == {"count": 1}
    (confirmed,) = api.get("/screening/hits", status="confirmed").json()["items"]
    assert (confirmed["record"], confirmed["reference"]["side"]) == (hits[0]["record"], "a")
