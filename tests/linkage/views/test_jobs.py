import pytest
from django.urls import reverse

from linkage.jobs import heartbeats
from linkage.jobs import queue as jobs
from linkage.models import Job
from tests.faults.sample_jobs import add
from tests.support.factories import add_member, get_admin, make_project, make_user


@pytest.fixture
def project(db, settings):
    settings.JOBS_INLINE = False
    return make_project(data=False)


def test_progress_is_shown_until_the_job_ends_and_then_the_page_reloads(project, client):
    job = jobs.enqueue_job(add, project, a=1, b=2)
    client.force_login(get_admin(project))
    Job.objects.update(status="running", stage="comparing", fraction=0.42)
    page = client.get(reverse("job", args=[job.pk])).text
    assert "Comparing" in page
    assert "42%" in page

    client.post(reverse("job_cancel", args=[job.pk]))
    assert client.get(reverse("job", args=[job.pk]))["HX-Refresh"] == "true"


def test_only_its_owner_or_the_projects_admin_can_cancel_a_job(project, client):
    of_project, personal = (
        jobs.enqueue_job(add, project, a=1, b=2),
        jobs.enqueue_job(add, None, user=make_user(), a=1, b=2),
    )
    for user, job in [(add_member(project), of_project), (make_user(), of_project), (get_admin(project), personal)]:
        client.force_login(user)
        assert client.post(reverse("job_cancel", args=[job.pk])).status_code in (403, 404)
    assert set(Job.objects.values_list("status", flat=True)) == {"queued"}


def test_admins_and_the_health_check_are_told_when_no_worker_is_alive(project, client):
    client.force_login(get_admin(project))
    page = reverse("activity", args=[project.pk])
    assert "No worker is running" in client.get(page).text
    health = client.get("/health/")
    assert (health.status_code, health.json()["worker"]) == (503, False)

    heartbeats.send_worker_heartbeat("a worker")
    assert "No worker is running" not in client.get(page).text
    assert client.get("/health/").status_code == 200
