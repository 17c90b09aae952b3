"""Calibration rounds and control pairs, which check that annotators label consistently."""

from typing import Any

from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from annotations.forms.team import CalibrationForm
from annotations.models import OPEN_STATUSES, Purpose
from annotations.presenters.summaries import summarize_pairs
from annotations.services.review import adjudication, calibration
from annotations.services.review.context import ReviewContext
from annotations.services.review.masking import ColumnMask, get_column_mask
from annotations.services.statistics.calibration import get_calibration_result
from annotations.views.access import begin_review_request
from linkage.models import Role
from linkage.views.responses import get_page, report_input_errors


@require_http_methods(["GET", "POST"])
def manage_calibration(request: HttpRequest, project_id: int) -> HttpResponse:
    review, user = begin_review_request(request, project_id, Role.ADJUDICATOR)
    form = CalibrationForm(request.POST or None)
    if form.is_valid():
        with report_input_errors(request):
            calibration.start_calibration_round(review, user, form.cleaned_data["size"])
        return redirect("calibration", project_id)
    context = _build_result_context(review, user) | {"form": form}
    if progress := calibration.get_round_progress(review):
        pair_count, answer_counts = progress
        users = User.objects.filter(pk__in=answer_counts).order_by("username")
        context |= {"pair_count": pair_count, "participants": [(user, answer_counts[user.pk]) for user in users]}
    return render(request, "team/calibration.html", context)


@require_POST
def close_round(request: HttpRequest, project_id: int) -> HttpResponse:
    calibration.close_calibration_round(*begin_review_request(request, project_id, Role.ADJUDICATOR))
    return redirect("calibration", project_id)


@require_GET
def show_calibration_result(request: HttpRequest, project_id: int) -> HttpResponse:
    return render(request, "review/calibration.html", _build_result_context(*begin_review_request(request, project_id)))


@require_GET
def list_control_pairs(request: HttpRequest, project_id: int) -> HttpResponse:
    review, _ = begin_review_request(request, project_id, Role.ADJUDICATOR)
    pairs = review.project.queued_pairs.filter(purpose=Purpose.KNOWN, status__in=OPEN_STATUSES).order_by("-pk")
    page = get_page(request, pairs.prefetch_effective_votes())
    summaries = summarize_pairs(review, list(page), ColumnMask())
    rows = [(pair, summaries[pair.pk]) for pair in page]
    context = {"project": review.project, "review": review, "page": page, "rows": rows}
    return render(request, "team/control_pairs.html", context)


@require_POST
def toggle_control_pair(request: HttpRequest, project_id: int, pair_id: int) -> HttpResponse:
    """Retire the pair if it is a control pair, and otherwise create a control pair from it."""
    review, user = begin_review_request(request, project_id, Role.ADJUDICATOR)
    pair = get_object_or_404(review.project.queued_pairs, pk=pair_id)
    with report_input_errors(request):
        if pair.purpose == Purpose.KNOWN:
            adjudication.retire_control_pair(review, user, pair)
        else:
            adjudication.create_control_pair(review, user, pair)
    return redirect("known_answers", project_id)


def _build_result_context(review: ReviewContext, user: User) -> dict[str, Any]:
    result = get_calibration_result(review, user)
    pair_results = result.pair_results if result else []
    summaries = summarize_pairs(review, [row.pair for row in pair_results], get_column_mask(review, user))
    return {
        "project": review.project,
        "result": result,
        "rows": [(row, summaries[row.pair.pk]) for row in pair_results],
    }
