from typing import Any

import polars as pl
from django.contrib import messages
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotations.forms.studio import RequirementForm, ThresholdForm
from annotations.models import NameEvaluation
from annotations.services.studio import configurations, evaluations, items
from annotations.views.studio.access import get_owned_items
from linkage.engine.io.yaml_settings import dump_yaml
from linkage.engine.names.config import EntityType
from linkage.engine.names.evaluation import build_scored_rows
from linkage.engine.names.matcher import Matcher
from linkage.presenters import charts
from linkage.views import responses
from linkage.views.responses import get_page

MAX_COMPARED_EVALUATIONS = 4


def show_name_evaluation(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(get_owned_items(request, NameEvaluation), pk=pk)
    context: dict[str, Any] = {"evaluation": row, "gold_file": row.gold_file}
    if row.result:
        gold_evaluation = evaluations.load_gold_evaluation(row)
        curve, form = gold_evaluation.curve, RequirementForm(request.GET if "least" in request.GET else None)
        choices = {"Best F1": curve.find_best_f1()}
        if form.is_valid():
            metric, min_percent = form.cleaned_data["measure"], form.cleaned_data["least"]
            find_threshold = curve.find_point_for_precision if metric == "precision" else curve.find_point_for_recall
            choices[f"{metric.capitalize()} of {min_percent:g}% or more"] = find_threshold(min_percent / 100)
        shows_false_negatives = request.GET.get("errors") == "missed"
        context |= {
            "points": curve.sample_points(),
            "best": choices["Best F1"],
            "choices": choices,
            "form": form,
            "breakdown": gold_evaluation.breakdown,
            "missed": shows_false_negatives,
            "page": get_page(
                request,
                (gold_evaluation.false_negatives if shows_false_negatives else gold_evaluation.false_positives).lazy(),
            ),
        }
    return render(request, "studio/evaluation.html", context)


def explain_gold_pair(request: HttpRequest, pk: int, line: int) -> HttpResponse:
    row = _get_finished_evaluation(request, pk)
    matching_rows = (
        items.scan_item_table(row, "scored").filter(pl.col("line").cast(pl.String) == str(line)).collect().to_dicts()
    )
    if not matching_rows:
        raise Http404
    names = {key: matching_rows[0][key] for key in ("name1", "name2", "lang1", "lang2")}
    entity_type = EntityType(row.gold_file.result["entity_type"])
    context = {
        "evaluation": row,
        "pair": matching_rows[0],
        "explanation": Matcher(entity_type, row.config).explain(**names),
        "fields": names | {"entity_type": entity_type.value},
    }
    return render(request, "studio/pair.html", context)


def compare_name_evaluations(request: HttpRequest) -> HttpResponse:
    requested_ids = [pk for pk in request.GET.getlist("evaluation") if pk.isdecimal() and len(pk) < 10]
    rows = list(
        get_owned_items(request, NameEvaluation).filter(pk__in=requested_ids, result__has_key="counts").order_by("pk")
    )
    if not 2 <= len(rows) <= MAX_COMPARED_EVALUATIONS:
        messages.error(request, f"Tick from 2 to {MAX_COMPARED_EVALUATIONS} evaluations to compare.")
        return redirect("studio_evaluate")
    gold_evaluations = [evaluations.load_gold_evaluation(row) for row in rows]
    lines: dict[str, Any] = {
        f"{number}. {row}": [(point.threshold, point.counts.f1) for point in gold_evaluation.curve.sample_points()]
        for number, (row, gold_evaluation) in enumerate(zip(rows, gold_evaluations, strict=True), 1)
    }
    breakdowns = [gold_evaluation.breakdown for gold_evaluation in gold_evaluations]
    context = {
        "rows": rows,
        "chart": charts.build_line_chart(
            "F1 at each threshold", lines, charts.Axis("Threshold"), charts.Axis("F1", format=charts.format_percent)
        ),
        "breakdown": {
            name: [breakdown.get(name) for breakdown in breakdowns]
            for named_breakdown in breakdowns
            for name in named_breakdown
        },
    }
    if len(rows) == 2 and rows[0].gold_file_id == rows[1].gold_file_id:
        context["page"] = get_page(request, evaluations.scan_disagreements(*rows))
    return render(request, "studio/side_by_side.html", context)


def download_name_scores(request: HttpRequest, pk: int) -> FileResponse:
    row = _get_finished_evaluation(request, pk)
    return responses.build_table_response(
        build_scored_rows(evaluations.load_gold_pairs(row.gold_file), evaluations.load_gold_evaluation(row)), "scores"
    )


def download_evaluated_configuration(request: HttpRequest, pk: int) -> FileResponse:
    return responses.build_text_response(dump_yaml(_get_finished_evaluation(request, pk).config), "configuration.yaml")


@require_POST
def save_threshold_configuration(request: HttpRequest, pk: int) -> HttpResponse:
    row, form = _get_finished_evaluation(request, pk), ThresholdForm(request.POST)
    if not form.is_valid():
        return redirect(row)
    name = f"{row} at {form.cleaned_data['threshold']:g}"
    return redirect(
        configurations.create_match_configuration(row.owner, name, row.config.model_copy(update=form.cleaned_data))
    )


@require_POST
def delete_name_evaluation(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(get_owned_items(request, NameEvaluation), pk=pk)
    items.delete_item(row)
    return redirect(row.gold_file)


def _get_finished_evaluation(request: HttpRequest, pk: int) -> NameEvaluation:
    return get_object_or_404(get_owned_items(request, NameEvaluation), pk=pk, result__has_key="counts")
