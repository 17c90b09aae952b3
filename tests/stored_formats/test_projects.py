"""A project that 0.1.0 stored shows what 0.1.0 showed, whether its database is migrated or its archive imported."""

import polars as pl
import pytest

from linkage.models import Project
from linkage.services.runs.lifecycle import start_retraining
from tests.stored_formats import observations
from tests.stored_formats.observations import get_json, post_json
from tests.support.factories import make_csv_file


def test_runs_keep_their_counts(stored_project):
    assert observations.read_runs(stored_project.client, stored_project.id) == stored_project.expected["runs"]


def test_labels_are_unchanged(stored_project):
    assert observations.read_labels(stored_project.client, stored_project.id) == stored_project.expected["labels"]


def test_downloads_keep_every_column(stored_project):
    for kind, expected_columns in stored_project.expected["downloads"].items():
        columns = observations.read_download(stored_project.client, stored_project.id, kind)
        assert {name: columns.get(name) for name in expected_columns} == expected_columns, kind


def test_every_stored_model_explains_a_pair(stored_project):
    explanations = observations.read_explanations(stored_project.client, stored_project.id)
    assert explanations == [
        expected | {"weights": pytest.approx(expected["weights"], abs=0.002)}
        for expected in stored_project.expected["explanations"]
    ]


def test_look_up_finds_the_same_entity(stored_project):
    entity_id = observations.look_up_first_record(stored_project.client, stored_project.id)
    assert entity_id == stored_project.expected["look_up"]


@pytest.mark.parametrize("stored_project", ["archive"], indirect=True)
@pytest.mark.django_db
def test_imported_project_pages_open(stored_project):
    status_codes = observations.crawl_pages(stored_project.client, f"/projects/{stored_project.id}/")
    assert len(status_codes) > 30
    assert {path: code for path, code in status_codes.items() if code >= 400} == {}


def test_run_on_a_new_dataset_version_keeps_entity_ids(stored_project):
    client, api_path = stored_project.client, f"/api/projects/{stored_project.id}"
    previous_table = pl.DataFrame(stored_project.expected["downloads"]["table-a"])
    dataset_id = get_json(client, f"{api_path}/runs/current")["dataset_a_id"]
    table = previous_table.select(get_json(client, f"{api_path}/datasets/{dataset_id}")["columns"])
    new_record = pl.DataFrame({"id": ["new"], "first_name": ["Zebedee"], "last_name": ["Quillfeather"]})
    upload = {"file": make_csv_file(pl.concat([table.select(pl.all().replace("", None)), new_record], how="diagonal"))}
    draft = client.post(f"{api_path}/datasets", upload | {"id_column": "id"}).json()
    post_json(client, f"{api_path}/datasets/{draft['id']}/accept")

    run = post_json(client, f"{api_path}/runs")

    assert (run["status"], run["error"], run["dataset_a_id"]) == ("done", "", draft["id"])
    entity_ids = observations.read_download(client, stored_project.id, "table-a")["entity_id"]
    # The present model splits some of these entities, and each id stays with one part.
    ids = pl.DataFrame({"previous": previous_table["entity_id"], "new": entity_ids[:-1]})
    assert set(ids.filter(pl.col("previous") == pl.col("new"))["new"]) == set(ids["previous"])
    assert entity_ids[-1] not in entity_ids[:-1]


@pytest.mark.parametrize("stored_project", ["archive"], indirect=True)
@pytest.mark.django_db
def test_added_source_keeps_the_labels(stored_project):
    client, api_path = stored_project.client, f"/api/projects/{stored_project.id}"
    side = "abc"[len(get_json(client, f"{api_path}/sources")["items"])]
    columns = stored_project.expected["downloads"]["table-a"]
    table = pl.DataFrame(columns).select("id", "first_name", "last_name").head(20)
    draft = client.post(f"{api_path}/datasets", {"file": make_csv_file(table), "side": side}).json()
    post_json(client, f"{api_path}/datasets/{draft['id']}/accept")

    run = post_json(client, f"{api_path}/runs")

    assert (run["status"], run["error"], run["dataset_ids"][-1]) == ("done", "", draft["id"])
    labels = observations.read_labels(client, stored_project.id)
    assert all(label in labels for label in stored_project.expected["labels"])


def test_retraining_compares_the_records_again(stored_project):
    """Stored comparisons lack features of the present model, and were made with other normalizers."""
    project = Project.objects.get(pk=stored_project.id)
    start_retraining(project)
    project.refresh_from_db()
    assert project.current_run.purpose == "retraining"
    assert not project.current_run.summary["reused_vectors"]
    assert project.current_run.config["version"] == 2
