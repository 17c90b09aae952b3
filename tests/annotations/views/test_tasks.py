import re

import pytest

from annotations.services.review import masking
from annotations.services.review.context import load_review_context
from linkage.models import Activity
from tests.annotations.helpers import lease_pair, make_columns, make_task_queue
from tests.support.factories import add_dataset, get_admin

pytestmark = pytest.mark.django_db


@pytest.fixture(params=["one-to-many", None], ids=["pick", "group"])
def task_queue(request):
    project, (ann, _) = make_task_queue(("r0", "r3"), ("r1", "r3"), cardinality=request.param)
    return project, ann


def restrict_columns(project, visibility):
    columns = {"id": "hidden", "name": "shown", "ssn": visibility}
    masking.save_column_visibility(load_review_context(project), get_admin(project), columns)


def strip_tags(page):
    return re.sub(r"<[^>]*>", "", page)


@pytest.mark.parametrize("visibility", ["masked", "hidden"])
def test_task_shows_no_restricted_value(fetch_page, task_queue, visibility):
    project, ann = task_queue
    restrict_columns(project, visibility)
    page = fetch_page(ann, project, "review")
    assert set(re.findall(r"name\d|secret|#r\d", strip_tags(page))) == {"name0", "name1", "name3"}
    assert ("ssn" in page) == (visibility == "masked")


def test_reveal_covers_the_task_and_is_logged(fetch_page, task_queue):
    project, ann = task_queue
    restrict_columns(project, "masked")
    lease = lease_pair(project, ann)
    page = fetch_page(ann, project, "reveal", post={"token": lease.token, "reveal": 1})
    assert set(re.findall(r"secret\d", strip_tags(page))) == {"secret0", "secret1", "secret3"}
    assert Activity.objects.get(user=ann).detail == f"ssn of pairs {lease.pairs[0].pk}, {lease.pairs[1].pk}"


def test_reveal_retains_a_split_in_progress(fetch_page):
    project, (ann, _) = make_task_queue(("r0", "r3"), ("r1", "r3"))
    form = {"token": lease_pair(project, ann).token, "reveal": 1, "entity": ["A", "alone", "B"]}
    assert re.findall(r"<option selected>(\w+)", fetch_page(ann, project, "reveal", post=form)) == form["entity"]


def test_search_masks_revealed_columns_again_and_is_logged(fetch_page):
    project, (ann, _) = make_task_queue(("r0", "r3"), ("r1", "r3"), cardinality="one-to-many")
    restrict_columns(project, "masked")
    token = lease_pair(project, ann).token
    fetch_page(ann, project, "reveal", post={"token": token, "reveal": 1})
    page = strip_tags(fetch_page(ann, project, "search_source", post={"token": token, "query": "name7"}))
    assert "name7" in page and "secret" not in page
    assert Activity.objects.get(action="found records by searching").detail == "a.csv, rows 8"


def test_values_and_query_stay_text(fetch_page, task_queue):
    project, ann = task_queue
    add_dataset(project, make_columns() | {"name": ['"><x-markup>'] * 12})
    form = {"token": lease_pair(project, ann).token, "query": '"><x-markup>'}
    page = fetch_page(ann, project, "search_source", post=form)
    assert "&lt;" in page and "<x-markup" not in page


@pytest.mark.parametrize("fields", [{"answer": "withdrawn"}, {"answer": "pick-x"}, {"answer": "match", "entity": "Z"}])
def test_malformed_answer_is_a_bad_request(client, task_queue, fields):
    project, ann = task_queue
    client.force_login(ann)
    form = {"token": lease_pair(project, ann).token} | fields
    assert client.post(f"/projects/{project.pk}/review/answer/", form).status_code == 400
