from typing import cast

from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from annotations.services.planning.samples import summarize_groups
from annotations.services.results import downloads, reporting
from annotations.services.results.entities import CurrentResult
from annotations.services.review.context import load_review_context
from annotations.services.statistics.progress import get_review_progress
from annotations.views.results.access import render_result_page, require_result
from linkage.engine.io.writers import CONTENT_TYPES, TableFormat
from linkage.storage import files as storage
from linkage.views.access import get_authorized_project, get_request_user
from linkage.views.responses import report_input_errors


@require_result
def show_downloads(request: HttpRequest, result: CurrentResult) -> HttpResponse:
    project = result.project
    if request.method == "POST":
        with report_input_errors(request):
            kind, file_format = request.POST.get("kind", ""), request.POST.get("format", "")
            download = downloads.request_download(result, get_request_user(request), kind, file_format)
            if not download.job:
                return redirect("download", project.pk, download.pk)
        return redirect("downloads", project.pk)
    job_downloads = project.downloads.exclude(job=None).select_related("job").order_by("-pk")
    return render_result_page(
        request,
        result,
        "downloads",
        kinds=downloads.get_download_kinds(result),
        downloads=job_downloads,
        review=get_review_progress(load_review_context(project)),
    )


def send_download(request: HttpRequest, project_id: int, download_id: int) -> FileResponse:
    download = get_object_or_404(get_authorized_project(request, project_id).downloads, pk=download_id)
    if not storage.get_storage_path(download.file).exists():
        raise Http404
    return FileResponse(
        storage.get_storage_path(download.file).open("rb"),
        as_attachment=True,
        filename=downloads.get_download_file_name(download),
        content_type=CONTENT_TYPES[cast(TableFormat, download.format)],
    )


@require_result
def show_report(request: HttpRequest, result: CurrentResult) -> HttpResponse:
    context = reporting.build_report_context(
        result, get_request_user(request), request.POST.get("retry", ""), request.GET.getlist("column")
    )
    context["bulk_decisions"] = summarize_groups(list(result.project.pattern_groups.exclude(match=None)))
    return (
        redirect(request.get_full_path())
        if request.method == "POST"
        else render_result_page(request, result, "report", **context)
    )
