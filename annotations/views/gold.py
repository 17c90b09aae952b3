from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotations.forms.evaluation import FreezeForm, LabelFileForm, NamePairsForm
from annotations.models import GoldSet
from annotations.services.gold import freezing, tables
from annotations.services.labels.queries import count_gold_labels
from annotations.services.studio import gold_files
from linkage.engine.errors import InputError
from linkage.engine.io.writers import CONTENT_TYPES
from linkage.services import activity
from linkage.storage import files as storage
from linkage.views import responses
from linkage.views.access import get_authorized_project, get_request_user
from linkage.views.responses import report_input_errors


def show_gold_sets(request: HttpRequest, project_id: int) -> HttpResponseBase:
    project = get_authorized_project(request, project_id)
    form = FreezeForm(request.POST or None)
    if form.is_valid():
        with report_input_errors(request):
            return redirect(freezing.freeze_gold_set(project, get_request_user(request), form.cleaned_data["name"]))
    context = {
        "project": project,
        "form": form,
        "import_form": LabelFileForm(),
        "label_count": count_gold_labels(project),
        "gold_sets": project.gold_sets.select_related("created_by", "job"),
        "imports": project.label_imports.select_related("created_by", "job"),
    }
    return render(request, "gold/gold_sets.html", context)


def show_gold_set(request: HttpRequest, project_id: int, number: int) -> HttpResponseBase:
    gold_set = get_object_or_404(get_authorized_project(request, project_id).gold_sets, number=number)
    return _render_gold_set(request, gold_set, NamePairsForm(gold_set))


def send_gold_table(
    request: HttpRequest, project_id: int, number: int, table: str, file_format: str
) -> HttpResponseBase:
    gold_set = _get_frozen_gold_set(request, project_id, number)
    if (table, file_format) == ("method", "txt"):
        return responses.build_text_response(gold_set.method, f"gold-{number}-method.txt")
    if table not in tables.GOLD_TABLE_BUILDERS or file_format not in CONTENT_TYPES:
        raise Http404
    with report_input_errors(request):
        stem, workbook = f"gold-{number}-{table}", storage.get_storage_path(tables.get_workbook_file(gold_set, table))
        if file_format == "xlsx" and workbook.exists():
            response = responses.build_file_response(workbook.open("rb"), stem, "xlsx")
        else:
            response = responses.build_table_response(tables.GOLD_TABLE_BUILDERS[table](gold_set), stem, file_format)
        activity.log_activity(gold_set.project, request.user, "downloaded a gold set", f"{gold_set}: {table}")
        return response
    return redirect(gold_set)


@require_POST
def send_name_pairs(request: HttpRequest, project_id: int, number: int) -> HttpResponseBase:
    """Send the six-column name-pair file, or add it to the user's name studio. An htmx request gets its row count."""
    gold_set = _get_frozen_gold_set(request, project_id, number)
    form, user = NamePairsForm(gold_set, request.POST), get_request_user(request)
    names = tables.build_name_pair_table(gold_set, **form.get_table_options()) if form.is_valid() else None
    if "HX-Request" in request.headers:
        counts = {} if names is None else {"row_count": len(names), "omitted_count": gold_set.label_count - len(names)}
        return render(request, "gold/name_pair_count.html", {"gold_set": gold_set} | counts)
    if names is not None:
        with report_input_errors(request):
            if names.is_empty():
                raise InputError("No pair has a value in those columns on both sides. Choose others.")
            activity.log_activity(gold_set.project, user, "downloaded a gold set", f"{gold_set}: name pairs")
            if "studio" in request.POST and user.has_perm("linkage.add_project"):
                title = f"{gold_set.project}, gold set {number}"
                return redirect(gold_files.create_gold_file_from_table(user, title, names))
            return responses.build_table_response(names, f"gold-{number}-names")
    return _render_gold_set(request, gold_set, form)


def _get_frozen_gold_set(request: HttpRequest, project_id: int, number: int) -> GoldSet:
    return get_object_or_404(get_authorized_project(request, project_id).gold_sets.exclude(method=""), number=number)


def _render_gold_set(request: HttpRequest, gold_set: GoldSet, form: NamePairsForm) -> HttpResponseBase:
    return render(request, "gold/gold_set.html", {"project": gold_set.project, "gold_set": gold_set, "form": form})
