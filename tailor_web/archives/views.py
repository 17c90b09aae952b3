"""Project export and import. The session holds the staging directory of the current import."""

from django.contrib import messages
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from linkage.forms.data import UploadForm
from linkage.models import Job
from linkage.services import activity
from linkage.services.maintenance import staging
from linkage.storage import files as storage
from linkage.views.access import get_authorized_project, get_request_user, require_project_creator
from linkage.views.responses import report_input_errors
from tailor_web.archives import exporting, importing
from tailor_web.archives.forms import UserMappingForm

STAGING_SESSION_KEY = "archive_import"


def show_export(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_authorized_project(request, project_id)
    if request.method == "POST":
        exporting.enqueue_export(project, get_request_user(request))
        return redirect("project_export", project.pk)
    return render(request, "archive/export.html", {"project": project, "job": exporting.get_latest_export_job(project)})


def download_archive(request: HttpRequest, project_id: int) -> FileResponse:
    project = get_authorized_project(request, project_id)
    job = exporting.get_latest_export_job(project)
    if not (job and job.done and job.result):
        raise Http404
    activity.log_activity(project, request.user, "downloaded the project's archive")
    name = f"{slugify(project.name, allow_unicode=True) or 'project'}-{job.created_at:%Y-%m-%d}.tailor.zip"
    return FileResponse(storage.get_storage_path(job.result["file"]).open("rb"), as_attachment=True, filename=name)


def show_import(request: HttpRequest) -> HttpResponse:
    user, directory = require_project_creator(request), request.session.get(STAGING_SESSION_KEY, "")
    job = staging.find_staging_job(directory) if directory else None
    if job:
        return render(request, "archive/import.html", {"job": job}) if job.active else _show_import_result(request, job)
    manifest = importing.read_staged_manifest(directory) if directory else None
    if manifest is None:
        return render(request, "archive/import.html")
    form = UserMappingForm(user, manifest.users, request.POST if request.method == "POST" else None)
    if form.is_valid():
        importing.enqueue_import(directory, user, form.get_user_ids_by_username())
        return redirect("project_import")
    context = {"manifest": manifest, "vote_count": manifest.row_counts.get("annotations.vote", 0), "form": form}
    return render(request, "archive/import.html", context)


@require_POST
def upload_archive(request: HttpRequest) -> HttpResponse:
    require_project_creator(request)
    _clear_staged_import(request)
    with report_input_errors(request):
        request.session[STAGING_SESSION_KEY] = importing.stage_archive(
            UploadForm(request.POST, request.FILES).get_validated_file()
        )
    return redirect("project_import")


@require_POST
def discard_archive(request: HttpRequest) -> HttpResponse:
    require_project_creator(request)
    _clear_staged_import(request)
    return redirect("project_import")


def _show_import_result(request: HttpRequest, job: Job) -> HttpResponse:
    _clear_staged_import(request)
    if not job.done:
        messages.error(request, f"Nothing was imported. {job.error}")
        return render(request, "archive/import.html")
    messages.success(
        request, "The project is imported. Anyone with a new account needs a password link from a site admin."
    )
    return redirect("project", job.result)


def _clear_staged_import(request: HttpRequest) -> None:
    """A queued or running import keeps its directory."""
    if directory := request.session.pop(STAGING_SESSION_KEY, None):
        job = staging.find_staging_job(directory)
        if not (job and job.active):
            staging.discard_staging_directory(directory)
