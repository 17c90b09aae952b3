from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from linkage.forms.runs import ExperimentForm
from linkage.models import Truth
from linkage.presenters.experiments import build_run_comparison
from linkage.services.runs import experiments, previews
from linkage.views.access import get_authorized_project, get_request_user
from linkage.views.responses import report_input_errors


def manage_experiments(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_authorized_project(request, project_id)
    if datasets := project.get_current_datasets():
        # Searcher variants use the inferred blocking keys, so their inference starts before the form is submitted.
        previews.ensure_preview_job(project, datasets)
    form = ExperimentForm(project, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with report_input_errors(request):
            name, variants = form.get_experiment_name(), form.build_variants()
            return redirect(experiments.start_experiment(project, get_request_user(request), name, variants))
    context = {
        "project": project,
        "form": form,
        "experiments": project.experiments.prefetch_related("runs").order_by("-pk"),
        "datasets": datasets,
    }
    return render(request, "experiments/experiments.html", context)


def show_experiment(request: HttpRequest, project_id: int, experiment_id: int) -> HttpResponse:
    project = get_authorized_project(request, project_id)
    experiment = get_object_or_404(project.experiments, pk=experiment_id)
    runs = list(experiment.runs.select_related("job").prefetch_related("input_datasets").order_by("pk"))
    context = {
        "project": project,
        "experiment": experiment,
        "job": runs[0].job if runs else None,
        "failed_runs": sorted((run for run in runs if run.error), key=lambda run: run.error),
    }
    finished_runs = [run for run in runs if run.finished_at]
    context |= build_run_comparison(finished_runs, Truth.objects.filter(project=project).first())
    return render(request, "experiments/experiment.html", context)


@require_POST
def remove_experiment(request: HttpRequest, project_id: int, experiment_id: int) -> HttpResponse:
    experiment = get_object_or_404(get_authorized_project(request, project_id).experiments, pk=experiment_id)
    with report_input_errors(request):
        experiments.delete_experiment(experiment)
    return redirect("experiments", project_id)
