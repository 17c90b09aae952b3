from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from annotations.forms.schedule import ScheduleForm
from annotations.services.schedules import execution, timetable
from linkage.views.access import get_authorized_project, get_request_user
from linkage.views.responses import get_page, report_input_errors


def manage_schedule(request: HttpRequest, project_id: int) -> HttpResponse:
    """An htmx request polls between two stages, and reloads the page once the next has started."""
    project = get_authorized_project(request, project_id)
    latest = execution.get_latest_scheduled_run(project)
    if "HX-Request" in request.headers:
        return HttpResponse(status=204) if latest and latest.is_between_stages else HttpResponseClientRefresh()
    form = ScheduleForm(request.POST or None, instance=timetable.get_schedule(project))
    if form.is_valid():
        timetable.save_schedule(form.instance, get_request_user(request))
        messages.success(request, "Saved.")
        return redirect("schedule", project_id)
    context = {
        "project": project,
        "form": form,
        "next_run_at": form.instance.next_run_at,
        "latest": latest,
        "page": get_page(
            request, project.scheduled_runs.select_related("job", "email_job", "run", "user").order_by("-pk")
        ),
    }
    return render(request, "schedule/schedule.html", context)


@require_POST
def submit_scheduled_run(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_authorized_project(request, project_id)
    with report_input_errors(request):
        execution.start_scheduled_run(project, get_request_user(request))
    return redirect("schedule", project_id)
