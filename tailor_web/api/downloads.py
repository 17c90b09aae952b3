from typing import Any

from django.http import FileResponse, HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Path, Router, Schema

from annotations.services.results import downloads
from annotations.views.results.access import load_requested_result
from annotations.views.results.downloads import send_download
from linkage.engine.io.writers import TableFormat
from linkage.models import Download, Job
from linkage.views.access import get_authorized_project, get_request_user
from tailor_web.api.schemas import Body, JobStatus

router = Router(tags=["Downloads"])
BINARY_CONTENT = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class DownloadKindOut(Schema):
    kind: str
    title: str
    contents: str
    rows: int | None = Field(description="Where that is known beforehand")


class DownloadKinds(Schema):
    items: list[DownloadKindOut]


class NewDownload(Body):
    kind: str = Field(description="A kind that /downloads/kinds lists")
    format: TableFormat = "csv"


class DownloadOut(Schema):
    id: int
    kind: str
    title: str
    format: str
    status: JobStatus
    error: str = Field(description="Why it failed")

    @staticmethod
    def resolve_status(download: Download) -> str:
        return download.job.status if download.job else Job.Status.DONE

    @staticmethod
    def resolve_error(download: Download) -> str:
        return download.job.error if download.job else ""


@router.get("/downloads/kinds", response=DownloadKinds)
def list_download_kinds(request: HttpRequest, project_id: Path[int]) -> dict[str, Any]:
    """The tables that the current result offers."""
    kinds = downloads.get_download_kinds(load_requested_result(request, get_authorized_project(request, project_id)))
    items = [
        {"kind": name, "title": kind.title, "contents": kind.description, "rows": kind.row_count}
        for name, kind in kinds.items()
    ]
    return {"items": items}


@router.post("/downloads", response={202: DownloadOut})
def start_download(request: HttpRequest, project_id: Path[int], body: NewDownload) -> Download:
    """Build a file. A small one is done at once."""
    return downloads.request_download(
        load_requested_result(request, get_authorized_project(request, project_id)),
        get_request_user(request),
        body.kind,
        body.format,
    )


@router.get("/downloads/{int:download_id}", response=DownloadOut)
def get_download(request: HttpRequest, project_id: Path[int], download_id: int) -> Download:
    """Whether it is done. A project keeps only its newest downloads."""
    return get_object_or_404(
        get_authorized_project(request, project_id).downloads.select_related("job"), pk=download_id
    )


@router.get("/downloads/{int:download_id}/file", openapi_extra={"responses": {200: {"content": BINARY_CONTENT}}})
def get_download_file(request: HttpRequest, project_id: Path[int], download_id: int) -> FileResponse:
    """The file itself, once it is done."""
    return send_download(request, project_id, download_id)
