from typing import Any

import polars as pl
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Path, Query, Router, Schema

from annotations.models import Purpose
from annotations.services.labels.imports import IMPORT_BATCH_SIZE, import_api_labels, undo_api_labels
from annotations.services.labels.queries import load_labels
from linkage.services.datasets.pair_keys import PAIR_KEY_SCHEMA
from linkage.services.datasets.uploads import MAX_ID_BYTES
from linkage.views.access import get_authorized_project, get_request_user
from tailor_web.api.schemas import SOURCE_DESCRIPTION, Body, Page, Paging, Text

router = Router(tags=["Labels"])


class NewLabel(Body):
    id_a: Text = Field(max_length=MAX_ID_BYTES)
    id_b: Text = Field(max_length=MAX_ID_BYTES)
    match: bool
    source_a: Text | None = Field(None, max_length=60, description=SOURCE_DESCRIPTION)
    source_b: Text | None = Field(None, max_length=60, description=SOURCE_DESCRIPTION)


class NewLabels(Body):
    labels: list[NewLabel] = Field(min_length=1, max_length=IMPORT_BATCH_SIZE, description=f"Up to {IMPORT_BATCH_SIZE}")


class LabelOut(Schema):
    id_a: str
    id_b: str
    source_a: str = Field(description="The side of the table that has id_a")
    source_b: str
    match: bool
    stale: bool = Field(description="One of its records has changed or gone since, so runs pass it over")
    source: str = Field(
        description="votes, adjudication, import, entity_edit or, if no person gave it, pattern or implied"
    )


class LabelFilter(Paging):
    held_out: bool = Field(False, description="List the labels that are kept for measuring, which no run learns from")


class Batch(Schema):
    id: int = Field(description="For undoing it")
    count: int


@router.get("/labels", response=Page[LabelOut])
def list_labels(request: HttpRequest, project_id: Path[int], query: Query[LabelFilter]) -> dict[str, Any]:
    """The settled pairs, in the order of their ids."""
    labels = load_labels(
        get_authorized_project(request, project_id), Purpose.AUDIT if query.held_out else Purpose.REVIEW
    )
    return query.build_page(len(labels), labels[query.item_slice].rename({"key_a": "id_a", "key_b": "id_b"}).to_dicts())


@router.post("/labels", response={201: Batch})
def add_labels(request: HttpRequest, project_id: Path[int], body: NewLabels) -> dict[str, int]:
    """Store them all, or none, as your rulings. They outrank votes and earlier rulings, and bind entities at once."""
    project, user = get_authorized_project(request, project_id), get_request_user(request)
    rows = [(label.source_a, label.id_a, label.source_b, label.id_b, label.match) for label in body.labels]
    batch = import_api_labels(project, user, pl.DataFrame(rows, PAIR_KEY_SCHEMA | {"match": bool}, orient="row"))
    return {"id": batch.pk, "count": batch.rulings.count()}


@router.delete("/labels/batches/{int:batch_id}", response={204: None})
def undo_labels(request: HttpRequest, project_id: Path[int], batch_id: int) -> None:
    """Each pair of a batch that came through the API goes back to its earlier ruling, its votes or the queue."""
    project, user = get_authorized_project(request, project_id), get_request_user(request)
    undo_api_labels(get_object_or_404(project.ruling_batches, pk=batch_id, is_from_api=True), user)
