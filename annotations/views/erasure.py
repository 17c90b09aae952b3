"""Finding records to erase, the preview, and the receipt. A receipt stays readable while the project is closed."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from annotations.forms.erasure import SearchForm, SelectionForm
from annotations.presenters.erasure import build_count_rows, build_record_rows, format_record_key
from annotations.services.erasure import lifecycle, search
from annotations.services.erasure.copies import list_unreachable_copies
from annotations.services.erasure.scope import find_scope
from linkage.models import Project
from linkage.services.datasets import records
from linkage.services.datasets.record_keys import RecordKey
from linkage.views.access import check_membership, get_authorized_project, get_request_user
from linkage.views.responses import get_page, report_input_errors


def show_erasures(request: HttpRequest, project_id: int) -> HttpResponse:
    project, form = check_membership(request, project_id).project, SearchForm(request.POST or None)
    erasures = project.erasures.select_related("job", "created_by").order_by("-pk")
    context = {"project": project, "form": form, "page": get_page(request, erasures)}
    if form.is_valid():
        matches = search.search_all_versions(get_authorized_project(request, project_id), form.cleaned_data["query"])
        context |= {"found_rows": build_record_rows(matches), "is_truncated": len(matches) == search.MAX_RESULT_COUNT}
    return render(request, "erasure/erasures.html", context)


def show_preview(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_authorized_project(request, project_id)
    scope = find_scope(project, _get_selected_keys(request, project))
    context = {
        "project": project,
        "keys": sorted(map(format_record_key, scope.keys)),
        "erased_rows": build_record_rows(scope.stored_records),
        "found_rows": build_record_rows(search.find_related_records(scope)),
        "count_rows": build_count_rows(scope.count_contents()),
        "copies": list_unreachable_copies(project),
    }
    return render(request, "erasure/preview.html", context)


@require_POST
def submit_erasure(request: HttpRequest, project_id: int) -> HttpResponse:
    project, form = check_membership(request, project_id).project, SelectionForm(request.POST)
    keys = form.cleaned_data["records"] if form.is_valid() else []
    if keys and len(keys) != form.cleaned_data["previewed_count"]:
        messages.info(request, "You ticked more records, so nothing was erased yet. Check the preview once more.")
        return show_preview(request, project_id)
    with report_input_errors(request):
        return redirect(lifecycle.request_erasure(project, get_request_user(request), keys))
    return redirect("erasures", project.pk)


def show_erasure(request: HttpRequest, project_id: int, erasure_id: int) -> HttpResponse:
    """A POST resumes a failed erasure. An htmx request gets only the progress."""
    project = check_membership(request, project_id).project
    erasure = get_object_or_404(project.erasures.select_related("job", "created_by"), pk=erasure_id)
    if request.method == "POST":
        lifecycle.resume_erasures(project)
        return redirect(erasure)
    is_active = erasure.status in ("queued", "running")
    if "HX-Request" in request.headers:
        return render(request, "jobs/status.html", {"job": erasure.job}) if is_active else HttpResponseClientRefresh()
    context = {
        "project": project,
        "erasure": erasure,
        "is_active": is_active,
        "count_rows": build_count_rows(erasure.receipt),
        "copies": list_unreachable_copies(project),
    }
    return render(request, "erasure/erasure.html", context)


def _get_selected_keys(request: HttpRequest, project: Project) -> list[RecordKey]:
    form = SelectionForm(request.POST or request.GET)
    if not form.is_valid():
        return []
    selection = form.cleaned_data
    if selection["entity"] is not None:
        return search.load_entity_keys(project, [selection["entity"]])
    if dataset := project.datasets.exclude(version=None).filter(pk=selection["dataset"]).first():
        selected_records = records.load_records_by_row(dataset, [selection["row"] or 0]).values()
        return [(dataset.side, record.key) for record in selected_records]
    return selection["records"]
