"""When to stop: the errors that remain, and what more review would remove."""

from typing import Any

import numpy as np
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from annotations.services.evaluation import reference_sets
from annotations.services.evaluation.run_evaluation import WITH_REVIEW
from annotations.services.planning.stopping import MIN_F1_GAIN, StoppingEstimate, estimate_remaining_errors
from annotations.services.statistics.team import compute_team_statistics
from annotations.views.access import begin_review_request
from linkage.models import Role
from linkage.presenters import charts
from linkage.views.thresholds import DEFAULT_SECONDS_PER_VOTE

FORECAST_HOURS = (0.25, 1, 2, 4, 8, 16)
CHART_POINT_COUNT = 60


@require_GET
def show_stopping_estimate(request: HttpRequest, project_id: int) -> HttpResponse:
    review, user = begin_review_request(request, project_id, Role.ADMIN)
    context: dict[str, Any] = {"project": review.project, "review": review}
    if run := review.run:
        team = compute_team_statistics(review)
        seconds_per_vote = team.seconds_per_vote or DEFAULT_SECONDS_PER_VOTE
        estimate = estimate_remaining_errors(review, run, seconds_per_vote)
        step_hours = [*(hours for hours in FORECAST_HOURS if hours < estimate.total_hours), estimate.total_hours]
        context |= reference_sets.evaluate_on_best_reference(run, user, request.GET.get("retry", "")) | {
            "team": team,
            "min_f1_gain": MIN_F1_GAIN,
            "seconds_per_vote": seconds_per_vote,
            "estimate": estimate,
            "next_hour": estimate.forecast_review(1),
            "steps": [estimate.forecast_review(hours) for hours in step_hours],
            "chart": _build_error_chart(estimate),
        }
        if evaluation := context.get("evaluation"):
            counts = next(row.counts for row in evaluation.metric_rows if row.name == WITH_REVIEW)
            context |= {"measured": counts, "measured_errors": counts.fp + counts.fn}
    return render(request, "planning/stopping.html", context)


def _build_error_chart(estimate: StoppingEstimate) -> charts.Chart:
    points = [
        (hours, estimate.forecast_review(hours).removed_errors)
        for hours in np.linspace(0, estimate.total_hours, CHART_POINT_COUNT).tolist()
    ]
    return charts.build_line_chart(
        "Errors removed by hours of review",
        {"In the order of the queue": points},
        charts.Axis("Hours of review", 0, estimate.total_hours),
        charts.Axis("Errors removed", 0, max(points[-1][1], 1)),
    )
