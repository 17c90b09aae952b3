"""Uploading, previewing, accepting and downloading a dataset."""

from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from linkage.forms.data import ReadOptionsForm, UploadForm
from linkage.models import Dataset
from linkage.services import activity
from linkage.services.datasets import originals, records, uploads
from linkage.storage import files as storage
from linkage.views.access import get_authorized_project, get_request_user
from linkage.views.responses import report_input_errors

PREVIEW_ROW_COUNT = 12


@require_POST
def submit_upload(request: HttpRequest, project_id: int, side: str) -> HttpResponse:
    project = get_authorized_project(request, project_id)
    form, destination = UploadForm(request.POST, request.FILES), reverse("data", args=[project.pk])
    with report_input_errors(request):
        draft = uploads.upload_draft(project, side, form.get_validated_file(), get_request_user(request))
        destination = draft.get_absolute_url()
    return HttpResponseClientRedirect(destination) if "HX-Request" in request.headers else redirect(destination)


def show_dataset(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponse:
    dataset = _get_dataset(request, project_id, dataset_id)
    form = None if dataset.version else ReadOptionsForm(dataset, request.POST or None)
    if form and form.is_valid():
        uploads.reparse_draft(dataset, form.get_read_options(), form.get_id_column())
        return redirect(dataset)
    context = {
        "project": dataset.project,
        "dataset": dataset,
        "form": form,
        "previous": uploads.get_previous_version(dataset),
        "is_unparsed": dataset.job and not dataset.job.done,
        "rows": records.scan_raw_cells(dataset).head(PREVIEW_ROW_COUNT).collect().rows()
        if dataset.records_file
        else [],
    }
    return render(request, "data/dataset.html", context)


@require_POST
def submit_draft(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponse:
    draft = _get_dataset(request, project_id, dataset_id)
    form = ReadOptionsForm(draft, request.POST)
    if not draft.version and "id_column" in request.POST and form.has_changed():
        messages.info(request, "You changed how the file is read. Check the preview once more.")
        return show_dataset(request, project_id, dataset_id)
    with report_input_errors(request):
        uploads.accept_draft(draft, get_request_user(request), keep_labels="keep_labels" in request.POST)
        return redirect("data", project_id)
    return redirect(draft)


@require_POST
def remove_draft(request: HttpRequest, project_id: int, dataset_id: int) -> HttpResponse:
    uploads.discard_draft(_get_dataset(request, project_id, dataset_id))
    return redirect("data", project_id)


def download_original(request: HttpRequest, project_id: int, dataset_id: int) -> FileResponse:
    dataset = _get_dataset(request, project_id, dataset_id)
    activity.log_activity(dataset.project, get_request_user(request), "downloaded an uploaded file", dataset.name)
    file = storage.get_storage_path(dataset.upload_file).open("rb")
    return FileResponse(
        file, as_attachment=True, filename=originals.get_download_name(dataset), content_type="application/octet-stream"
    )


def _get_dataset(request: HttpRequest, project_id: int, dataset_id: int) -> Dataset:
    return get_object_or_404(get_authorized_project(request, project_id).datasets.select_related("job"), pk=dataset_id)
