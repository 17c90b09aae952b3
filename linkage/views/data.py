"""The Data page: each source's datasets, and the fields that are compared."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from linkage.engine.errors import InputError
from linkage.forms.fields import FieldsForm
from linkage.models import Project
from linkage.services.datasets.sources import get_next_source_key
from linkage.services.maintenance import sample_project
from linkage.services.runs import configurations, previews
from linkage.services.runs.lifecycle import start_run
from linkage.views.access import get_authorized_project, get_request_user
from linkage.views.responses import report_input_errors


def show_data(request: HttpRequest, project_id: int) -> HttpResponse:
    return _render_data_page(request, get_authorized_project(request, project_id))


@require_POST
def save_fields(request: HttpRequest, project_id: int) -> HttpResponse:
    """Save any corrections to the inferred fields, and start a run if `run` is posted."""
    project, user = get_authorized_project(request, project_id), get_request_user(request)
    datasets = project.get_current_datasets()
    preview = previews.ensure_preview_job(project, datasets).result if datasets else None
    form = FieldsForm(project, datasets, preview, request.POST) if preview else None
    if form is None or form.is_stale():
        messages.error(request, "The fields have changed since this page was opened. Check them again.")
        return redirect("data", project.pk)
    try:
        if changes := form.get_changes():
            configurations.update_project_config(project, user, changes)
    except InputError as error:
        messages.error(request, str(error))
        return _render_data_page(request, project, request.POST)
    with report_input_errors(request):
        if "run" in request.POST:
            return redirect(start_run(project, user))
        messages.success(request, "The fields are saved.")
    return redirect("data", project.pk)


def _render_data_page(request: HttpRequest, project: Project, posted: QueryDict | None = None) -> HttpResponse:
    all_datasets = list(project.datasets.order_by("-version"))
    sources = [
        (
            source,
            [dataset for dataset in all_datasets if dataset.side == source.key and dataset.version],
            next((dataset for dataset in all_datasets if dataset.side == source.key and not dataset.version), None),
        )
        for source in project.sources.all()
    ]
    generation_job = sample_project.find_unfinished_generation(project)
    context: dict[str, Any] = {"project": project, "sources": sources, "generation_job": generation_job}
    if datasets := project.get_current_datasets():
        job = previews.ensure_preview_job(project, datasets)
        form = FieldsForm(project, datasets, job.result, posted) if job.result else None
        context |= {"datasets": datasets, "job": job, "form": form}
        context["next_side"] = len(datasets) == len(sources) and get_next_source_key(project)
    return render(request, "data/data.html", context)
