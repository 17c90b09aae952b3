from typing import Any

import polars as pl
from django.http import Http404, HttpRequest
from ninja import Field, Path, Query, Router, Schema

from annotations.services.results import browsing, id_history
from annotations.services.results.entities import CurrentResult
from annotations.views.results.access import load_requested_result
from linkage.services.datasets import records
from linkage.services.entities import merged_records, snapshots
from linkage.views.access import get_authorized_project
from tailor_web.api.schemas import Page, Paging, RecordOut, serialize_record

router = Router(tags=["Entities"])


class EntityFilter(Paging):
    q: str = Field("", max_length=200, description="Words that a record holds. This finds single records too")
    suspicious: bool = Field(False, description="Only those that are large, weakly held or against a label")


class EntityOut(Schema):
    id: int = Field(description="It lasts across runs and uploads")
    size: int
    suspicious: bool
    merged: dict[str, str | None] = Field(description="The merged record, by the project's rules and overrides")


@router.get("/entities", response=Page[EntityOut])
def list_entities(request: HttpRequest, project_id: Path[int], query: Query[EntityFilter]) -> dict[str, Any]:
    """Entities of several records, most suspicious first. A large project may lack the answers of the last seconds."""
    result = load_requested_result(request, get_authorized_project(request, project_id))
    summaries = browsing.list_entities(result, query.q.strip(), query.suspicious)
    return query.build_page(len(summaries), _serialize_entities(result, summaries[query.item_slice]))


@router.get("/entities/{int:entity_id}", response=EntityOut)
def get_entity(request: HttpRequest, project_id: Path[int], entity_id: int) -> dict[str, Any]:
    """An id that has been merged away gives the entity that took it in."""
    result = load_requested_result(request, get_authorized_project(request, project_id))
    return _serialize_entities(
        result, browsing.load_entity_summaries(result, [_get_members_or_404(result, entity_id)["entity_id"][0]])
    )[0]


@router.get("/entities/{int:entity_id}/records", response=Page[RecordOut])
def list_entity_records(
    request: HttpRequest, project_id: Path[int], entity_id: int, paging: Query[Paging]
) -> dict[str, Any]:
    """In the order of their tables."""
    result = load_requested_result(request, get_authorized_project(request, project_id))
    record_indices = _get_members_or_404(result, entity_id)["record"]
    records_by_index = records.load_records_by_index(result.run.datasets, record_indices[paging.item_slice])
    return paging.build_page(len(record_indices), [serialize_record(record) for record in records_by_index.values()])


def _get_members_or_404(result: CurrentResult, entity_id: int) -> pl.DataFrame:
    members = snapshots.load_entity_members(result.snapshot, [entity_id])
    if len(members):
        return members
    retired = id_history.trace_retired_id(result, entity_id)
    if retired is None or retired.successor_id is None:
        raise Http404
    return snapshots.load_entity_members(result.snapshot, [retired.successor_id])


def _serialize_entities(result: CurrentResult, summaries: pl.DataFrame) -> list[dict[str, Any]]:
    if summaries.is_empty():
        return []
    columns = merged_records.build_merged_columns(
        result.run, result.snapshot, snapshots.load_entity_members(result.snapshot, summaries["entity_id"])
    )
    values = {column.name: dict(column.rows.select("entity_id", "value").rows()) for column in columns}
    return [
        {
            "id": entity_id,
            "size": size,
            "suspicious": bool(suspicious),
            "merged": {name: value_by_entity_id.get(entity_id) for name, value_by_entity_id in values.items()},
        }
        for entity_id, size, suspicious in summaries.select("entity_id", "size", "suspicious").rows()
    ]
