from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from linkage.forms.runs import ThresholdsForm
from linkage.presenters import run_charts
from linkage.services.runs import lifecycle as runs
from linkage.services.runs import thresholds
from linkage.views.access import get_authorized_run, get_request_user
from linkage.views.responses import report_input_errors

DEFAULT_SECONDS_PER_VOTE = 10


def edit_thresholds(request: HttpRequest, project_id: int, run_id: int | str) -> HttpResponse:
    """GET forecasts the effect of the thresholds; POST applies them."""
    run = get_authorized_run(request, project_id, run_id)
    run_percentages = {name: f"{100 * value:.10g}" for name, value in run.summary["thresholds"].items()}
    form = ThresholdsForm(
        {"seconds": DEFAULT_SECONDS_PER_VOTE} | run_percentages | (request.POST or request.GET).dict()
    )
    context = {"project": run.project, "run": run, "form": form}
    if form.is_valid():
        selected = form.get_thresholds()
        if request.method == "POST":
            with report_input_errors(request):
                return redirect(runs.apply_thresholds(run, get_request_user(request), selected))
        forecast = thresholds.forecast_thresholds(run, selected)
        context |= {
            "forecast": forecast,
            "hours": form.estimate_review_hours(forecast.queue.vote_count),
            "chart": run_charts.build_score_histogram(run, selected),
        }
    return render(request, "runs/thresholds.html", context)
