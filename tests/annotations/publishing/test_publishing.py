import polars as pl
import pytest
from django.urls import reverse

from annotations.services.labels.queries import load_labels
from annotations.services.publishing import previews, publication
from linkage.engine.data.decisions import Thresholds
from linkage.engine.errors import InputError
from linkage.jobs import queue as jobs
from linkage.services.runs import lifecycle, outputs, rollback_points
from tests.annotations.publishing.helpers import (
    PEOPLE,
    download_entities,
    make_table,
    publish_run,
    require_publishing,
    roll_back,
)
from tests.annotations.results.helpers import (
    build_table,
    get_entity_ids,
    merge_by_record_ids,
    split_off_records,
    upload_and_run,
    without_records,
)
from tests.support.factories import add_ground_truth, get_admin, run_project
from tests.tailor_web.api.conftest import make_admin_client

# p1, q1, p2 and q2 become one person, q3 another one, p30 is new, and p21 and p29 are gone.
NEXT_TABLE = without_records(make_table(PEOPLE | {"p2": 1, "q2": 1, "q3": 50, "p30": 30}), "p21", "p29")


def test_held_run_and_its_data_change_nothing(project):
    merge_by_record_ids(project, "p20", "p21")
    require_publishing(project)
    expected = download_entities(project), project.current_run
    assert upload_and_run(project, NEXT_TABLE).is_held
    assert (download_entities(project), project.current_run) == expected


def test_publishing_gives_the_entities_of_a_direct_run(project):
    ids = get_entity_ids(project)
    require_publishing(project)
    publish_run(upload_and_run(project, NEXT_TABLE))
    project.refresh_from_db()
    removed_ids = {"p21", "p29"}
    expected = {key: ids[key] for key in ids.keys() - removed_ids} | {
        "p2": ids["p1"],
        "q2": ids["p1"],
        "q3": 31,
        "p30": 32,
    }
    assert get_entity_ids(project) == expected


def test_api_previews_the_largest_changes_first_and_the_accuracy(project):
    ids, api = get_entity_ids(project), make_admin_client(project)
    add_ground_truth(project, pl.DataFrame([{"id_a": f"p{number}", "id_b": f"q{number}"} for number in range(10)]))
    api.put("/publishing", requires_publishing=True)
    project.refresh_from_db()
    run = upload_and_run(project, NEXT_TABLE)
    preview = api.get(f"/runs/{run.pk}/preview").json()
    assert preview["change_counts"] == {"merged": 1, "split": 1, "added": 1, "removed": 2}
    assert (preview["regrouped_count"], preview["is_outdated"]) == (5, False)
    truth = preview["accuracy"][0]
    assert (truth["key"], truth["current"]["recall"], truth["held"]["recall"]) == ("truth", 1, 0.9)
    changes = api.get(f"/runs/{run.pk}/preview/changes").json()["items"]
    assert [
        (item["change"], item["entity_id"], [part["example"]["id"] for part in item["parts"]]) for item in changes
    ] == [
        ("merged", ids["p1"], ["p1", "p2"]),
        ("split", ids["p3"], ["p3", "q3"]),
        ("added", 32, ["p30"]),
        ("removed", ids["p21"], ["p21"]),
        ("removed", ids["p29"], ["p29"]),
    ]


def test_edit_during_the_hold_outdates_the_preview_and_survives_publishing(project):
    require_publishing(project)
    run, api = upload_and_run(project, NEXT_TABLE), make_admin_client(project)
    merge_by_record_ids(project, "p22", "p23")
    assert api.get(f"/runs/{run.pk}/preview").json()["is_outdated"]
    api.post(f"/runs/{run.pk}/compare")
    assert not api.get(f"/runs/{run.pk}/preview").json()["is_outdated"]
    assert api.post(f"/runs/{run.pk}/publish").json()["current_run_id"] == run.pk
    assert ["p22", "p23"] in [entity["records"] for entity in download_entities(project).values()]


def test_held_run_and_its_preview_ignore_labels_of_changed_records(project):
    merge_by_record_ids(project, "p20", "p22")
    merge_by_record_ids(project, "p23", "p24")
    require_publishing(project)
    run = upload_and_run(project, make_table(PEOPLE | {"p24": 60}))
    assert outputs.scan_frozen_labels(run).select("key_a", "key_b").collect().rows() == [("p20", "p22")]
    assert previews.load_preview(run).change_counts == {"merged": 0, "split": 1, "added": 0, "removed": 0}


def test_retraining_continues_the_published_run_and_leaves_the_held_one(project):
    require_publishing(project)
    published_run, held_run = project.current_run, upload_and_run(project, NEXT_TABLE)
    retraining = lifecycle.start_retraining(project)
    project.refresh_from_db()
    assert (project.current_run, retraining.datasets) == (retraining, published_run.datasets)
    assert list(project.runs.held()) == [held_run]
    assert not rollback_points.get_rollback_points(project)


def test_thresholds_are_saved_when_their_run_is_published(project):
    require_publishing(project)
    run = lifecycle.apply_thresholds(project.current_run, get_admin(project), Thresholds(0.2, 0.75))
    project.refresh_from_db()
    assert "cut" not in project.config
    publish_run(run)
    project.refresh_from_db()
    assert project.config["cut"]["upper"] == 0.75


def test_cancelled_publication_changes_nothing(project, settings):
    require_publishing(project)
    expected, run = download_entities(project), upload_and_run(project, NEXT_TABLE)
    settings.JOBS_INLINE = False
    job = publication.start_publication(run, None)
    with pytest.raises(InputError, match="being published"):
        lifecycle.start_run(project, None)
    assert lifecycle.start_retraining(project) is None
    publication.publish_run(lambda stage, fraction: jobs.cancel_job(job), run.pk)
    assert download_entities(project) == expected
    assert list(project.runs.held()) == [run]


def test_rollback_restores_the_entities_and_the_labels_of_removed_records(project):
    merge_by_record_ids(project, "p20", "p21")
    expected, run = download_entities(project), project.current_run
    upload_and_run(project, NEXT_TABLE)
    assert load_labels(project)["stale"].all()
    roll_back(run)
    assert (download_entities(project), project.current_run) == (expected, run)
    assert not load_labels(project)["stale"].any()
    events = build_table(project, "history").filter(cause="Rolling back to Run 1")["event"]
    assert sorted(events) == ["merge", "split"]


def test_rollback_keeps_later_labels_and_can_be_undone(project):
    first_run = project.current_run
    second_run = upload_and_run(project, NEXT_TABLE)
    split_off_records(project, "q5")
    expected, split_id = download_entities(project), get_entity_ids(project)["q5"]
    roll_back(first_run)
    assert download_entities(project)[split_id]["records"] == ["q5"]
    roll_back(second_run)
    assert download_entities(project) == expected


def test_applying_thresholds_does_not_publish_data_that_was_rolled_back(project):
    expected, first_run = download_entities(project), project.current_run
    upload_and_run(project, NEXT_TABLE)
    roll_back(first_run)
    run = lifecycle.apply_thresholds(first_run, get_admin(project), Thresholds(0.2, 0.75))
    assert (download_entities(project), list(project.runs.held())) == (expected, [run])


def test_ids_that_a_rollback_retires_go_to_no_other_records(project):
    first_run = project.current_run
    upload_and_run(project, NEXT_TABLE)
    previous_ids = get_entity_ids(project)
    roll_back(first_run)
    upload_and_run(project, make_table(PEOPLE | {"p31": 31, "p30": 30}))
    ids = get_entity_ids(project)
    assert (ids["p30"], ids["p31"]) == (previous_ids["p30"], max(previous_ids.values()) + 1)


def test_pruning_spares_the_runs_and_snapshots_of_rollback_points(project, monkeypatch):
    monkeypatch.setattr(lifecycle, "RETAINED_RUN_COUNTS", {"matching": 1})
    monkeypatch.setattr(rollback_points, "RETAINED_POINT_COUNT", 2)
    first_run, second_run = project.current_run, upload_and_run(project, NEXT_TABLE)
    expected = download_entities(project)
    run_project(project)
    for _ in range(6):
        lifecycle.start_retraining(project)
    run_project(project)
    lifecycle.prune_runs(project)
    assert not project.runs.filter(pk=first_run.pk).exists()
    roll_back(second_run)
    assert download_entities(project) == expected


def test_only_a_held_run_is_published_and_only_a_point_is_rolled_back_to(project, client):
    api = make_admin_client(project)
    responses = api.post("/runs/current/publish"), api.post("/runs/current/roll-back"), api.get("/runs/current/preview")
    assert [response.status_code for response in responses] == [400, 400, 400]
    page = client.post(reverse("run_publish", args=[project.pk, "current"]), follow=True)
    assert "is not waiting to be published" in page.text


def test_pages_lead_from_a_held_run_to_its_publication_and_back(project, client):
    client.post(reverse("publishing", args=[project.pk]), {"requires_publishing": "on"})
    project.refresh_from_db()
    first_run, run = project.current_run, upload_and_run(project, NEXT_TABLE)
    preview_url = reverse("run_preview", args=[project.pk, run.pk])
    assert preview_url in client.get(project.get_absolute_url()).text
    page = client.get(preview_url, {"show": "removed"}).text
    assert "name29" in page and "name30" not in page
    rollback_url = reverse("run_roll_back", args=[project.pk, first_run.pk])
    assert rollback_url in client.post(reverse("run_publish", args=[project.pk, run.pk]), follow=True).text
    client.post(rollback_url)
    project.refresh_from_db()
    assert project.current_run == first_run
