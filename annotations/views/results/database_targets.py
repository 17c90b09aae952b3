"""The page that writes downloads to database tables."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from annotations.forms.database_targets import TargetForm
from annotations.services.results import database_targets, downloads
from annotations.services.results.entities import CurrentResult
from annotations.views.results.access import render_result_page, require_result
from linkage.engine.errors import InputError
from linkage.models import DatabaseTarget
from linkage.views.access import get_authorized_project, get_request_user
from linkage.views.responses import report_input_errors


@require_result
def show_database_targets(request: HttpRequest, result: CurrentResult) -> HttpResponse:
    """A POST adds a target and starts writing it."""
    project, user, kinds = result.project, get_request_user(request), downloads.get_download_kinds(result)
    form = TargetForm(kinds, request.POST or None, instance=DatabaseTarget(project=project))
    if form.is_valid():
        try:
            database_targets.start_write(database_targets.add_target(form.instance, user), user)
            return redirect("database_targets", project.pk)
        except InputError as error:
            form.add_error(None, str(error))
    targets = project.database_targets.select_related("connection", "job")
    return render_result_page(
        request,
        result,
        "database_targets",
        form=form,
        rows=[(target, kinds.get(target.kind)) for target in targets],
        has_connections=project.database_connections.filter(is_writable=True).exists(),
    )


@require_POST
def submit_write(request: HttpRequest, project_id: int, target_id: int) -> HttpResponse:
    target = get_authorized_target(request, project_id, target_id)
    with report_input_errors(request):
        database_targets.start_write(target, get_request_user(request))
    return redirect("database_targets", project_id)


@require_POST
def remove_database_target(request: HttpRequest, project_id: int, target_id: int) -> HttpResponse:
    database_targets.delete_target(get_authorized_target(request, project_id, target_id), get_request_user(request))
    return redirect("database_targets", project_id)


def get_authorized_target(request: HttpRequest, project_id: int, target_id: int) -> DatabaseTarget:
    return get_object_or_404(get_authorized_project(request, project_id).database_targets, pk=target_id)
