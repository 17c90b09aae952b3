from datetime import datetime
from typing import Annotated, Any

from django.http import HttpRequest
from ninja import Field, Path, Query, Router, Schema

from linkage.engine.reports import RunSummary
from linkage.jobs import queue as jobs
from linkage.models import Run
from linkage.services.runs import lifecycle as runs
from linkage.views.access import get_authorized_project, get_authorized_run, get_request_user
from tailor_web.api.schemas import Body, JobStatus, Page, Paging, Text

router = Router(tags=["Runs"])
RunId = Annotated[
    str, Path(pattern="^([0-9]{1,18}|current)$", description="A run's id, or current for the project's result")
]


class NewRun(Body):
    name: Text = Field("", max_length=160)
    config: dict[str, Any] | None = Field(None, description="A configuration. Left out, the project's own is used")


class RunOut(Schema):
    id: int
    number: int
    name: str
    purpose: Run.Purpose
    status: JobStatus
    progress: float = Field(description="From 0 to 1")
    error: str = Field(description="Why it failed")
    current: bool = Field(description="Whether it is the project's result")
    held: bool = Field(description="Whether it must be published to become that")
    dataset_a_id: int
    dataset_b_id: int | None
    dataset_ids: list[int] = Field(description="One for each table, in their order")
    label_count: int
    summary: RunSummary | None = Field(description="Null until it is done")
    config: dict[str, Any] = Field(description="The complete configuration that it used")
    created_at: datetime
    finished_at: datetime | None

    @staticmethod
    def resolve_dataset_a_id(run: Run) -> int:
        return run.datasets[0].pk

    @staticmethod
    def resolve_dataset_b_id(run: Run) -> int | None:
        return next((dataset.pk for dataset in run.datasets if dataset.side == "b"), None)

    @staticmethod
    def resolve_dataset_ids(run: Run) -> list[int]:
        return [dataset.pk for dataset in run.datasets]

    @staticmethod
    def resolve_progress(run: Run) -> float:
        return 1 if run.finished_at else run.job.fraction if run.job else 0

    @staticmethod
    def resolve_error(run: Run) -> str:
        return run.error or (run.job.error if run.job and not run.finished_at else "")

    @staticmethod
    def resolve_current(run: Run) -> bool:
        return run.project.current_run_id == run.pk

    @staticmethod
    def resolve_held(run: Run) -> bool:
        return run.is_held

    @staticmethod
    def resolve_summary(run: Run) -> dict[str, Any] | None:
        return run.summary if run.finished_at else None


@router.get("/runs", response=Page[RunOut])
def list_runs(request: HttpRequest, project_id: Path[int], paging: Query[Paging]) -> dict[str, Any]:
    """Oldest first."""
    queryset = get_authorized_project(request, project_id).runs.select_related("job").order_by("pk")
    queryset = queryset.prefetch_related("input_datasets")
    return paging.build_page(queryset.count(), list(queryset[paging.item_slice]))


@router.post("/runs", response={202: RunOut})
def start_run(request: HttpRequest, project_id: Path[int], body: NewRun) -> Run:
    """Match the newest data with the newest labels. Ask for the run again until it is no longer queued or running."""
    return runs.start_run(
        get_authorized_project(request, project_id), get_request_user(request), body.config, body.name
    )


@router.get("/runs/{run_id}", response=RunOut)
def get_run(request: HttpRequest, project_id: Path[int], run_id: RunId) -> Run:
    """Its progress, and then its counts and configuration."""
    return get_authorized_run(request, project_id, run_id, finished=False)


@router.post("/runs/{run_id}/cancel", response=RunOut)
def cancel_run(request: HttpRequest, project_id: Path[int], run_id: RunId) -> Run:
    """A run that has ended stays as it is: the status `done` means that it was too late to cancel."""
    run = get_authorized_run(request, project_id, run_id, finished=False)
    if run.job and not run.finished_at:
        jobs.cancel_job(run.job)
        run.refresh_from_db()
    return run
