"""E-mail about a scheduled run that failed or was held. It omits a job's error, which may quote a record."""

from django.conf import settings
from django.core.mail import send_mail
from django.urls import reverse

from annotations.models import ScheduledRun
from annotations.services.schedules.timetable import get_schedule
from linkage.engine.errors import InputError
from linkage.jobs import queue as jobs
from linkage.jobs.registry import register_job
from linkage.models import Job, Project


def enqueue_notification(scheduled_run: ScheduledRun) -> Job | None:
    """Return None if the installation has no mail server, or the schedule no address."""
    project = scheduled_run.project
    if not settings.MAILERS or not get_schedule(project).email_addresses:
        return None
    if scheduled_run.status == ScheduledRun.Status.HELD:
        outcome, detail = "was held", f"Nothing was published or written back. {scheduled_run.reason}"
    else:
        outcome, detail = "failed", f"It stopped at this step: {scheduled_run.get_stage_display()}."
    return jobs.enqueue_job(
        send_notification, project, queue=jobs.SHORT, project_id=project.pk, outcome=outcome, detail=detail
    )


@register_job("schedule.notify")
def send_notification(progress: jobs.ProgressCallback, project_id: int, outcome: str, detail: str) -> None:
    project = Project.objects.get(pk=project_id)
    # A header cannot contain a line break.
    summary = f"The scheduled run of “{' '.join(project.name.split())}” {outcome}"
    page = settings.PUBLIC_URL + reverse("schedule", args=[project_id]) if settings.PUBLIC_URL else "its Schedule page"
    try:
        send_mail(summary, f"{summary}.\n\n{detail}\n\nSee {page}\n", None, get_schedule(project).email_addresses)
    except OSError as error:
        raise InputError(f"The e-mail was not sent: {error}") from error
