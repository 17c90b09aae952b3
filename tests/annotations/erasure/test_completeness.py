"""A table or file that `make_populated_project` gains is searched here without a change to this module."""

import gc

import pytest

from annotations.models import Vote
from annotations.services.gold import freezing, tables
from annotations.services.labels.queries import load_labels
from annotations.services.results.entities import refresh_entity_snapshot
from annotations.services.review import guidelines
from linkage.models import Job
from linkage.services.datasets import records
from linkage.services.entities import lookup
from linkage.services.runs import previews
from tests.annotations.erasure.helpers import erase_records
from tests.annotations.results.helpers import get_entity_ids, merge_by_record_ids, override_value, upload_and_run
from tests.privacy.conftest import scenario  # noqa: F401
from tests.privacy.walking import RouteClient, list_routes
from tests.support.populated_project import make_marked_up_table, make_record_id
from tests.support.stored_text import find_stored_text

# They have votes, a ruling, a known answer, an imported label, an edit, a pattern's label and the profile's examples.
ERASED_INDICES = (0, 1, 2, 15, 32, 52)
ERASED_IDS = list(map(make_record_id, ERASED_INDICES))
PLANTED_VALUES = [f"own{index}{suffix}" for index in ERASED_INDICES for suffix in ("key", "shown", "hidden", "masked")]


def plant_in_free_text_and_caches(project, admin):
    Vote.objects.update(note="Is this a relative of OWN1SHOWN?")
    guidelines.publish_guideline(project, admin, "Example: own1hidden", based_on=1)
    override_value(project, "own1key", "tag", "typed about own1shown")
    merge_by_record_ids(project, "own2key", "own40key")
    project.jobs.create(function="run.execute", status=Job.Status.FAILED, error="own1masked", arguments=["own1key"])
    project.config["fields"][3]["missing"] = ["own1hidden", "none"]
    project.save(update_fields=["config"])
    previews.ensure_preview_job(project, project.get_current_datasets())
    lookup.ensure_lookup_index(project.current_run)
    lookup.find_lookup_matches(project.current_run, {"passport": "own1hidden"})
    freezing.freeze_gold_set(project, admin)


def list_cached_records():
    gc.collect()
    return [value.key for value in gc.get_objects() if type(value) is records.Record and value.key in ERASED_IDS]


def load_retained_labels(project):
    return [row for row in load_labels(project).rows() if not set(row) & set(ERASED_IDS)]


@pytest.mark.django_db(transaction=True)
def test_erased_values_leave_every_file_and_table_and_the_rest_keeps_working(scenario, monkeypatch, caplog):  # noqa: F811
    project, admin = scenario.project, scenario.admin
    monkeypatch.setattr(tables, "MAX_INLINE_WORKBOOK_ROWS", 0)
    plant_in_free_text_and_caches(project, admin)
    entity_ids, labels = get_entity_ids(project), load_retained_labels(project)
    locations = " ".join(find_stored_text(*PLANTED_VALUES))
    for expected in "upload", "values-", "lookup", "xlsx", "project.zip", "annotations_vote", "linkage_dataset":
        assert expected in locations
    assert list_cached_records()

    erasure = erase_records(project, *ERASED_IDS)

    assert find_stored_text(*PLANTED_VALUES) == set()
    assert list_cached_records() == []
    assert not any(value in caplog.text for value in PLANTED_VALUES)
    assert erasure.receipt["records"] == len(ERASED_IDS) and erasure.receipt["dataset_versions"] == 2
    assert labels and load_labels(project).rows() == labels
    assert get_entity_ids(project) == {key: value for key, value in entity_ids.items() if key not in ERASED_IDS}
    assert refresh_entity_snapshot(project).snapshot.counts["entities"] == len(set(get_entity_ids(project).values()))
    assert project.votes.first().note == "Is this a relative of [erased]?"
    assert project.config["fields"][3]["missing"] == ["none"]
    client = RouteClient(scenario, admin)
    for route in list_routes():
        if "GET" in route.methods and "project_id" in route.parameters:
            response = client.request(route)
            assert response.status_code < 500, route.name
    upload_and_run(project, make_marked_up_table())
    assert find_stored_text(*PLANTED_VALUES) == set()
