import zipfile
from json import dumps

import pytest
from django.contrib.auth.models import User
from django.core import serializers
from django.core.management import call_command

from annotations.services.results import downloads, entities
from linkage.models import Activity, DatabaseConnection, Job
from tests.linkage.databases.helpers import CREATE_PEOPLE
from tests.support.databases import PASSWORD, USERNAME, create_database_source, create_database_target
from tests.support.documented import read_documented_examples
from tests.support.factories import generate_people, make_project
from tests.tailor_web.api.conftest import ApiClient, make_admin_client


@pytest.fixture
def site_api(db):
    return ApiClient(User.objects.create_superuser("root"))


@pytest.fixture
def empty_project(db):
    return make_project(data=False)


@pytest.fixture
def body(postgresql, empty_project):
    account = {"username": USERNAME, "password": PASSWORD}
    return postgresql.get_address() | account | {"name": "Warehouse", "project_ids": [empty_project.pk]}


def test_source_is_refreshed_without_disclosing_credentials(
    site_api, empty_project, postgresql, body, client, caplog, tmp_path
):
    caplog.set_level("DEBUG")
    postgresql.execute(*CREATE_PEOPLE)
    api = make_admin_client(empty_project)
    responses = [site_api.post("/connections", password=PASSWORD), site_api.post("/connections", **body)]
    connection_id = responses[-1].json()["id"]
    responses.append(api.put("/databases/sources/a", connection_id=connection_id, table="people", id_column="id"))
    responses.append(api.post("/databases/sources/a/refresh"))
    dataset = api.get(f"/datasets/{responses[-1].json()['dataset_id']}").json()
    assert (dataset["status"], dataset["record_count"], dataset["id_column"]) == ("accepted", 2, "id")

    postgresql.execute(f"REVOKE CONNECT ON DATABASE {postgresql.name} FROM PUBLIC, {USERNAME}")
    responses.append(api.post("/databases/sources/a/refresh"))
    assert "rejected the account" in responses[-1].json()["error"]
    client.force_login(User.objects.get(username="root"))
    responses += [site_api.get("/connections"), api.get("/databases"), client.get(f"/connections/{connection_id}/")]
    call_command("export_project", empty_project.pk, tmp_path / "project.zip")
    with zipfile.ZipFile(tmp_path / "project.zip") as archive:
        archive_text = "".join(archive.read(name).decode(errors="replace") for name in archive.namelist())
    stored_rows = [*DatabaseConnection.objects.all(), *Job.objects.all(), *Activity.objects.all()]
    texts = [*(response.text for response in responses), caplog.text, archive_text]
    assert not [text for text in texts if DatabaseConnection.objects.get().encrypted_credentials in text]
    texts.append(serializers.serialize("json", stored_rows))
    assert not [text for text in texts if USERNAME in text or PASSWORD[:4] in text]


def test_connection_is_tried_before_it_is_saved(site_api, body):
    response = site_api.post("/connections", **body | {"password": "wrong"})
    assert (response.status_code, DatabaseConnection.objects.count()) == (400, 0)


def test_connection_can_name_only_a_tcp_server(site_api, body, tmp_path):
    for host in str(tmp_path), "@socket", f"sqlite:///{tmp_path}/x", "localhost,localhost", "localhost:1", "a..b", "":
        assert site_api.post("/connections", **body | {"host": host}).json()["detail"].startswith("host:")
    for change in {"dialect": "sqlite"}, {"url": "sqlite://"}, {"local_infile": True}, {"sslkey": "key.pem"}:
        assert site_api.post("/connections", **body | change).status_code == 422


def test_stored_password_is_kept_only_for_the_same_address(site_api, body):
    path = f"/connections/{site_api.post('/connections', **body).json()['id']}"
    encrypted_credentials = DatabaseConnection.objects.get().encrypted_credentials
    body |= {"username": "", "password": ""}
    assert site_api.put(path, **body | {"project_ids": []}).json()["project_ids"] == []
    assert "never sent to a changed address" in site_api.put(path, **body | {"host": "localhost"}).json()["detail"]
    assert DatabaseConnection.objects.get().encrypted_credentials == encrypted_credentials


def test_deleting_a_connection_retains_the_datasets(site_api, empty_project, postgresql):
    postgresql.execute(*CREATE_PEOPLE)
    source = create_database_source(empty_project, "a", postgresql.create_connection(empty_project), table="people")
    make_admin_client(empty_project).post("/databases/sources/a/refresh")
    assert site_api.delete(f"/connections/{source.connection_id}").status_code == 204
    assert (empty_project.database_sources.count(), empty_project.datasets.count()) == (0, 1)


def test_invalid_source_is_rejected(empty_project, postgresql):
    api, connection_id = make_admin_client(empty_project), postgresql.create_connection(empty_project).pk
    foreign_id = postgresql.create_connection(make_project(data=False)).pk
    for side, fields in [
        ("a", {"connection_id": foreign_id, "table": "people"}),
        ("a", {"connection_id": connection_id}),
        ("a", {"connection_id": connection_id, "table": "people", "query": "SELECT 1"}),
        ("c", {"connection_id": connection_id, "table": "people"}),
    ]:
        assert api.put(f"/databases/sources/{side}", **fields).status_code == 400
    for query in "SELECT '\0'", "SELECT '\ud800'":
        assert api.put("/databases/sources/a", connection_id=connection_id, query=query).status_code == 422
    assert not empty_project.database_sources.exists()


def test_refresh_of_the_next_key_adds_a_source(empty_project, postgresql):
    postgresql.execute(*CREATE_PEOPLE)
    api, connection_id = make_admin_client(empty_project), postgresql.create_connection(empty_project).pk
    for side in "ab":
        api.put(f"/databases/sources/{side}", connection_id=connection_id, query="SELECT * FROM people")
        api.post(f"/databases/sources/{side}/refresh")
    assert [dataset.side for dataset in empty_project.get_current_datasets()] == ["a", "b"]


def test_refreshes_of_one_source_do_not_overlap(empty_project, postgresql, settings):
    settings.JOBS_INLINE = False
    create_database_source(empty_project, "a", postgresql.create_connection(empty_project), table="people")
    api = make_admin_client(empty_project)
    assert [api.post("/databases/sources/a/refresh").status_code for _ in range(2)] == [202, 400]


def test_documented_example_reads_runs_and_writes(empty_project, postgresql):
    def call(method, path, json=None):
        return api.client.generic(method, f"/api{path}", dumps(json or {}), "application/json")

    postgresql.insert_frame("people", generate_people(records=30).a)
    postgresql.create_connection(empty_project)
    api = make_admin_client(empty_project)
    (example,) = read_documented_examples("databases.md", "python")
    exec(
        example,
        {"call": call, "wait": lambda path: call("GET", path).json(), "project": f"/projects/{empty_project.pk}"},
    )
    assert postgresql.fetch_rows("SELECT count(entity_id) FROM people_with_ids") == [(30,)]


def test_every_download_is_written_whole(api, project, database):
    connection_id = database.create_connection(project).pk
    for key, kind in downloads.get_download_kinds(entities.refresh_entity_snapshot(project)).items():
        target_id = api.post(
            "/databases/targets", connection_id=connection_id, kind=key, table_name="out" + key
        ).json()["id"]
        target, expected = api.post(f"/databases/targets/{target_id}/write").json(), kind.build_table()
        assert (target["status"], target["row_count"]) == ("done", len(expected)), target["error"]
        rows = database.fetch_rows(f"SELECT * FROM {database.engine.dialect.identifier_preparer.quote('out' + key)}")
        assert rows == [pytest.approx(row) for row in expected.rows()]


def test_writing_needs_a_writable_granted_connection(api, project, postgresql):
    connection = postgresql.create_connection(project, is_writable=False)
    response = api.post("/databases/targets", connection_id=connection.pk, kind="matches", table_name="matches")
    assert response.status_code == 400
    path = f"/databases/targets/{create_database_target(project, connection, 'matches', 'matches').pk}/write"
    assert "for reading only" in api.post(path).json()["error"]
    connection.projects.clear()
    assert "may not use the connection" in api.post(path).json()["error"]
