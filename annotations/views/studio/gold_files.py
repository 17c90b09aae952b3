from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotations.forms.studio import GoldUploadForm, SendForm, StudioForm
from annotations.models import GoldFile, GoldSet, NameEvaluation
from annotations.services.studio import evaluations, gold_files, items, labelling
from annotations.views.studio.access import get_owned_items
from linkage.engine.errors import InputError
from linkage.views import responses
from linkage.views.access import require_project_creator
from linkage.views.responses import get_page, report_input_errors


def manage_gold_files(request: HttpRequest) -> HttpResponse:
    user = require_project_creator(request)
    if request.method == "POST":
        form = GoldUploadForm(user, request.POST, request.FILES)
        with report_input_errors(request):
            return redirect(gold_files.create_gold_file(user, form.get_validated_file(), form.get_configuration()))
    past_evaluations = get_owned_items(request, NameEvaluation).select_related("gold_file", "job")
    context = {
        "form": GoldUploadForm(user),
        "gold_files": get_owned_items(request, GoldFile).select_related("job"),
        "gold_sets": GoldSet.objects.filter(project__in=SendForm(user).projects)
        .exclude(method="")
        .select_related("project"),
        "page": get_page(request, past_evaluations),
    }
    return render(request, "studio/gold_files.html", context)


def show_gold_file(request: HttpRequest, pk: int) -> HttpResponse:
    gold_file = get_object_or_404(get_owned_items(request, GoldFile), pk=pk)
    form = StudioForm(gold_file.owner, request.POST if request.method == "POST" else None)
    if form.is_bound:
        with report_input_errors(request):
            return redirect(evaluations.start_name_evaluation(gold_file, form.get_configuration()))
    past_evaluations = gold_file.evaluations.select_related("gold_file", "job")
    context = {
        "gold_file": gold_file,
        "form": form,
        "page": get_page(request, past_evaluations),
        "send_form": SendForm(gold_file.owner),
        "answers": gold_file.project_id and labelling.count_pairs_by_status(gold_file),
    }
    return render(request, "studio/gold_file.html", context)


def download_gold_file(request: HttpRequest, pk: int) -> HttpResponseBase:
    gold_file = _get_parsed_gold_file(request, pk)
    with report_input_errors(request):
        return responses.build_table_response(labelling.build_labelled_table(gold_file), "gold")
    return redirect(gold_file)


@require_POST
def send_blank_pairs(request: HttpRequest, pk: int) -> HttpResponse:
    gold_file = _get_parsed_gold_file(request, pk)
    form = SendForm(gold_file.owner, request.POST)
    with report_input_errors(request):
        if not form.is_valid():
            raise InputError("Choose a project of which you are an admin.")
        labelling.send_pairs_for_review(gold_file, form.cleaned_data["project"])
    return redirect(gold_file)


@require_POST
def stop_blank_pair_review(request: HttpRequest, pk: int) -> HttpResponse:
    gold_file = _get_parsed_gold_file(request, pk)
    labelling.withdraw_blank_pairs(gold_file)
    return redirect(gold_file)


@require_POST
def collect_blank_pair_labels(request: HttpRequest, pk: int) -> HttpResponse:
    gold_file = _get_parsed_gold_file(request, pk)
    with report_input_errors(request):
        return redirect(
            gold_files.create_gold_file_from_table(
                gold_file.owner, f"{gold_file}, labelled", labelling.build_labelled_table(gold_file)
            )
        )
    return redirect(gold_file)


@require_POST
def delete_gold_file(request: HttpRequest, pk: int) -> HttpResponse:
    gold_file = get_object_or_404(get_owned_items(request, GoldFile), pk=pk)
    labelling.withdraw_blank_pairs(gold_file)
    items.delete_item(gold_file)
    return redirect("studio_evaluate")


def _get_parsed_gold_file(request: HttpRequest, pk: int) -> GoldFile:
    return get_object_or_404(get_owned_items(request, GoldFile), pk=pk, result__has_key="pairs")
