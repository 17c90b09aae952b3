import pytest

from tests.annotations.erasure.helpers import SURNAME, list_record_ids, make_quick_project, make_table
from tests.annotations.results.helpers import get_entity_ids, without_records
from tests.support.browser import assert_accessible, sign_in
from tests.support.factories import PASSWORD, add_dataset, get_admin, make_project
from tests.support.stored_text import find_stored_text


@pytest.mark.sqlite
def test_entity_is_erased_in_a_browser_and_the_server_shows_the_right_records_afterwards(server, new_page):
    project = make_quick_project()
    entity_ids, page = get_entity_ids(project), new_page(server.url)
    sign_in(page, get_admin(project).username, PASSWORD)
    page.goto(f"/projects/{project.pk}/entities/{entity_ids['r1']}/")
    page.get_by_role("link", name="Erase…").click()
    assert_accessible(page)
    page.get_by_role("button", name="Erase 1 record").click()
    page.get_by_role("dialog").get_by_role("button", name="Erase 1 record").click()
    page.get_by_role("heading", name="What was removed").wait_for()
    assert SURNAME not in page.content() and find_stored_text(SURNAME) == set()
    page.goto(f"/projects/{project.pk}/entities/{entity_ids['r5']}/")
    assert "Family5" in page.get_by_role("region", name="Records").inner_text()


def test_search_finds_a_record_that_only_an_earlier_version_has(db, client):
    project = make_project(data=[make_table()], run=False)
    add_dataset(project, without_records(make_table(), "r1"))
    client.force_login(get_admin(project))
    url = f"/projects/{project.pk}/erasures/"
    ((form_value, _, versions),) = client.post(url, {"query": SURNAME}).context["found_rows"]
    assert versions == [1]
    client.post(f"{url}start/", {"records": form_value, "previewed_count": 1})
    assert find_stored_text(SURNAME) == set()


def test_record_that_was_ticked_after_the_preview_is_previewed_first(db, client):
    project = make_project(data=[make_table()], run=False)
    client.force_login(get_admin(project))
    form = {"records": ['["a", "r2"]', '["a", "r3"]'], "previewed_count": 1}
    assert "Erase 2 records?" in client.post(f"/projects/{project.pk}/erasures/start/", form).text
    assert not project.erasures.exists()


def test_preview_of_one_record_offers_the_rest_of_its_entity_and_changes_nothing(db, client):
    project = make_quick_project()
    dataset = project.datasets.get()
    client.force_login(get_admin(project))
    response = client.get(f"/projects/{project.pk}/erasures/preview/", {"dataset": dataset.pk, "row": 2})
    assert [[row[1].key for row in response.context[name]] for name in ("erased_rows", "found_rows")] == [
        ["r2"],
        ["r3"],
    ]
    assert "r2" in list_record_ids(dataset)
