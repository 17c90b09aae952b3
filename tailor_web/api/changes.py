from datetime import datetime
from typing import Literal

from django.http import HttpRequest, HttpResponse
from ninja import Field, Path, Query, Router, Schema

from annotations.services.publishing import feed
from linkage.views.access import get_authorized_project

router = Router(tags=["Change feed"])


class FeedPosition(Schema):
    cursor: str = Field(feed.INITIAL_CURSOR, max_length=40, description="From the last page. Left out, the beginning")
    limit: int = Field(100, ge=1, le=1000, description="Items on the page, up to 1,000")


class EntityMember(Schema):
    side: str = Field(description="The key of its table: a, b and so on")
    id: str


class EntityState(Schema):
    id: int
    size: int
    merged: dict[str, str | None] = Field(description="The merged record, by the project's rules and overrides")
    records: list[EntityMember]


class ChangeOut(Schema):
    event: Literal["created", "changed", "merged", "split", "removed", "erased"]
    entity_id: int
    related_ids: list[int] = Field(description="The entities that it gave records to or took them from, most first")
    at: datetime = Field(description="When the feed recorded it")
    entity: EntityState | None = Field(description="Its latest state. Null if it no longer exists")


class Changes(Schema):
    items: list[ChangeOut]
    cursor: str = Field(description="Send it with the next request")
    has_more: bool = Field(description="False once your copy is up to date")


@router.get("/changes", response=Changes)
def list_changes(
    request: HttpRequest, response: HttpResponse, project_id: Path[int], query: Query[FeedPosition]
) -> feed.FeedPage:
    """Changes to entities since a cursor, oldest first. Store each `entity`, or delete yours where it is null."""
    page = feed.read_changes(get_authorized_project(request, project_id), query.cursor, query.limit)
    if page.is_recording and not page.items:
        response["Retry-After"] = "2"
    return page
