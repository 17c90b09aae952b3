"""The Databases tab of the Data page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from linkage.engine.errors import InputError
from linkage.forms.databases import SourceForm
from linkage.models import DatabaseSource, Project
from linkage.services.databases import sources
from linkage.views.access import get_authorized_project, get_request_user
from linkage.views.responses import report_input_errors


def show_database_sources(request: HttpRequest, project_id: int) -> HttpResponse:
    return _render_page(request, get_authorized_project(request, project_id))


@require_POST
def submit_database_source(request: HttpRequest, project_id: int, side: str) -> HttpResponse:
    """Save the definition and start reading it."""
    project, user = get_authorized_project(request, project_id), get_request_user(request)
    form = SourceForm(request.POST, instance=DatabaseSource(project=project, side=side), auto_id=f"{side}-%s")
    if form.is_valid():
        try:
            sources.start_refresh(sources.save_source(form.instance, user), user)
            return redirect("database_sources", project.pk)
        except InputError as error:
            form.add_error(None, str(error))
    return _render_page(request, project, form)


@require_POST
def submit_refresh(request: HttpRequest, project_id: int, side: str) -> HttpResponse:
    source = get_authorized_source(request, project_id, side)
    with report_input_errors(request):
        sources.start_refresh(source, get_request_user(request))
    return redirect("database_sources", project_id)


@require_POST
def remove_database_source(request: HttpRequest, project_id: int, side: str) -> HttpResponse:
    sources.delete_source(get_authorized_source(request, project_id, side), get_request_user(request))
    return redirect("database_sources", project_id)


def get_authorized_source(request: HttpRequest, project_id: int, side: str) -> DatabaseSource:
    return get_object_or_404(get_authorized_project(request, project_id).database_sources, side=side)


def _render_page(request: HttpRequest, project: Project, posted_form: SourceForm | None = None) -> HttpResponse:
    saved_sources = {source.side: source for source in project.database_sources.select_related("connection", "job")}
    datasets = {dataset.side: dataset for dataset in project.datasets.exclude(version=None).order_by("version")}
    cards, existing_sides = [], project.sides
    for side in sources.list_available_sides(project):
        source = saved_sources.get(side)
        form = SourceForm(instance=source or DatabaseSource(project=project, side=side), auto_id=f"{side}-%s")
        if posted_form and posted_form.instance.side == side:
            form = posted_form
        is_new = side not in existing_sides and not source
        cards.append({"side": side, "source": source, "dataset": datasets.get(side), "form": form, "is_new": is_new})
    context = {"project": project, "cards": cards, "has_connections": project.database_connections.exists()}
    return render(request, "databases/sources.html", context)
