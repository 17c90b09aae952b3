import polars as pl
import pytest

from annotations.services.results.entities import create_run_snapshot
from linkage import hooks
from linkage.engine.errors import InputError
from linkage.jobs import queue as jobs
from linkage.models import Job, Run
from linkage.services.entities import snapshots
from linkage.services.projects import lifecycle as projects
from linkage.services.runs import experiments, learning_curve, outputs
from linkage.services.runs import lifecycle as runs
from linkage.storage import files as storage
from tests.support.factories import (
    add_dataset,
    generate_people,
    get_admin,
    load_pairs_with_ids,
    make_label_frame,
    make_pair_key,
    make_project,
    run_project,
)
from tests.support.fixture_cache import call_cached

LABELS = []
OVER_BUDGET_CONFIG = {"searching": [{"method": "all_pairs"}], "pair_budget": 10}


def load_test_labels(run):
    return make_label_frame(run.project, *LABELS)


def raise_input_error(run):
    raise InputError("The hook refused.")


@pytest.fixture
def project(db, monkeypatch):
    LABELS.clear()
    monkeypatch.setattr(hooks, "load_labels", load_test_labels)
    monkeypatch.setattr(hooks, "after_run", [])
    return call_cached(make_project, records=60)


def get_most_probable_pair(run):
    return load_pairs_with_ids(run).select("key_a", "key_b").head(1).row(0)


def test_retraining_reuses_the_comparison_vectors(project):
    first = project.current_run
    second = runs.start_retraining(project)
    project.refresh_from_db()
    assert project.current_run == second
    assert second.evidence_folder == first.evidence_folder
    assert "comparing" not in second.summary["seconds"]


def test_retraining_applies_a_new_label_without_changing_the_previous_run(project):
    first = project.current_run
    LABELS.append((*get_most_probable_pair(first), False))
    second, pair_key = runs.start_retraining(project), make_pair_key(project, *get_most_probable_pair(first))
    assert outputs.find_scored_pair(first, pair_key)["decision"] == 2
    assert outputs.find_scored_pair(second, pair_key)["decision"] == 0
    assert outputs.scan_frozen_labels(first).collect().is_empty()


def test_reused_vectors_give_the_same_result(project):
    first = project.current_run
    assert outputs.scan_pairs(run_project(project)).collect().equals(outputs.scan_pairs(first).collect())


def test_changed_fields_are_compared_again(project):
    first = project.current_run
    second = run_project(project, fields=[{"name": "last_name"}, {"name": "city"}])
    assert second.evidence_folder != first.evidence_folder


def test_deleting_a_run_deletes_its_unshared_vectors(project):
    first = project.current_run
    run_project(project, fields=[{"name": "last_name"}, {"name": "city"}])
    runs.delete_run(first)
    assert not storage.get_storage_path(first.evidence_folder).exists()


def test_old_retrainings_are_pruned(project):
    for _ in range(4):
        runs.start_retraining(project)
    assert project.runs.count() == len(list(storage.get_storage_path(f"{project.directory}/runs").iterdir())) == 3
    assert len(list(storage.get_storage_path(f"{project.directory}/evidence").iterdir())) == 1


def test_retraining_requests_during_a_run_start_one_more(project, settings):
    settings.JOBS_INLINE = False
    queued_run = runs.start_retraining(project)
    assert runs.start_retraining(project) is None
    assert runs.start_retraining(project) is None
    jobs.execute_job_inline(queued_run.job_id)
    jobs.execute_job_inline(project.runs.active().get().job_id)
    assert not project.runs.active().exists()


def test_label_on_a_removed_record_is_ignored(project):
    key_a, key_b = get_most_probable_pair(project.current_run)
    LABELS.append((key_a, key_b, True))
    add_dataset(project, generate_people(records=60).a.filter(pl.col("id") != key_a))
    assert run_project(project).label_count == 0


def test_run_whose_hook_fails_is_not_activated(project):
    previous_run = project.current_run
    hooks.after_run.append(raise_input_error)
    failed = runs.start_run(project, None)
    project.refresh_from_db()
    assert (failed.status, failed.finished_at, project.current_run) == (Job.Status.FAILED, None, previous_run)


def test_deleting_a_failed_run_deletes_its_snapshot(project):
    hooks.after_run.append(create_run_snapshot)
    run_project(project)
    snapshot = snapshots.get_latest_snapshot(project)
    hooks.after_run.append(raise_input_error)
    runs.delete_run(runs.start_run(project, None))
    assert snapshots.get_latest_snapshot(project) == snapshot
    assert list(storage.get_storage_path(f"{project.directory}/entities").iterdir()) == [
        storage.get_storage_path(snapshot.folder)
    ]


def test_only_one_run_is_active_at_a_time(project, settings):
    settings.JOBS_INLINE = False
    queued_run = runs.start_run(project, None)
    with pytest.raises(InputError, match="still under way"):
        runs.start_run(project, None)
    jobs.cancel_job(queued_run.job)
    assert runs.start_run(project, None).status == Job.Status.QUEUED


@pytest.fixture
def experiment_runs(project):
    wide = {"cut": {"method": "probability", "lower": 0, "upper": 1}}
    return experiments.start_experiment(
        project, None, "Cuts", {"tight": OVER_BUDGET_CONFIG, "wide": wide}
    ).runs.order_by("pk")


def test_experiment_does_not_change_the_current_run(project, experiment_runs):
    project.refresh_from_db()
    assert project.current_run.purpose == Run.Purpose.MATCHING


def test_experiment_continues_after_a_failed_run(experiment_runs):
    assert "pair budget" in experiment_runs[0].error
    assert experiment_runs[1].finished_at


def test_experiment_reuses_the_comparison_vectors(project, experiment_runs):
    assert experiment_runs[1].evidence_folder == project.current_run.evidence_folder


def test_adopted_configuration_applies_to_later_runs(project, experiment_runs):
    previous_run, variant_run = project.current_run, experiment_runs[1]
    runs.adopt_run(variant_run, None)
    project.refresh_from_db()
    assert project.current_run.summary["possible"] == variant_run.summary["possible"] > previous_run.summary["possible"]
    assert run_project(project).summary["thresholds"] == {"lower": 0, "upper": 1}


def test_retraining_counts_changed_decisions_of_unlabelled_pairs(project):
    LABELS.append((*get_most_probable_pair(project.current_run), False))
    (step,) = runs.start_retraining(project).summary["history"]
    changed = learning_curve.diff_decisions(*project.runs.all()).collect()
    assert step == {"labels": 1, "changed": len(changed) - 1}


@pytest.mark.parametrize(
    ("changed_counts", "expected"), [([90, 1, 0, 1], True), ([0, 0, 0, 9], False), ([0, 0], False), ([9, 0, 0], False)]
)
def test_learning_converges_when_several_retrainings_change_little(changed_counts, expected):
    history = [{"labels": 10, "changed": count} for count in changed_counts]
    assert (
        learning_curve.get_learning_progress(Run(summary={"matched": 1000, "history": history})).has_converged
        is expected
    )


def test_deleting_a_project_removes_its_files(project):
    directory, admin = storage.get_storage_path(project.directory), get_admin(project)
    projects.delete_project(project)
    assert not directory.exists()
    assert not admin.memberships.exists()
