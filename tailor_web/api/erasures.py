from datetime import datetime
from typing import Any, Literal

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Path, Query, Router, Schema

from annotations.services.erasure import lifecycle, search
from annotations.services.erasure.copies import list_unreachable_copies
from annotations.services.erasure.scope import find_scope, list_versions
from linkage.models import Erasure, Project
from linkage.services.datasets.pair_keys import parse_source
from linkage.services.datasets.record_keys import RecordKey
from linkage.services.datasets.records import Record
from linkage.views.access import check_membership, get_authorized_project, get_request_user
from tailor_web.api.schemas import Body, Page, Paging, RecordOut, Text, serialize_record

router = Router(tags=["Erasure"])


class RecordReference(Body):
    source: Text = Field(description="The source's key, such as a, or its name")
    id: Text = Field(description="The record's id in any version of the source")


class NewErasure(Body):
    records: list[RecordReference] = Field(min_length=1, max_length=lifecycle.MAX_REQUESTED_RECORDS)

    def get_keys(self, project: Project) -> list[RecordKey]:
        datasets = list({dataset.side: dataset for dataset in list_versions(project)}.values())
        return [(parse_source(datasets, record.source), record.id) for record in self.records]


class VersionedRecord(RecordOut):
    version: int


class ErasurePreview(Schema):
    records: list[VersionedRecord] = Field(description="What would go, once for each version that has it")
    related_records: list[VersionedRecord] = Field(description="These would stay, but may be about the same people")
    counts: dict[str, int]
    unreachable: list[str] = Field(description="The copies that an erasure cannot reach")


class ErasureOut(Schema):
    id: int
    status: Literal["queued", "running", "finished", "failed"]
    error: str = Field(description="Why it failed. Requesting any erasure tries it again")
    receipt: dict[str, int] = Field(description="Counts of what was removed")
    created_at: datetime
    finished_at: datetime | None

    @staticmethod
    def resolve_error(erasure: Erasure) -> str:
        return erasure.job.error if erasure.job and not erasure.finished_at else ""


@router.post("/erasures/preview", response=ErasurePreview)
def preview_erasure(request: HttpRequest, project_id: Path[int], body: NewErasure) -> dict[str, Any]:
    """What an erasure of these records would remove. It changes nothing."""
    project = get_authorized_project(request, project_id)
    scope = find_scope(project, body.get_keys(project))
    return {
        "records": list(map(_serialize_version, scope.stored_records)),
        "related_records": list(map(_serialize_version, search.find_related_records(scope))),
        "counts": scope.count_contents(),
        "unreachable": list_unreachable_copies(project),
    }


@router.post("/erasures", response={202: ErasureOut})
def start_erasure(request: HttpRequest, project_id: Path[int], body: NewErasure) -> Erasure:
    """Remove records from everything that the project stores, and from later uploads. It cannot be undone."""
    project = check_membership(request, project_id).project
    return lifecycle.request_erasure(project, get_request_user(request), body.get_keys(project))


@router.get("/erasures", response=Page[ErasureOut])
def list_erasures(request: HttpRequest, project_id: Path[int], paging: Query[Paging]) -> dict[str, Any]:
    """Newest first."""
    erasures = check_membership(request, project_id).project.erasures.select_related("job").order_by("-pk")
    return paging.build_page(erasures.count(), list(erasures[paging.item_slice]))


@router.get("/erasures/{int:erasure_id}", response=ErasureOut)
def get_erasure(request: HttpRequest, project_id: Path[int], erasure_id: int) -> Erasure:
    """Its status, and once it is finished its receipt."""
    return get_object_or_404(
        check_membership(request, project_id).project.erasures.select_related("job"), pk=erasure_id
    )


def _serialize_version(record: Record) -> dict[str, Any]:
    return serialize_record(record) | {"version": record.dataset.version}
