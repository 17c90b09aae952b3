from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from linkage.forms.projects import DeleteProjectForm, NewProjectForm, ProjectSettingsForm
from linkage.models import Dataset, Membership, Project, Role, Run
from linkage.presenters import run_charts
from linkage.services.projects import lifecycle as projects
from linkage.services.runs import learning_curve
from linkage.views.access import (
    get_authorized_membership,
    get_authorized_project,
    get_request_user,
    require_project_creator,
)


def show_home(request: HttpRequest) -> HttpResponse:
    memberships = Membership.objects.filter(user=get_request_user(request)).select_related("project__current_run")
    memberships = memberships.prefetch_related("project__sources")
    return render(request, "projects/home.html", {"memberships": memberships.order_by("-project")})


def add_project(request: HttpRequest) -> HttpResponse:
    user, form = require_project_creator(request), NewProjectForm(request.POST or None)
    if form.is_valid():
        return redirect("data", projects.create_project(user, **form.cleaned_data).pk)
    return render(request, "projects/new.html", {"form": form})


def show_project(request: HttpRequest, project_id: int) -> HttpResponse:
    membership = get_authorized_membership(request, project_id, Role.ANNOTATOR)
    if not membership.is_admin:
        return redirect("review", project_id)
    project = membership.project
    datasets, run = project.get_current_datasets(), project.current_run
    latest_run = project.runs.exclude(purpose=Run.Purpose.EXPERIMENT).select_related("job").order_by("pk").last()
    latest_matching_run = project.runs.finished().filter(purpose=Run.Purpose.MATCHING).order_by("pk").last()
    context = {
        "project": project,
        "datasets": datasets,
        "is_partly_uploaded": not datasets and project.datasets.filter(version__gt=0).exists(),
        "run": run,
        "unfinished_run": latest_run if latest_run and not latest_run.finished_at else None,
        "held_run": latest_matching_run if latest_matching_run and latest_matching_run.is_held else None,
        "step": _get_next_step(datasets, run),
        "histogram": run_charts.build_score_histogram(run) if run else None,
        "learning": learning_curve.get_learning_progress(run) if run else None,
    }
    return render(request, "projects/overview.html", context)


def _get_next_step(datasets: list[Dataset], run: Run | None) -> str:
    if not datasets:
        return "data"
    if run is None or run.datasets != datasets:
        return "match"
    return "review" if run.summary["possible"] else "download"


def edit_project_settings(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_authorized_project(request, project_id)
    # ModelForm mutates its instance, and a rejected name must not appear in the navigation.
    form = ProjectSettingsForm(request.POST or None, instance=Project.objects.get(pk=project.pk))
    if form.is_valid():
        projects.update_project(project, get_request_user(request), **form.cleaned_data)
        messages.success(request, "Saved.")
        return redirect("project_settings", project.pk)
    return render(
        request,
        "projects/settings.html",
        {"project": project, "form": form, "deletion_form": DeleteProjectForm(project)},
    )


@require_POST
def remove_project(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_authorized_project(request, project_id)
    deletion_form = DeleteProjectForm(project, request.POST)
    if deletion_form.is_valid():
        projects.delete_project(project)
        messages.success(request, f"“{project.name}” was deleted, with its files and labels.")
        return redirect("home")
    context = {"project": project, "form": ProjectSettingsForm(instance=project), "deletion_form": deletion_form}
    return render(request, "projects/settings.html", context)
