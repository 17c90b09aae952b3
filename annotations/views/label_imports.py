"""Previews, applies and undoes label imports."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotations.forms.evaluation import LabelFileForm
from annotations.models import LabelImport
from annotations.services.labels import imports
from annotations.services.labels.imports import ImportCategory
from linkage.services.datasets import records
from linkage.views.access import get_authorized_project, get_request_user
from linkage.views.responses import get_page, report_input_errors


@require_POST
def upload_labels(request: HttpRequest, project_id: int) -> HttpResponse:
    project, form = get_authorized_project(request, project_id), LabelFileForm(request.POST, request.FILES)
    with report_input_errors(request):
        return redirect(
            imports.upload_label_file(
                project, get_request_user(request), form.get_validated_file(), form.cleaned_data["held_out"]
            )
        )
    return redirect("gold_sets", project.pk)


def show_label_import(request: HttpRequest, project_id: int, import_id: int) -> HttpResponse:
    label_import = _get_label_import(request, project_id, import_id)
    context = {
        "project": label_import.project,
        "label_import": label_import,
        "has_effective_labels": imports.has_effective_labels(label_import),
    }
    if label_import.counts:
        problem_categories = [ImportCategory.CONFLICT, ImportCategory.CONTRADICTORY, ImportCategory.UNKNOWN]
        default_category = next(
            (category for category in problem_categories if label_import.counts[category]), ImportCategory.NEW
        )
        selected_category = (
            request.GET["show"] if request.GET.get("show") in label_import.counts else default_category.value
        )
        page = get_page(request, imports.scan_import_pairs(label_import).filter(outcome=selected_category))
        record_keys = [(pair[f"source_{member}"], pair[f"key_{member}"]) for pair in page for member in "ab"]
        records_by_key = records.load_records_by_key(label_import.project.get_review_datasets(), record_keys)
        for pair in page:
            pair |= {member: records_by_key.get((pair[f"source_{member}"], pair[f"key_{member}"])) for member in "ab"}
        context |= {"selected_category": selected_category, "page": page}
    return render(request, "gold/label_import.html", context)


@require_POST
def apply_import(request: HttpRequest, project_id: int, import_id: int) -> HttpResponse:
    label_import = _get_label_import(request, project_id, import_id)
    with report_input_errors(request):
        imports.apply_label_import(
            label_import, get_request_user(request), overwrite_conflicts=request.POST.get("conflicts") == "file"
        )
    return redirect(label_import)


@require_POST
def undo_import(request: HttpRequest, project_id: int, import_id: int) -> HttpResponse:
    return redirect(
        imports.undo_label_import(_get_label_import(request, project_id, import_id), get_request_user(request))
    )


@require_POST
def discard_import(request: HttpRequest, project_id: int, import_id: int) -> HttpResponse:
    label_import = _get_label_import(request, project_id, import_id)
    with report_input_errors(request):
        imports.discard_label_import(label_import)
    return redirect("gold_sets", project_id)


def _get_label_import(request: HttpRequest, project_id: int, import_id: int) -> LabelImport:
    return get_object_or_404(get_authorized_project(request, project_id).label_imports, pk=import_id)
