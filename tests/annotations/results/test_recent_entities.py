"""Every project here counts as large."""

import polars as pl
import pytest

from annotations.models import RulingOrigin
from annotations.services.erasure.lifecycle import request_erasure
from annotations.services.labels.imports import import_api_labels, undo_api_labels
from annotations.services.planning import stopping
from annotations.services.results import recent_entities
from annotations.services.results.entities import refresh_entity_snapshot
from annotations.services.results.recent_entities import load_recent_result
from annotations.services.review.context import load_review_context
from linkage.jobs.queue import execute_job_inline
from linkage.models import Job
from linkage.services.datasets import records
from linkage.services.datasets.pair_keys import PAIR_KEY_SCHEMA
from linkage.services.entities.snapshots import get_cache_name, has_cache_file
from linkage.storage.files import get_storage_path
from tests.annotations.helpers import add_rulings, add_to_queue, configure_review, vote_on_next_pair
from tests.support.factories import get_admin


@pytest.fixture(autouse=True)
def queue_only_one_pair(project, monkeypatch, settings):
    monkeypatch.setattr(recent_entities, "MAX_INLINE_RECORDS", 0)
    settings.JOBS_INLINE = False
    configure_review(project, retrain=False, combine_pairs=False)
    project.queued_pairs.all().delete()
    add_to_queue(project, ("p40", "p41"))


def count_entities(project):
    return load_recent_result(project).snapshot.counts["entities"]


def test_vote_is_applied_by_one_job_and_not_by_the_read(project, client):
    previous_count = count_entities(project)
    vote_on_next_pair(project, get_admin(project), "match")
    assert "The newest answers are being applied" in client.get(f"/projects/{project.pk}/entities/").text
    assert count_entities(project) == previous_count
    execute_job_inline(project.jobs.get(status=Job.Status.QUEUED).pk)
    assert (count_entities(project), load_recent_result(project).has_newer_labels) == (previous_count - 1, False)


def test_adjudication_is_applied_by_a_job(project):
    previous_count = count_entities(project)
    add_rulings(project, ("p42", "p43", True), source=RulingOrigin.ADJUDICATION)
    assert (count_entities(project), load_recent_result(project).has_newer_labels) == (previous_count, True)
    execute_job_inline(project.jobs.get(status=Job.Status.QUEUED).pk)
    assert count_entities(project) == previous_count - 1


def test_api_label_and_its_undoing_are_read_at_once(project):
    previous_count, admin = count_entities(project), get_admin(project)
    label = pl.DataFrame([("a", "p42", "a", "p43", True)], PAIR_KEY_SCHEMA | {"match": bool}, orient="row")
    batch = import_api_labels(project, admin, label)
    assert count_entities(project) == previous_count - 1
    undo_api_labels(batch, admin)
    assert count_entities(project) == previous_count


def test_request_without_cache_waits_for_the_labels(project, client):
    previous_count = count_entities(project)
    vote_on_next_pair(project, get_admin(project), "match")
    response = client.get(f"/projects/{project.pk}/entities/", headers={"cache-control": "no-cache"})
    assert response.context["counts"]["entities"] == previous_count - 1


@pytest.mark.parametrize("was_viewed", [False, True])
def test_job_writes_only_the_caches_that_a_page_has_needed(project, was_viewed):
    if was_viewed:
        stopping.load_snapshot_errors(load_recent_result(project))
    add_rulings(project, ("p42", "p43", True), source=RulingOrigin.ADJUDICATION)
    load_recent_result(project)
    execute_job_inline(project.jobs.get(status=Job.Status.QUEUED).pk)
    name = get_cache_name(load_recent_result(project).snapshot, stopping.CACHE_NAME)
    assert get_storage_path(name).exists() == was_viewed


def test_cached_evaluation_follows_the_labels(project, client):
    for number in range(40, 44, 2):
        add_rulings(project, (f"p{number}", f"p{number + 1}", False))
        refresh_entity_snapshot(project)
        evaluation = client.get(f"/projects/{project.pk}/measure/?against=labels").context["evaluation"]
        assert f"there are {number // 2 - 19}." in evaluation.description


def test_erasure_reaches_the_caches_of_snapshots_and_of_cells(project, settings, monkeypatch):
    monkeypatch.setattr(records, "MIN_CACHED_RECORDS", 0)
    expected = records.load_records_by_row(project.current_run.datasets[0], [1])[1]
    erased_key = records.load_records_by_row(expected.dataset, [0])[0].record_key
    stopping.load_snapshot_errors(load_recent_result(project))
    assert has_cache_file(project, "")
    settings.JOBS_INLINE = True
    request_erasure(project, get_admin(project), [erased_key])
    assert not has_cache_file(project, "")
    assert records.load_records_by_row(project.get_current_datasets()[0], [0])[0].values == expected.values


def test_votes_start_one_job_per_interval(project):
    for _ in range(2):
        recent_entities.schedule_snapshot_refresh(load_review_context(project))
        started_count = project.jobs.filter(status=Job.Status.QUEUED).update(status=Job.Status.FAILED)
    assert (started_count, project.jobs.filter(status=Job.Status.FAILED).count()) == (0, 1)
