from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Path, Router, Schema

from annotations.services.results.overlap import compute_overlap
from annotations.views.results.access import load_requested_result
from linkage.models import Source
from linkage.services.datasets import sources
from linkage.views.access import get_authorized_project, get_request_user
from tailor_web.api.schemas import Body, Text

router = Router(tags=["Sources"])


class SourceChanges(Body):
    name: Text | None = Field(None, max_length=60, description="Empty for none. Left out, it stays as it is")
    is_duplicate_free: bool | None = Field(None, description="An entity has at most one of its records")


class SourceOut(Schema):
    side: str = Field(validation_alias="key", description="a, b, c and so on. It never changes")
    name: str = Field(description="Downloads use it in place of the side")
    is_duplicate_free: bool


class Sources(Schema):
    items: list[SourceOut]


class SourceCounts(Schema):
    side: str
    record_count: int
    entity_count: int
    exclusive_count: int = Field(description="Its entities that no other table has")
    shared_counts: list[int] = Field(description="Its entities that each table has, in their order")


class Combination(Schema):
    sources: list[str] = Field(description="The sides of exactly the tables that have these entities")
    entity_count: int
    record_count: int


class OverlapOut(Schema):
    sources: list[SourceCounts]
    combinations: list[Combination] = Field(description="The largest first")


@router.get("/sources", response=Sources)
def list_sources(request: HttpRequest, project_id: Path[int]) -> dict[str, Any]:
    """The project's tables. To add one, upload a file with the next side."""
    return {"items": list(get_authorized_project(request, project_id).sources.all())}


@router.patch("/sources/{side}", response=SourceOut)
def update_source(request: HttpRequest, project_id: Path[int], side: Text, body: SourceChanges) -> Source:
    """Name a table, or mark it as free of duplicates. The mark applies from the next run."""
    source = get_object_or_404(get_authorized_project(request, project_id).sources, key=side)
    name = source.name if body.name is None else body.name
    is_duplicate_free = source.is_duplicate_free if body.is_duplicate_free is None else body.is_duplicate_free
    sources.update_source(source, get_request_user(request), name, is_duplicate_free)
    return source


@router.get("/overlap", response=OverlapOut)
def get_overlap(request: HttpRequest, project_id: Path[int]) -> dict[str, Any]:
    """How many entities the tables share, with everyone's labels up to this moment."""
    overlap = compute_overlap(load_requested_result(request, get_authorized_project(request, project_id)))
    source_counts = [
        {
            "side": source.dataset.side,
            "record_count": source.dataset.record_count,
            "entity_count": source.entity_count,
            "exclusive_count": source.exclusive_count,
            "shared_counts": source.shared_counts,
        }
        for source in overlap.sources
    ]
    return {"sources": source_counts, "combinations": overlap.combinations}
