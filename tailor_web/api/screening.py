from datetime import datetime
from typing import Any

from django.http import HttpRequest
from ninja import Field, Path, Query, Router, Schema

from annotations.models import Screening
from annotations.services.screening import decisions, hit_lists, settings
from linkage.engine.screening.hits import DEFAULT_THRESHOLD, HitStatus
from linkage.services.datasets import records
from linkage.views.access import get_authorized_run, get_request_user
from tailor_web.api.schemas import Body, Page, Paging, RecordOut, Text, serialize_record

router = Router(tags=["Screening"])


class ScreeningSettings(Body):
    reference_side: str = Field(description="The source that the others are screened against, such as b")
    threshold: float = Field(DEFAULT_THRESHOLD, gt=0, le=1, description="The lowest probability of a hit")


class HitFilter(Paging):
    status: HitStatus | None = None
    only_new: bool = False


class HitOut(Schema):
    fingerprint: str = Field(description="Identifies the hit until either record changes")
    record: RecordOut
    reference: RecordOut
    probability: float | None = Field(description="Null for a decided pair that the run did not compare")
    status: HitStatus
    is_new: bool = Field(description="Open, and not a hit on the previous version of the data")
    decided_by: str | None
    decided_at: datetime | None
    note: str | None
    reasons: str


class HitDecision(Body):
    fingerprints: list[Text] = Field(min_length=1, max_length=500, description="Up to 500")
    status: HitStatus
    note: Text = Field("", max_length=decisions.MAX_NOTE_LENGTH, description="The reason. Clearing needs one")


class DecisionCount(Schema):
    count: int


@router.get("/screening", response=ScreeningSettings)
def get_screening(request: HttpRequest, project_id: Path[int]) -> dict[str, Any]:
    """The reference list and the threshold."""
    return _serialize_settings(settings.require_screening(get_authorized_run(request, project_id, "current")))


@router.put("/screening", response=ScreeningSettings)
def set_screening(request: HttpRequest, project_id: Path[int], body: ScreeningSettings) -> dict[str, Any]:
    """Treat the pairs of the current result, and of every later one, as hits."""
    run, user = get_authorized_run(request, project_id, "current"), get_request_user(request)
    return _serialize_settings(settings.save_screening(run, user, body.reference_side, body.threshold))


@router.get("/screening/hits", response=Page[HitOut])
def list_hits(request: HttpRequest, project_id: Path[int], query: Query[HitFilter]) -> dict[str, Any]:
    """Each record's hits together. Records with a new hit come first, then those with an open one."""
    run = get_authorized_run(request, project_id, "current")
    screening = settings.require_screening(run)
    hits = hit_lists.load_hits(run, screening)
    if query.status:
        hits = hits.filter(status=query.status.value)
    if query.only_new:
        hits = hits.filter("is_new")
    page_hits = hit_lists.add_reasons(run, screening, hits[query.item_slice])
    records_by_index = records.load_records_by_index(run.datasets, [*page_hits["record"], *page_hits["reference"]])
    items = [
        hit | {member: serialize_record(records_by_index[hit[member]]) for member in ("record", "reference")}
        for hit in page_hits.to_dicts()
    ]
    return query.build_page(len(hits), items)


@router.post("/screening/decisions", response={201: DecisionCount})
def decide_hits(request: HttpRequest, project_id: Path[int], body: HitDecision) -> dict[str, int]:
    """Clear, confirm or reopen hits: all of them, or none."""
    run, user = get_authorized_run(request, project_id, "current"), get_request_user(request)
    return {"count": decisions.decide_hits(run, user, body.fingerprints, body.status, body.note)}


def _serialize_settings(screening: Screening) -> dict[str, Any]:
    return {"reference_side": screening.reference_side, "threshold": screening.threshold}
