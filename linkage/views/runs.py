from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from linkage.engine.progress import STAGE_PROGRESS_RANGES
from linkage.forms import methods
from linkage.forms.runs import StartRunForm
from linkage.models import Run
from linkage.presenters import charts, run_charts
from linkage.services import activity
from linkage.services.runs import learning_curve, lifecycle, outputs
from linkage.views.access import get_authorized_project, get_authorized_run, get_request_user
from linkage.views.responses import get_page, report_input_errors


def manage_runs(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_authorized_project(request, project_id)
    form = StartRunForm(project, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with report_input_errors(request):
            return redirect(
                lifecycle.start_run(project, get_request_user(request), form.get_config(), form.get_run_name())
            )
    runs = project.runs.filter(Q(purpose=Run.Purpose.MATCHING) | Q(pk=project.current_run_id))
    runs = runs.select_related("job").prefetch_related("input_datasets").order_by("-pk")
    context = {
        "project": project,
        "form": form,
        "datasets": project.get_current_datasets(),
        "page": get_page(request, runs),
    }
    return render(request, "runs/runs.html", context)


def show_run(request: HttpRequest, project_id: int, run_id: int | str) -> HttpResponse:
    run = get_authorized_run(request, project_id, run_id, finished=False)
    if not run.finished_at:
        return render(request, "runs/unfinished.html", {"project": run.project, "run": run})
    config = outputs.get_run_config(run)
    seconds = run.summary["seconds"]
    stage_bars = [
        charts.Bar(stage.capitalize(), seconds[stage], f"{seconds[stage]:.2f} s")
        for stage in STAGE_PROGRESS_RANGES
        if stage in seconds
    ]
    context = {
        "project": run.project,
        "run": run,
        "histogram": run_charts.build_score_histogram(run),
        "learning": learning_curve.get_learning_progress(run),
        "config": config,
        "model": methods.get_method_title(type(config.model)),
        "stages": charts.build_bar_chart("Seconds per stage", stage_bars),
    }
    return render(request, "runs/summary.html", context)


def show_model(request: HttpRequest, project_id: int, run_id: int | str) -> HttpResponse:
    run = get_authorized_run(request, project_id, run_id)
    config = outputs.get_run_config(run)
    diagnostics = outputs.load_fitted_model(run).drawings(config.fields)
    context = {
        "project": run.project,
        "run": run,
        "title": methods.get_method_title(type(config.model)),
        "description": methods.get_method_description(type(config.model)),
        "diagnostics": [run_charts.build_diagnostic_chart(diagnostic) for diagnostic in diagnostics],
    }
    return render(request, "runs/model.html", context)


@require_POST
def submit_adoption(request: HttpRequest, project_id: int, run_id: int | str) -> HttpResponse:
    run = get_authorized_run(request, project_id, run_id)
    with report_input_errors(request):
        return redirect(lifecycle.adopt_run(run, get_request_user(request)))
    return redirect(run)


@require_POST
def remove_run(request: HttpRequest, project_id: int, run_id: int | str) -> HttpResponse:
    run = get_authorized_run(request, project_id, run_id, finished=False)
    with report_input_errors(request):
        lifecycle.delete_run(run)
        activity.log_activity(run.project, get_request_user(request), "deleted a run", str(run))
        messages.success(request, f"{run} was deleted. Its labels stay with the project.")
    return redirect("runs", project_id)
