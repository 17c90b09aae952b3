import socket
from functools import partial

import pytest
from django.urls import reverse
from django.utils import timezone

from annotations.services.erasure.lifecycle import request_erasure
from annotations.services.schedules import stages, timetable
from annotations.services.schedules.execution import advance_schedules
from linkage.jobs import queue as jobs
from linkage.jobs.attempts import Attempt
from linkage.services.runs import lifecycle
from tailor_web.mail import parse_smtp_url
from tests.annotations.publishing.helpers import PEOPLE, download_entities, make_table, roll_back
from tests.annotations.schedules.helpers import enable_schedule, run_when_due
from tests.support.factories import add_dataset, get_admin
from tests.tailor_web.api.conftest import make_admin_client

LOCAL_MAILERS = {"default": {"BACKEND": "django.core.mail.backends.locmem.EmailBackend"}}
GROWN_TABLE = make_table(PEOPLE | {"p30": 30})


def test_due_schedule_publishes_once_and_is_due_again_later(project):
    enable_schedule(project)
    add_dataset(project, GROWN_TABLE)
    advance_schedules()
    assert not project.scheduled_runs.exists()
    scheduled_run = run_when_due(project)
    advance_schedules()
    assert (project.scheduled_runs.get().status, project.current_run) == ("done", scheduled_run.run)
    assert timetable.get_schedule(project).next_run_at > timezone.now()


@pytest.mark.parametrize(
    ("table", "limits", "expected_reason"),
    [
        (make_table(PEOPLE | {f"r{number}": 40 + number for number in range(21)}), {}, "may grow by at most 50%"),
        (make_table(PEOPLE | {f"q{number}": 40 + number for number in range(4)}), {}, "13.3% of the entities"),
        (GROWN_TABLE, {"publishes_automatically": False}, "leaves publishing to an admin"),
    ],
)
def test_run_beyond_a_limit_is_held_and_reported(project, client, settings, mailoutbox, table, limits, expected_reason):
    settings.MAILERS = LOCAL_MAILERS
    enable_schedule(project, email_addresses=["ops@example.org"], **limits)
    expected = download_entities(project)
    add_dataset(project, table)
    assert run_when_due(project).status == "held"
    advance_schedules()
    assert download_entities(project) == expected
    assert expected_reason in client.get(project.get_absolute_url()).text
    assert [(message.to, expected_reason in message.body) for message in mailoutbox] == [(["ops@example.org"], True)]


def test_erasure_before_the_publication_does_not_hold_the_run(project, settings):
    enable_schedule(project)
    add_dataset(project, GROWN_TABLE)
    settings.JOBS_INLINE = False
    scheduled_run = run_when_due(project)
    jobs.execute_job_inline(scheduled_run.job_id)
    settings.JOBS_INLINE = True
    request_erasure(project, get_admin(project), [("a", "p3")])
    advance_schedules()
    project.refresh_from_db()
    assert (project.scheduled_runs.get().status, project.current_run) == ("done", scheduled_run.run)


def test_schedule_that_is_due_during_its_previous_run_is_skipped(project, settings):
    enable_schedule(project)
    add_dataset(project, GROWN_TABLE)
    settings.JOBS_INLINE = False
    assert [run_when_due(project).status for _ in range(2)] == ["running", "skipped"]
    assert make_admin_client(project).post("/schedule/runs").status_code == 400
    assert project.runs.active().count() == 1


def test_scheduled_run_waits_for_a_manual_run_and_does_not_repeat_it(project, client, settings):
    enable_schedule(project)
    add_dataset(project, GROWN_TABLE)
    settings.JOBS_INLINE = False
    manual_run = lifecycle.start_run(project, None)
    assert run_when_due(project).job is None
    poll = partial(client.get, reverse("schedule", args=[project.pk]), headers={"HX-Request": "true"})
    assert poll().status_code == 204
    jobs.execute_job_inline(manual_run.job_id)
    advance_schedules()
    assert project.scheduled_runs.values_list("status", "run").get() == ("done", None)
    assert poll()["HX-Refresh"] == "true"


def test_failure_is_on_the_project_page_and_its_email_omits_the_error(project, client, settings, mailoutbox):
    enable_schedule(project, email_addresses=["ops@example.org"])
    add_dataset(project, GROWN_TABLE)
    settings.JOBS_INLINE, settings.MAILERS, settings.PUBLIC_URL = False, LOCAL_MAILERS, "http://tailor.example.org"
    Attempt.claim(run_when_due(project).job_id).fail("The id “p7” occurs twice.")
    settings.JOBS_INLINE = True
    advance_schedules()
    assert "failed while matching. The id “p7”" in client.get(project.get_absolute_url()).text
    (message,) = mailoutbox
    assert "p7" not in message.body
    assert f"http://tailor.example.org/projects/{project.pk}/schedule/" in message.body


def test_unexpected_error_and_refused_email_are_in_the_history(project, client, settings, monkeypatch):
    enable_schedule(project, email_addresses=["ops@example.org"])
    monkeypatch.setitem(stages.STAGE_FUNCTIONS, "run", lambda scheduled_run: 1 / 0)
    # The test owns the port and does not listen on it, so the connection is refused.
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        settings.MAILERS = parse_smtp_url(f"smtp://127.0.0.1:{bound_socket.getsockname()[1]}")
        run_when_due(project)
    page = client.get(reverse("schedule", args=[project.pk])).text
    assert "ZeroDivisionError" in page and "The e-mail was not sent" in page


def test_rollback_turns_the_schedule_off(project):
    enable_schedule(project)
    first_run = project.current_run
    add_dataset(project, GROWN_TABLE)
    run_when_due(project)
    roll_back(first_run)
    assert make_admin_client(project).get("/schedule").json()["next_run_at"] is None


def test_api_changes_only_the_given_settings_and_names_a_bad_one(project):
    api = make_admin_client(project)
    api.patch("/schedule", is_enabled=True, time_of_day="04:15", email_addresses=["ops@example.org"])
    schedule = api.patch("/schedule", max_shrink_percent=0).json()
    assert (schedule["max_shrink_percent"], schedule["email_addresses"]) == (0, ["ops@example.org"])
    assert "T04:15" in schedule["next_run_at"]
    for name, value in ("weekday", 7), ("max_shrink_percent", 101), ("email_addresses", ["ops"]):
        assert api.patch("/schedule", **{name: value}).json()["detail"].startswith(name)
