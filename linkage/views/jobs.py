from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from linkage.jobs import queue as jobs
from linkage.models import Job, Role
from linkage.views.access import get_authorized_project


def get_job_or_404(request: HttpRequest, job_id: int) -> Job:
    job = get_object_or_404(Job, pk=job_id)
    is_owner = job.user_id == request.user.pk
    if job.project_id:
        get_authorized_project(request, job.project_id, Role.ANNOTATOR if is_owner else Role.ADMIN)
    elif not is_owner:
        raise Http404
    return job


def show_job_progress(request: HttpRequest, job_id: int) -> HttpResponse:
    job = get_job_or_404(request, job_id)
    return render(request, "jobs/status.html", {"job": job}) if job.active else HttpResponseClientRefresh()


@require_POST
def submit_job_cancellation(request: HttpRequest, job_id: int) -> HttpResponse:
    job = get_job_or_404(request, job_id)
    jobs.cancel_job(job)
    job.refresh_from_db()
    if job.done:
        messages.warning(request, "It was too late to cancel: this had already finished.")
    return HttpResponseClientRefresh()
