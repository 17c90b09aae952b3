import polars as pl
import pytest

from annotations.services.results.entities import refresh_entity_snapshot
from linkage.models import Role
from tests.annotations.helpers import add_rulings
from tests.annotations.results.helpers import (
    get_entity_ids,
    get_page_url,
    get_record_index,
    make_planted_project,
    make_planted_table,
    post_edit,
    upload_and_run,
    with_cell,
)
from tests.support.factories import add_member, get_admin, make_project, run_project

pytestmark = pytest.mark.django_db


PAGES = ["entities/", "entities/1/", "entities/conflicts/", "entities/edits/", "entities/history/", "entities/rules/"]
PAGES += ["look-up/", "downloads/", "downloads/report/"]


@pytest.mark.parametrize("kind", ["deduplicate", "link"])
def test_pages_escape_markup(client, kind):
    project = make_planted_project(kind, make_planted_table().with_columns(pl.lit("<i>x</i>").alias("<i>c</i>")))
    client.force_login(get_admin(project))
    for page in PAGES:
        response = client.get(get_page_url(project, page))
        assert response.status_code == 200 and "<i>" not in response.text, page


def test_pages_are_forbidden_to_adjudicators(client, project):
    client.force_login(add_member(project, Role.ADJUDICATOR))
    assert {client.get(get_page_url(project, page)).status_code for page in PAGES} == {403}


def test_pages_have_an_empty_state_before_the_first_run(client):
    project = make_project(data=False)
    client.force_login(get_admin(project))
    assert all("No result yet" in client.get(get_page_url(project, page)).text for page in PAGES)


def search_entity_ids(client, project, query):
    previews = client.get(get_page_url(project, "entities/"), {"q": query}).context["previews"]
    return [preview.summary["entity_id"] for preview in previews]


def test_singleton_is_listed_only_by_a_search(client, project):
    entity_id = get_entity_ids(project)["p45"]
    assert entity_id not in search_entity_ids(client, project, "")
    assert entity_id in search_entity_ids(client, project, make_planted_table()["street"][45].upper())


def test_search_lists_an_exact_entity_id_first(client, project):
    assert search_entity_ids(client, project, "#46")[0] == 46


def test_search_accepts_any_text(client, project):
    assert search_entity_ids(client, project, "no such thing (") == search_entity_ids(client, project, "9" * 50) == []


def test_merge_from_the_entity_page_can_be_undone(client, project):
    previous_ids = get_entity_ids(project)
    batch = post_edit(client, project, "p1", "merge", other=previous_ids["p10"]).context["edit"]
    assert get_entity_ids(project)["p10"] == previous_ids["p1"]
    client.post(get_page_url(project, f"entities/edits/{batch.pk}/undo/"))
    assert get_entity_ids(project) == previous_ids


def test_entity_is_confirmed_from_its_page(client, project):
    assert "Confirmed by people" in post_edit(client, project, "p0", "confirm").text


def test_edit_from_a_page_of_a_previous_version_is_rejected(client, project):
    data = {"data_version": refresh_entity_snapshot(project).data_version, "records": get_record_index(project, "q0")}
    upload_and_run(project, make_planted_table().reverse())
    assert "data has changed" in post_edit(client, project, "p0", "split", **data).text
    assert not project.ruling_batches.exists()


def test_malformed_edit_is_rejected(client, project):
    assert "could not be read" in post_edit(client, project, "p0", "split", records="x").text
    assert not project.ruling_batches.exists()


def test_conflicts_page_of_a_deduplication_does_not_mention_cardinality(client, project):
    add_rulings(project, ("p50", "p51", True), ("p51", "p52", True), ("p50", "p52", False))
    page = client.get(get_page_url(project, "entities/conflicts/")).text
    assert "cannot hold" in page and "may have only one" not in page


def test_labelled_non_match_has_its_own_badge(client, project):
    add_rulings(project, ("p0", "q0", False))
    page = client.get(get_page_url(project, f"runs/{run_project(project).pk}/pairs/"), {"decision": 0}).text
    assert page.count('non-match">Not a match') == 1 < page.count('neutral">Not a match')


def test_entity_page_flags_conflicts_but_not_formatting(client):
    table = make_planted_table().with_columns(tax_id=pl.lit("1.5"), employer=pl.lit("Acme, Inc."))
    project = make_planted_project(
        table=with_cell(with_cell(table, "r0", "tax_id", "15"), "r0", "employer", "ACME INC")
    )
    client.force_login(get_admin(project))
    page = client.get(get_page_url(project, f"entities/{get_entity_ids(project)['r0']}/"))
    assert [value.column for value in page.context["disagreements"]] == ["tax_id"]
    assert page.text.count("<mark>") == 1 and "<mark>15</mark>" in page.text
