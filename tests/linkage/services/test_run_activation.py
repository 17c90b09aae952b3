"""A run changes the result, the review queue and the configuration together or not at all."""

from contextlib import suppress
from itertools import count

import pytest
from django.db import connection, transaction
from django.urls import reverse

from annotations.models import Status
from linkage.engine.data.decisions import Thresholds
from linkage.jobs import queue as jobs
from linkage.jobs.attempts import Attempt
from linkage.models import Job
from linkage.services.entities.snapshots import get_latest_snapshot
from linkage.services.runs import configurations, lifecycle
from tests.support.factories import get_admin, make_project

WIDE_BAND = Thresholds(0, 1)
WIDE_CUT = {"method": "probability", "lower": 0, "upper": 1}
# A small, fixed configuration: these tests repeat a run many times, and depend on no model's scores.
CONFIG = {
    "fields": [{"name": "first_name"}, {"name": "last_name"}, {"name": "birth_date", "type": "date"}],
    "searching": [{"method": "sorted_neighbourhood", "keys": [["last_name"]], "window": 4}],
    "model": {"method": "fellegi_sunter"},
}


class ProcessKilled(BaseException):
    pass


@pytest.fixture
def project(db, settings):
    project = make_project(records=40, **CONFIG)
    settings.JOBS_INLINE = False
    return project


def get_visible_state(project):
    project.refresh_from_db()
    queue = project.queued_pairs.exclude(status=Status.RETIRED).order_by("key_a", "key_b")
    return {
        "run": project.current_run_id,
        "entities": get_latest_snapshot(project).run_id,
        "config": project.config,
        "queue": list(queue.values_list("key_a", "key_b", "position")),
    }


def execute_run(run, progress=jobs.ignore_progress):
    """Call the job's function as a worker's child process does, leaving the job's row to the caller."""
    lifecycle.execute_run(progress, **run.job.arguments)


def apply_wide_band(project):
    run = lifecycle.apply_thresholds(project.current_run, get_admin(project), WIDE_BAND)
    Attempt.claim(run.job_id)
    return run


def test_activation_changes_every_part_of_the_visible_state(project):
    previous_state = get_visible_state(project)
    execute_run(apply_wide_band(project))
    assert [name for name, value in get_visible_state(project).items() if value == previous_state[name]] == []


def test_cancel_at_any_stage_changes_nothing(project):
    """The run continues to its end each time, as it does if the worker's next heartbeat comes late."""
    expected, stages = get_visible_state(project), []
    with transaction.atomic():
        execute_run(apply_wide_band(project), lambda stage, fraction: stages.append(stage))
        transaction.set_rollback(True)
    assert len(set(stages)) > 4
    for cancelled_stage in dict.fromkeys(stages):
        run = apply_wide_band(project)

        def cancel_at_stage(stage, fraction, run=run, cancelled_stage=cancelled_stage):
            if stage == cancelled_stage:
                jobs.cancel_job(run.job)

        execute_run(run, cancel_at_stage)
        assert get_visible_state(project) == expected, cancelled_stage


def execute_until_write(run, write_index):
    """Abort the run at its database write number `write_index`, which rolls back like a killed process."""
    write_indices = count()

    def kill_at_write(execute, sql, *arguments):
        if sql.lstrip().startswith(("INSERT", "UPDATE", "DELETE")) and next(write_indices) == write_index:
            raise ProcessKilled
        return execute(sql, *arguments)

    with suppress(ProcessKilled), connection.execute_wrapper(kill_at_write):
        execute_run(run)
    run.refresh_from_db()


@pytest.mark.django_db(transaction=True)
def test_kill_at_any_write_changes_nothing_until_a_retry_succeeds(project):
    expected, run = get_visible_state(project), apply_wide_band(project)
    for write_index in count():
        execute_until_write(run, write_index)
        if run.finished_at:
            break
        assert get_visible_state(project) == expected, write_index
    assert write_index > 5
    state = get_visible_state(project)
    assert (state["run"], state["entities"], state["config"]) == (run.pk, run.pk, {"cut": WIDE_CUT})
    assert len(state["queue"]) >= run.summary["possible"] > len(expected["queue"])


def test_cancel_after_activation_is_reported_as_too_late(project, client):
    run = apply_wide_band(project)
    execute_run(run)
    client.force_login(get_admin(project))
    client.post(reverse("job_cancel", args=[run.job_id]))
    assert "too late to cancel" in client.get(run.get_absolute_url()).text
    assert Job.objects.get(pk=run.job_id).done


def test_applying_thresholds_retains_the_other_saved_settings(project):
    configurations.set_project_config(project, None, {"fields": [{"name": "city"}], "model": {"method": "k_means"}})
    expected = project.config | {"cut": WIDE_CUT}
    execute_run(apply_wide_band(project))
    assert get_visible_state(project)["config"] == expected


def test_applying_thresholds_repeats_the_run_with_its_own_model(project):
    run = apply_wide_band(project)
    assert run.requested == project.current_run.requested | {"cut": WIDE_CUT}


def test_setting_saved_during_the_run_takes_precedence(project):
    run = apply_wide_band(project)
    configurations.update_project_config(project, None, {"cut": {"method": "probability", "lower": 0.3}})
    execute_run(run)
    assert get_visible_state(project)["config"]["cut"]["lower"] == 0.3


def test_cancelled_adoption_leaves_the_configuration(project):
    run = lifecycle.adopt_run(project.current_run, None)
    jobs.cancel_job(run.job)
    execute_run(run)
    assert get_visible_state(project)["config"] == {}
