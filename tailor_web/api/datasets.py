from datetime import datetime
from typing import Any, Literal

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, File, Form, Path, Query, Router, Schema, UploadedFile

from linkage.engine.io.readers import ENCODINGS, SEPARATORS, ReadOptions
from linkage.models import Dataset
from linkage.services.datasets import uploads as datasets
from linkage.views.access import get_authorized_project, get_request_user
from tailor_web.api.schemas import Page, Paging, Text

router = Router(tags=["Uploads"])


class Upload(Schema):
    side: str = Field(
        "a", pattern="^[a-z]$", description="The table: a, b, c and so on. The letter after the last one adds a table"
    )
    id_column: Text | None = Field(None, description="Empty for none. Left out, it is worked out, as are the rest")
    encoding: Literal[tuple(ENCODINGS)] | None = None  # type: ignore[valid-type]
    separator: Literal[tuple(SEPARATORS)] | None = None  # type: ignore[valid-type]
    header_row: int | None = Field(None, ge=0, le=10_000, description="From 1, or 0 if there is none")
    sheet: Text | None = None


class Acceptance(Schema):
    keep_labels: bool = Field(False, description="Keep the labels of changed records, instead of marking them stale")


class DatasetOut(Schema):
    id: int
    side: str
    name: str
    status: Literal["reading", "unusable", "ready", "accepted"]
    problem: str = Field(description="Why it is unusable")
    version: int | None = Field(description="Null until it is accepted")
    record_count: int
    columns: list[str]
    id_column: str
    read_as: dict[str, Any] = Field(description="The encoding, separator, header row and sheet that were used")
    notes: list[str]
    created_at: datetime

    @staticmethod
    def resolve_status(dataset: Dataset) -> str:
        if dataset.version:
            return "accepted"
        if dataset.job and dataset.job.active:
            return "reading"
        return "unusable" if DatasetOut.resolve_problem(dataset) else "ready"

    @staticmethod
    def resolve_problem(dataset: Dataset) -> str:
        job = dataset.job
        return dataset.problem if not job or job.active or job.done else job.error or "Reading was cancelled."


@router.get("/datasets", response=Page[DatasetOut])
def list_datasets(request: HttpRequest, project_id: Path[int], paging: Query[Paging]) -> dict[str, Any]:
    """Every version of the project's tables, and any drafts, oldest first."""
    queryset = get_authorized_project(request, project_id).datasets.select_related("job").order_by("pk")
    return paging.build_page(queryset.count(), list(queryset[paging.item_slice]))


@router.post("/datasets", response={201: DatasetOut})
def upload_dataset(
    request: HttpRequest, project_id: Path[int], file: File[UploadedFile], form: Form[Upload]
) -> Dataset:
    """Upload a table as a draft, in place of any earlier draft. Wait while it is being read, and then accept it."""
    options = ReadOptions(form.encoding, form.separator, form.header_row, form.sheet)
    return datasets.upload_draft(
        get_authorized_project(request, project_id), form.side, file, get_request_user(request), options, form.id_column
    )


@router.get("/datasets/{int:dataset_id}", response=DatasetOut)
def get_dataset(request: HttpRequest, project_id: Path[int], dataset_id: int) -> Dataset:
    """How a file was read."""
    return get_object_or_404(get_authorized_project(request, project_id).datasets.select_related("job"), pk=dataset_id)


@router.post("/datasets/{int:dataset_id}/accept", response=DatasetOut)
def accept_dataset(request: HttpRequest, project_id: Path[int], dataset_id: int, query: Query[Acceptance]) -> Dataset:
    """Make a draft the newest version of its table, which the next run uses."""
    draft = get_dataset(request, project_id, dataset_id)
    return datasets.accept_draft(draft, get_request_user(request), keep_labels=query.keep_labels)
