from typing import Annotated, Any

from django.http import HttpRequest, HttpResponse
from ninja import Field, Path, Router, Schema, Status

from annotations.forms.results import MAX_INPUT_LENGTH
from annotations.services.results import lookup as result_lookup
from annotations.views.results.access import load_requested_result
from linkage.engine.errors import InputError
from linkage.services.entities import lookup
from linkage.views.access import get_authorized_project
from tailor_web.api.schemas import Body, DecisionName, Reason, RecordOut, Text, get_decision_name, serialize_record

router = Router(tags=["Look-up"])


class LookupQuery(Body):
    record: dict[Text, Annotated[Text, Field(max_length=MAX_INPUT_LENGTH)] | None] = Field(
        description="Values by column, each field's of the first table that has it. Leave out what you do not know"
    )
    limit: int = Field(10, ge=1, le=100)


class Hit(Schema):
    record: RecordOut
    entity_id: int
    probability: float
    decision: DecisionName
    reasons: list[Reason]


class Hits(Schema):
    items: list[Hit]


class ErrorDetail(Schema):
    detail: str


@router.post("/look-up", response={200: Hits, 503: ErrorDetail})
def look_up(
    request: HttpRequest, response: HttpResponse, project_id: Path[int], body: LookupQuery
) -> Status[dict[str, Any]]:
    """A record's best matches, best first. A large project answers 503 while its index is first built."""
    result = load_requested_result(request, get_authorized_project(request, project_id))
    query_columns = lookup.get_lookup_columns(result.run)
    columns = list(dict.fromkeys([*result.run.datasets[0].columns, *query_columns]))
    if unknown_columns := [column for column in body.record if column not in columns]:
        raise InputError(f"The table has no column “{unknown_columns[0]}”. Its columns are: {', '.join(columns)}.")
    if job := lookup.ensure_lookup_index(result.run):
        if not job.active:
            raise InputError(f"The index was not built. Try again on the Look-up page. {job.error}".strip())
        response["Retry-After"] = "2"
        return Status(503, {"detail": "The records are being indexed. Try again shortly."})
    raw_values = {column: (body.record.get(column) or "").strip() for column in query_columns}
    hits = [
        {
            "record": serialize_record(hit.match.record),
            "entity_id": hit.entity_id,
            "probability": hit.match.probability,
            "decision": get_decision_name(hit.match.decision),
            "reasons": hit.match.contributions,
        }
        for hit in result_lookup.find_entity_matches(result, raw_values, body.limit)
    ]
    return Status(200, {"items": hits})
