from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from linkage.engine.errors import InputError
from linkage.forms.projects import SourceForm
from linkage.services.datasets import sources
from linkage.views.access import get_authorized_project, get_request_user
from linkage.views.responses import report_input_errors


@require_POST
def save_source(request: HttpRequest, project_id: int, side: str) -> HttpResponse:
    source, form = (
        get_object_or_404(get_authorized_project(request, project_id).sources, key=side),
        SourceForm(request.POST),
    )
    with report_input_errors(request):
        if not form.is_valid():
            raise InputError(f"The name was not saved. {form.errors['name'][0]}")
        sources.update_source(source, get_request_user(request), **form.cleaned_data)
        messages.success(request, "The table's settings are saved.")
    return redirect("data", project_id)
