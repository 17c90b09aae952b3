import polars as pl
import pytest
from django.db import transaction

from annotations.models import ChangeFeed
from annotations.services.publishing import feed
from linkage.jobs import queue as jobs
from linkage.jobs.attempts import Attempt
from linkage.storage import files as storage
from tests.annotations.publishing.helpers import PEOPLE, FeedConsumer, download_entities, make_table
from tests.annotations.results.helpers import (
    get_entity_ids,
    merge_by_record_ids,
    override_value,
    split_off_records,
    upload_and_run,
    without_records,
)
from tests.support.factories import make_project


@pytest.fixture
def consumer(project):
    consumer = FeedConsumer(project)
    consumer.read_events()
    return consumer


def test_first_read_creates_every_entity_across_pages(project):
    consumer = FeedConsumer(project)
    assert consumer.read_events(limit=7) == [("created", entity_id, []) for entity_id in range(1, 31)]
    assert consumer.entities == download_entities(project)
    assert consumer.read_events() == []


def test_project_without_a_result_has_an_empty_feed(db):
    assert FeedConsumer(make_project(data=False)).read_page() == {"items": [], "cursor": "0-0", "has_more": False}


def test_each_kind_of_change_has_its_event(project, consumer):
    ids = get_entity_ids(project)
    merge_by_record_ids(project, "p20", "p21")
    assert consumer.read_events() == [("changed", ids["p20"], [ids["p21"]]), ("merged", ids["p21"], [ids["p20"]])]
    split_off_records(project, "q1")
    assert consumer.read_events() == [("changed", ids["p1"], [31]), ("split", 31, [ids["p1"]])]
    override_value(project, "p2", "city", "Oslo")
    assert consumer.read_events() == [("changed", ids["p2"], [])]
    upload_and_run(project, without_records(make_table(PEOPLE | {"p30": 30}), "p29"))
    assert consumer.read_events() == [("removed", ids["p29"], []), ("created", 32, [])]


def test_erasure_removes_ids_and_values_from_every_file(project, consumer):
    ids = get_entity_ids(project)
    override_value(project, "p2", "city", "Oslo")
    consumer.read_events()
    upload_and_run(project, without_records(make_table(PEOPLE), "p29", "q3"))
    feed.erase_records(project, [("a", "p29"), ("a", "q3")])
    paths = storage.get_storage_path(f"{project.directory}/feed").rglob("*.parquet")
    text = "".join(pl.read_parquet(path).write_ndjson() for path in paths)
    assert [value for value in ("name28", "name29", "p29", "q3") if value in text] == ["name28"]
    assert consumer.read_events() == [("erased", ids["p3"], []), ("erased", ids["p29"], [])]
    assert consumer.entities == download_entities(project)


def test_cursor_from_before_a_restore_is_gone(project, consumer):
    with transaction.atomic():
        override_value(project, "p2", "city", "Oslo")
        consumer.read_events()
        transaction.set_rollback(True)
    override_value(project, "p3", "city", "Rome")
    assert consumer.api.get("/changes", **consumer.query).status_code == 410
    assert [consumer.api.get("/changes", cursor=cursor).status_code for cursor in ("999-1", "next")] == [410, 410]


def test_slower_of_two_concurrent_recordings_appends_nothing(project, consumer):
    override_value(project, "p2", "city", "Oslo")
    feed_id = ChangeFeed.objects.get().pk

    def record_concurrently(stage, fraction):
        feed.record_changes(jobs.ignore_progress, feed_id)

    feed.record_changes(record_concurrently, feed_id)
    assert len(consumer.read_events()) == 1


def test_large_project_is_recorded_by_one_job_that_reports_its_failure(project, consumer, settings, monkeypatch):
    monkeypatch.setattr(feed, "MAX_INLINE_RECORDS", 0)
    settings.JOBS_INLINE = False
    override_value(project, "p2", "city", "Oslo")
    for _ in range(2):
        assert consumer.read_page() == {"items": [], "has_more": True} | consumer.query
    Attempt.claim(project.jobs.get(status="queued").pk).fail("The disk is full.")
    assert "The disk is full." in consumer.api.get("/changes").json()["detail"]
    assert consumer.api.get("/changes", **consumer.query)["Retry-After"] == "2"
    jobs.execute_job_inline(project.jobs.get(status="queued").pk)
    assert len(consumer.read_events()) == 1
