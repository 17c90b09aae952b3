from datetime import datetime, time
from typing import Any

from django.forms import model_to_dict
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Path, Query, Router, Schema

from annotations.forms.schedule import ScheduleForm
from annotations.models import Schedule, ScheduledRun
from annotations.services.schedules import execution, timetable
from linkage.engine.errors import InputError
from linkage.views.access import get_authorized_project, get_request_user
from tailor_web.api.schemas import Body, Page, Paging

router = Router(tags=["Schedule"])


class ScheduleSettings(Body):
    """A setting that is left out or null stays as it is."""

    is_enabled: bool | None = None
    frequency: Schedule.Frequency | None = None
    weekday: int | None = Field(None, description="From 0 for Monday, for a weekly schedule")
    time_of_day: time | None = Field(None, description="In the server's time zone. Hourly, only the minute counts")
    publishes_automatically: bool | None = Field(None, description="Whether a run within the limits is published")
    max_shrink_percent: int | None = Field(None, description="Of each table's records")
    max_growth_percent: int | None = Field(None, description="Of each table's records")
    max_regrouped_percent: int | None = Field(None, description="Of the entities: merged, split or removed")
    email_addresses: list[str] | None = Field(None, description="Told when a run fails or is held")


class ScheduleOut(ScheduleSettings):
    next_run_at: datetime | None


class ScheduledRunOut(Schema):
    id: int
    status: ScheduledRun.Status
    stage: ScheduledRun.Stage = Field(description="The step that it is at, or ended at")
    message: str = Field(description="Why it was held or skipped, or failed")
    run_id: int | None = Field(description="Null if it needed no run, or that run has been deleted")
    created_at: datetime
    finished_at: datetime | None


@router.get("/schedule", response=ScheduleOut)
def get_schedule(request: HttpRequest, project_id: Path[int]) -> Schedule:
    """When the project is refreshed, run, published and written back."""
    return timetable.get_schedule(get_authorized_project(request, project_id))


@router.patch("/schedule", response=ScheduleOut)
def set_schedule(request: HttpRequest, project_id: Path[int], body: ScheduleSettings) -> Schedule:
    """Change some of its settings."""
    schedule = get_schedule(request, project_id)
    form = ScheduleForm(model_to_dict(schedule) | body.model_dump(mode="json", exclude_none=True), instance=schedule)
    if not form.is_valid():
        raise InputError(" ".join(f"{name}: {errors[0]}" for name, errors in form.errors.items()))
    timetable.save_schedule(schedule, get_request_user(request))
    return schedule


@router.get("/schedule/runs", response=Page[ScheduledRunOut])
def list_scheduled_runs(request: HttpRequest, project_id: Path[int], paging: Query[Paging]) -> dict[str, Any]:
    """The history, newest first."""
    queryset = get_authorized_project(request, project_id).scheduled_runs.select_related("job").order_by("-pk")
    return paging.build_page(queryset.count(), list(queryset[paging.item_slice]))


@router.post("/schedule/runs", response={202: ScheduledRunOut})
def start_scheduled_run(request: HttpRequest, project_id: Path[int]) -> ScheduledRun:
    """Do the schedule's steps now, within its limits. Ask for it again until it is no longer running."""
    return execution.start_scheduled_run(get_authorized_project(request, project_id), get_request_user(request))


@router.get("/schedule/runs/{int:scheduled_run_id}", response=ScheduledRunOut)
def get_scheduled_run(request: HttpRequest, project_id: Path[int], scheduled_run_id: int) -> ScheduledRun:
    """How far it has come."""
    return get_object_or_404(get_authorized_project(request, project_id).scheduled_runs, pk=scheduled_run_id)
