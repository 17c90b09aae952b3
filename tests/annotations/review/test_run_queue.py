import polars as pl
import pytest

from annotations.models import Purpose, Status
from annotations.services.labels.queries import load_training_labels
from annotations.services.review import queue, queue_order, run_queue, votes
from annotations.services.review.context import load_review_context
from linkage import hooks
from linkage.engine.data.decisions import Decision
from linkage.jobs import queue as jobs
from linkage.models import Job
from linkage.services.runs import lifecycle as runs
from linkage.services.runs import outputs
from linkage.storage import files as storage
from tests.annotations.helpers import (
    add_to_queue,
    configure_review,
    lease_pair,
    reload_row,
    vote_on_next_pair,
)
from tests.support.factories import (
    add_member,
    generate_people,
    get_admin,
    load_pairs_with_ids,
    make_pair_key,
    make_project,
    run_project,
)

pytestmark = pytest.mark.django_db

WIDE_REVIEW_BAND = {"method": "probability", "lower": 0.0001, "upper": 1}
EMPTY_REVIEW_BAND = {"method": "probability", "lower": 0.5, "upper": 0.5}


def get_waiting_pairs(project):
    pairs = project.queued_pairs.filter(purpose=Purpose.REVIEW, status=Status.WAITING)
    return list(pairs.order_by("position").values_list("key_a", "key_b"))


def get_record_id_pairs(frame):
    return frame.select("key_a", "key_b").collect().rows()


def test_query_pairs_precede_possible_matches():
    project = make_project(cut=WIDE_REVIEW_BAND)
    run = project.current_run
    possible_matches = get_record_id_pairs(
        load_pairs_with_ids(run).lazy().filter(pl.col("decision") == Decision.POSSIBLE.value)
    )
    waiting_pairs = get_waiting_pairs(project)
    assert waiting_pairs[:10] == get_record_id_pairs(outputs.scan_query_pairs(run))[:10]
    assert possible_matches and set(possible_matches) <= set(waiting_pairs)
    run_queue.stage_queue_update(run)()
    assert get_waiting_pairs(project) == waiting_pairs


def test_probable_pairs_come_first_and_a_tier_is_grouped_by_pattern():
    pairs = pl.DataFrame({"probability": [0.3, 0.65, 0.7, 0.75, 0.78, 0.85], "agreement_0": [0, 1, 0, 0, 1, 1]})
    assert queue_order.sort_possible_matches(pairs)["probability"].to_list() == [0.85, 0.75, 0.7, 0.78, 0.65, 0.3]


def test_rerun_withdraws_only_unanswered_pairs_of_runs():
    project = make_project(cut=WIDE_REVIEW_BAND)
    configure_review(project, teaching_pairs=0, retrain=False)
    answered = vote_on_next_pair(project, get_admin(project), "match").pair
    *_, audit_pair, requested = get_waiting_pairs(project)
    retained_pairs = add_to_queue(project, requested) + add_to_queue(project, audit_pair, purpose=Purpose.AUDIT)

    run = run_project(project, cut=EMPTY_REVIEW_BAND)
    assert get_waiting_pairs(project) == [requested]
    assert [reload_row(pair).status for pair in retained_pairs] == [Status.WAITING] * 2
    assert outputs.scan_frozen_labels(run).collect().rows() == [(*answered.pair_key, True)]

    run_project(project, cut=WIDE_REVIEW_BAND)
    assert len(get_waiting_pairs(project)) > 10
    assert (answered.key_a, answered.key_b) not in get_waiting_pairs(project)


def test_ten_new_labels_trigger_retraining(django_capture_on_commit_callbacks):
    project = make_project(cut=WIDE_REVIEW_BAND)
    admin, true_pairs = get_admin(project), {frozenset(pair) for pair in generate_people().truth.rows()}
    for count in range(10):
        assert project.runs.count() == 1, count
        pair = lease_pair(project, admin).pair
        with django_capture_on_commit_callbacks(execute=True):
            vote_on_next_pair(project, admin, "match" if {pair.key_a, pair.key_b} in true_pairs else "non_match")
    run = reload_row(project).current_run
    assert (run.purpose, run.label_count) == ("retraining", len(load_training_labels(project)))
    assert get_waiting_pairs(project)[:5] == get_record_id_pairs(outputs.scan_query_pairs(run))[:5]


def test_pair_within_one_cluster_is_queued_last():
    project = make_project(cut=WIDE_REVIEW_BAND)
    run = project.current_run
    query_pairs = set(get_record_id_pairs(outputs.scan_query_pairs(run)))
    pair = next(pair for pair in get_waiting_pairs(project) if pair not in query_pairs)
    assert get_waiting_pairs(project)[-1] != pair
    cluster_ids = (
        pl.when(pl.col("record").is_in(outputs.find_pair_indices(run, make_pair_key(project, *pair))))
        .then(-1)
        .otherwise(pl.int_range(pl.len()))
    )
    storage.write_frame(
        outputs.get_output_name(run, "entities"), outputs.scan_clusters(run).select(entity=cluster_ids).collect()
    )
    run_queue.stage_queue_update(run)()
    assert get_waiting_pairs(project)[-1] == pair


def test_identical_rerun_reads_no_queue_rows(monkeypatch):
    project = make_project(cut=WIDE_REVIEW_BAND)
    expected, row_counts, read_pair_frame = get_waiting_pairs(project), [], queue.read_pair_frame

    def read_and_count(pairs, **columns):
        row_counts.append(len(frame := read_pair_frame(pairs, **columns)))
        return frame

    monkeypatch.setattr(queue, "read_pair_frame", read_and_count)
    run_project(project, cut=WIDE_REVIEW_BAND)
    assert row_counts and sum(row_counts) == 0
    assert get_waiting_pairs(project) == expected


def test_pair_answered_after_staging_stays_in_the_queue(monkeypatch):
    project = make_project(cut=WIDE_REVIEW_BAND)
    add_member(project)
    configure_review(project, teaching_pairs=0)
    cast_votes = []

    def vote(run):
        cast_votes.append(vote_on_next_pair(project, get_admin(project), "match"))

    monkeypatch.setattr(hooks, "after_run", [run_queue.stage_queue_update, vote])
    run_project(project, cut=EMPTY_REVIEW_BAND)
    assert reload_row(cast_votes[0].pair).status == Status.STARTED
    assert get_waiting_pairs(project) == []


@pytest.fixture
def large_update(monkeypatch, settings):
    """A project whose run has changed the front of the queue only, and the complete queue of that run."""
    project = make_project(cut=WIDE_REVIEW_BAND)
    configure_review(project, teaching_pairs=0)
    run_project(project, cut=WIDE_REVIEW_BAND)
    expected = get_waiting_pairs(project)
    run_project(project, cut=EMPTY_REVIEW_BAND)
    monkeypatch.setattr(run_queue, "MAX_ATOMIC_CHANGES", 3)
    settings.JOBS_INLINE = False
    jobs.execute_job_inline(runs.start_run(project, None, {"cut": WIDE_REVIEW_BAND}).job_id)
    return project, expected


def execute_queued_jobs():
    while job := Job.objects.filter(status=Job.Status.QUEUED).order_by("pk").first():
        jobs.execute_job_inline(job.pk)


def test_large_update_switches_the_front_of_the_queue_with_the_result(large_update):
    project, expected = large_update
    assert get_waiting_pairs(project) == expected[:3] != expected


def test_job_completes_a_large_update(large_update):
    project, expected = large_update
    execute_queued_jobs()
    assert sorted(get_waiting_pairs(project)) == sorted(expected)


def test_large_first_run_stores_the_front_of_the_queue_and_its_job_the_rest(monkeypatch, settings):
    project = make_project(cut=WIDE_REVIEW_BAND)
    project.queued_pairs.all().delete()
    configure_review(project, filled_by=None)
    monkeypatch.setattr(run_queue, "MAX_ATOMIC_CHANGES", 3)
    settings.JOBS_INLINE = False
    run = runs.start_run(project, None, {"cut": WIDE_REVIEW_BAND})
    jobs.execute_job_inline(run.job_id)
    targets = storage.scan_frame(outputs.get_output_name(run, run_queue.QUEUE_LIST_NAME))
    expected = get_record_id_pairs(targets.sort("position", maintain_order=True))
    assert get_waiting_pairs(project) == expected[:3] != expected
    assert project.queued_pairs.count() == 3
    execute_queued_jobs()
    assert sorted(get_waiting_pairs(project)) == sorted(expected)


@pytest.mark.parametrize("job_step", ["before activation", "after activation"])
def test_next_run_supersedes_a_pending_update(large_update, monkeypatch, job_step):
    project, _ = large_update
    if job_step == "before activation":
        monkeypatch.setattr(hooks, "after_run", [run_queue.stage_queue_update, lambda run: execute_queued_jobs()])
    jobs.execute_job_inline(runs.start_run(project, None, {"cut": EMPTY_REVIEW_BAND}).job_id)
    execute_queued_jobs()
    assert get_waiting_pairs(project) == []


def test_rerun_withdraws_pair_whose_vote_was_undone():
    project = make_project(cut=WIDE_REVIEW_BAND)
    add_member(project)
    configure_review(project, teaching_pairs=0)
    vote = vote_on_next_pair(project, get_admin(project), "match")
    run_project(project, cut=EMPTY_REVIEW_BAND)
    votes.undo_vote(load_review_context(project), vote)
    assert reload_row(vote.pair).status == Status.WAITING
    run_project(project, cut=EMPTY_REVIEW_BAND)
    assert reload_row(vote.pair).status == Status.RETIRED
