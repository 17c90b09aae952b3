from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render

from annotations.services.results.entities import CurrentResult, refresh_entity_snapshot
from annotations.services.results.recent_entities import load_recent_result
from linkage.models import Project
from linkage.views.access import get_authorized_project

type View = Callable[..., HttpResponseBase]


def load_requested_result(request: HttpRequest, project: Project) -> CurrentResult:
    """With the header `Cache-Control: no-cache`, a request waits for the newest labels to be applied."""
    is_exact = "no-cache" in request.headers.get("Cache-Control", "")
    return refresh_entity_snapshot(project) if is_exact else load_recent_result(project)


def require_result(view: View) -> View:
    """Restrict `view` to the project's admins, and call it with the current result if there is one."""

    @wraps(view)
    def wrapper(request: HttpRequest, project_id: int, **kwargs: Any) -> HttpResponseBase:
        project = get_authorized_project(request, project_id)
        if not project.current_run:
            return render(request, "results/no_result.html", {"project": project})
        result = (
            load_requested_result(request, project) if request.method == "GET" else refresh_entity_snapshot(project)
        )
        return view(request, result, **kwargs)

    return wrapper


def render_result_page(
    request: HttpRequest, result: CurrentResult, template: str, status: int = 200, **context: Any
) -> HttpResponse:
    common_context = {"project": result.project, "result": result, "counts": result.snapshot.counts}
    return render(request, f"results/{template}.html", common_context | context, status=status)
