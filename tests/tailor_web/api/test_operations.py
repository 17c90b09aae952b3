import errno
import os

import polars as pl
import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotations.services.studio import configurations
from linkage.engine.names.config import MatchConfig
from linkage.models import Project
from linkage.services.entities import lookup
from tests.annotations.results.helpers import get_entity_ids, make_planted_table
from tests.support.factories import get_admin, make_project, make_user
from tests.tailor_web.api.conftest import ApiClient, make_admin_client

REPEATED_ID_CSV = b"code;name\n0033;Ann\n0033;Bea\n"
NAME_PAIR = {"name1": "Big Blue", "name2": "Acme", "entity_type": "ORGANIZATION"}


def make_label(id_a, id_b, match):
    return {"id_a": id_a, "id_b": id_b, "match": match}


@pytest.fixture
def creator_api(db):
    return ApiClient(make_user(creates_projects=True))


@pytest.fixture
def empty_project_api(db):
    return make_admin_client(make_project(data=False))


def test_created_project_is_listed(creator_api):
    created = creator_api.post("/projects", name=" Clinic ", kind="link").json()
    assert created["name"] == "Clinic"
    assert creator_api.get("/projects").json() == {"count": 1, "next_offset": None, "items": [created]}


@pytest.mark.database_dependent
@pytest.mark.parametrize("body", [{"name": "Clinic", "knid": "link"}, {"name": "a\0b"}])
def test_invalid_project_body_is_rejected(creator_api, body):
    assert creator_api.post("/projects", **body).status_code == 422


def test_deleting_a_project_requires_its_exact_name(creator_api):
    path = f"/projects/{creator_api.post('/projects', name='Clinic').json()['id']}"
    assert creator_api.delete(path, name="clinic").status_code == 400
    assert creator_api.delete(path, name="Clinic").status_code == 204
    assert not Project.objects.exists()


def test_unusable_upload_cannot_be_accepted(empty_project_api):
    draft = empty_project_api.upload(ContentFile(REPEATED_ID_CSV, "a.csv"), id_column="code").json()
    assert draft["status"] == "unusable" and "0033" in draft["problem"]
    assert empty_project_api.post(f"/datasets/{draft['id']}/accept").json() == {"detail": draft["problem"]}


def test_upload_applies_read_options(empty_project_api):
    draft = empty_project_api.upload(ContentFile(REPEATED_ID_CSV, "a.csv"), id_column="", separator=";").json()
    assert (draft["status"], draft["columns"], draft["id_column"]) == ("ready", ["code", "name"], "")
    assert empty_project_api.post(f"/datasets/{draft['id']}/accept").json()["version"] == 1


def test_upload_to_a_missing_source_is_rejected(empty_project_api):
    assert empty_project_api.upload(ContentFile(REPEATED_ID_CSV, "c.csv"), side="c").status_code == 400


def test_run_without_data_is_rejected(empty_project_api):
    assert empty_project_api.post("/runs").json() == {"detail": "Upload the data first."}


def test_run_with_an_unknown_setting_is_rejected(api):
    assert "modle" in api.post("/runs", config={"modle": {}}).json()["detail"]


def test_cancel_affects_only_an_unfinished_run(api, settings):
    settings.JOBS_INLINE = False
    run = api.post("/runs", name="Again").json()
    assert (run["status"], run["summary"], run["current"]) == ("queued", None, False)
    assert api.post(f"/runs/{run['id']}/cancel").json()["status"] == "cancelled"
    assert api.post("/runs/current/cancel").json()["status"] == "done"


def test_pages_of_pairs_cover_the_run(api):
    pairs, offset = [], 0
    while offset is not None:
        page = api.get("/runs/current/pairs", decision="matched", limit=7, offset=offset).json()
        pairs, offset = pairs + page["items"], page["next_offset"]
    id_pairs = {(pair["a"]["id"], pair["b"]["id"]) for pair in pairs}
    assert len(id_pairs) == len(pairs) == page["count"] == api.get("/runs/current").json()["summary"]["matched"]
    assert ("p7", "q7") in id_pairs
    assert api.get("/runs/current/pairs", offset=10**6).json()["items"] == []


def test_pair_is_explained_in_either_id_order(api):
    pair = api.get("/runs/current/pair", id_a="q7", id_b="p7").json()
    assert pair["a"]["values"] == make_planted_table().drop("id").row(7, named=True)
    assert sum(reason["weight"] for reason in pair["reasons"]) > 0


def test_unknown_ids_are_not_found(api):
    assert api.get("/runs/current/pair", id_a="p7", id_b="nobody").status_code == 404
    assert api.get(f"/entities/{10**30}").status_code == 404


def test_match_label_merges_entities(api, project):
    previous_ids = get_entity_ids(project)
    api.post("/labels", labels=[make_label("p31", "p30", True), make_label("p30", "p31", True)])
    assert api.get("/labels").json()["items"] == [
        make_label("p30", "p31", True) | {"source_a": "a", "source_b": "a", "stale": False, "source": "import"}
    ]
    left, right = (api.get(f"/entities/{previous_ids[record_id]}").json() for record_id in ("p30", "p31"))
    assert left == right and left["size"] == 2
    assert [record["id"] for record in api.get(f"/entities/{left['id']}/records").json()["items"]] == ["p30", "p31"]


def test_undoing_a_label_batch_restores_entities(api, project):
    previous_ids = get_entity_ids(project)
    batch = api.post("/labels", labels=[make_label("p30", "p31", True)]).json()
    assert get_entity_ids(project) != previous_ids
    assert api.delete(f"/labels/batches/{batch['id']}").status_code == 204
    assert api.get("/labels").json()["count"] == 0
    assert get_entity_ids(project) == previous_ids


def test_one_invalid_label_rejects_the_batch(api):
    for invalid in make_label("p1", "nobody", True), make_label("p1", "p1", True), make_label("p3", "p2", False):
        assert api.post("/labels", labels=[make_label("p2", "p3", True), invalid]).status_code == 400
    assert api.get("/labels").json()["count"] == 0


def test_lookup_asks_for_a_retry_while_indexing(api, settings, monkeypatch):
    monkeypatch.setattr(lookup, "MAX_INLINE_INDEX_RECORDS", 0)
    settings.JOBS_INLINE = False
    response = api.post("/look-up", record=make_planted_table().row(40, named=True))
    assert (response.status_code, response["Retry-After"]) == (503, "2")


def test_lookup_returns_the_record_with_its_entity(api, project):
    best = api.post("/look-up", record=make_planted_table().row(40, named=True)).json()["items"][0]
    assert (best["record"]["id"], best["decision"]) == ("p40", "matched")
    assert best["entity_id"] == get_entity_ids(project)["p40"]
    assert api.get(f"/entities/{best['entity_id']}").json()["merged"] == best["record"]["values"]


def test_lookup_rejects_an_unknown_column(api):
    assert "surnam" in api.post("/look-up", record={"surnam": "Ng"}).json()["detail"]


def test_download_has_the_listed_row_count(api):
    row_counts = {kind["kind"]: kind["rows"] for kind in api.get("/downloads/kinds").json()["items"]}
    download = api.post("/downloads", kind="deduplicated", format="parquet").json()
    assert len(pl.read_parquet(api.get(f"/downloads/{download['id']}/file").getvalue())) == row_counts["deduplicated"]


def test_unlisted_download_kind_is_rejected(api):
    assert api.post("/downloads", kind="joined").status_code == 400


@pytest.fixture
def configuration_owner_api(db):
    user = make_user(creates_projects=True)
    configurations.create_match_configuration(user, "Mine", MatchConfig(aliases=[["Big Blue", "Acme"]]))
    return ApiClient(user)


def test_name_comparison_uses_the_requested_configuration(configuration_owner_api):
    assert not configuration_owner_api.post("/names/compare", **NAME_PAIR).json()["match"]
    assert configuration_owner_api.post("/names/compare", **NAME_PAIR, configuration="Mine").json()["match"]


def test_configuration_of_another_user_is_not_found(configuration_owner_api, creator_api):
    assert creator_api.post("/names/compare", **NAME_PAIR, configuration="Mine").status_code == 404


def test_name_comparison_rejects_an_unknown_language(creator_api):
    assert creator_api.post("/names/compare", **NAME_PAIR, lang1="elvish").status_code == 422


def test_query_count_is_independent_of_page_size(api, project):
    api.post("/labels", labels=[make_label(f"p{n}", f"q{n}", True) for n in range(9)])
    api.post("/runs")
    api.upload(ContentFile(b"id,name\n1,Ann\n", "a.csv"))
    make_project(data=False, admin=get_admin(project))
    list_paths = ["/datasets", "/runs", "/runs/current/pairs", "/labels", "/entities"]
    for path in [
        "/api/projects",
        *(api.root + suffix for suffix in list_paths),
        f"{api.root}/entities/{get_entity_ids(project)['p0']}/records",
    ]:
        query_counts = []
        for limit in 1, 1, 1000:
            with CaptureQueriesContext(connection) as queries:
                items = api.client.get(path, {"limit": limit}).json()["items"]
            query_counts.append(len(queries))
        assert len(items) > 1
        assert query_counts[1] == query_counts[2] <= 15, path


def test_full_disk_is_reported_as_json(empty_project_api, monkeypatch):
    def raise_disk_full(*arguments, **options):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(FileSystemStorage, "_save", raise_disk_full)
    response = empty_project_api.upload(ContentFile(REPEATED_ID_CSV, "a.csv"))
    assert response.status_code == 507
    assert "disk is full" in response.json()["detail"]


@pytest.mark.database_dependent
@pytest.mark.parametrize("config", [{"fields": [{"name": "a\0"}]}, {"\ud800": 1}])
def test_unstorable_setting_is_rejected(api, config):
    response = api.post("/runs", config=config)
    assert response.status_code == 400
    assert "is not allowed" in response.json()["detail"]
