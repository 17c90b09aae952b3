from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from linkage.forms.layers import LayerForm
from linkage.services.runs import configurations, previews
from linkage.views.access import get_authorized_project, get_request_user
from linkage.views.responses import report_input_errors


def edit_layer(request: HttpRequest, project_id: int, name: str) -> HttpResponse:
    """A POST without `save`, `automatic` or `again` only re-renders the form, as when a list item is added."""
    project = get_authorized_project(request, project_id)
    datasets = project.get_current_datasets()
    context: dict[str, Any] = {"project": project, "layer": name, "datasets": datasets}
    if not datasets:
        return render(request, "configure/layer.html", context)
    job = previews.ensure_preview_job(project, datasets, retry="again" in request.POST)
    form = LayerForm(project, datasets, name, request.POST)
    if "automatic" in request.POST:
        with report_input_errors(request):
            if "fields" in form.editable:
                form.update_rules([], {})
            configurations.reset_project_settings(project, get_request_user(request), form.editable)
    if "save" in request.POST and (changes := form.get_changes()):
        configurations.update_project_config(project, get_request_user(request), changes)
        messages.success(request, "Saved. The next run will use it.")
        return redirect(request.path)
    if "automatic" in request.POST or "again" in request.POST:
        return redirect(request.path)
    is_edited = any(key in project.config for key in form.editable)
    context |= {"job": job, "preview": job.result, "form": form, "is_edited": is_edited}
    return render(request, "configure/layer.html", context)
