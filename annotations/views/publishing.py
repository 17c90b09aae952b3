from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from annotations.forms.publishing import PublishingForm
from annotations.services.publishing import previews, publication
from linkage.services.runs.rollback_points import RETAINED_POINT_COUNT, get_rollback_points
from linkage.views.access import get_authorized_project, get_authorized_run, get_request_user
from linkage.views.responses import get_page, report_input_errors


def manage_publishing(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_authorized_project(request, project_id)
    form = PublishingForm(
        request.POST if request.method == "POST" else None, initial={"requires_publishing": project.requires_publishing}
    )
    if form.is_valid():
        is_required = form.cleaned_data["requires_publishing"]
        publication.set_publishing_requirement(project, get_request_user(request), is_required)
        messages.success(request, "Saved.")
        return redirect("publishing", project_id)
    context = {
        "project": project,
        "form": form,
        "job": publication.get_latest_job(project),
        "held_runs": project.runs.held().order_by("-pk"),
        "rollback_points": get_rollback_points(project).select_related("run"),
        "retained_point_count": RETAINED_POINT_COUNT,
    }
    return render(request, "publishing/publishing.html", context)


def show_preview(request: HttpRequest, project_id: int, run_id: int | str) -> HttpResponse:
    """POST computes the preview again."""
    run = get_authorized_run(request, project_id, run_id)
    if not run.is_held:
        return redirect(run)
    if request.method == "POST":
        with report_input_errors(request):
            publication.start_preview(run, get_request_user(request))
        return redirect("run_preview", project_id, run.pk)
    job, preview = publication.get_latest_job(run.project), previews.load_preview(run)
    context: dict[str, Any] = {"project": run.project, "run": run, "preview": preview}
    if job and job.arguments.get("run_id") == run.pk:
        context["job"] = job
    if preview:
        change = next((name for name in preview.change_counts if name == request.GET.get("show")), None)
        page = get_page(request, previews.scan_entity_changes(run, change))
        context |= {
            "is_outdated": previews.is_preview_outdated(run, preview),
            "selected": {change: True},
            "change": change,
            "page": page,
            "changes": previews.load_entity_changes(run, list(page)),
        }
    return render(request, "publishing/preview.html", context)


@require_POST
def submit_publication(request: HttpRequest, project_id: int, run_id: int | str) -> HttpResponse:
    run = get_authorized_run(request, project_id, run_id)
    with report_input_errors(request):
        publication.start_publication(run, get_request_user(request))
    return redirect("publishing", project_id)


@require_POST
def submit_rollback(request: HttpRequest, project_id: int, run_id: int | str) -> HttpResponse:
    run = get_authorized_run(request, project_id, run_id)
    with report_input_errors(request):
        publication.start_rollback(run, get_request_user(request))
    return redirect("publishing", project_id)
