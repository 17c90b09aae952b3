from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Path, Query, Router, Schema

from annotations.services.results import browsing, rule_conflicts
from annotations.services.rules import editing, previews
from annotations.views.results.access import load_requested_result
from linkage.engine.data.rules import Rule
from linkage.models import Job, Run
from linkage.views.access import get_authorized_project, get_authorized_run, get_request_user
from tailor_web.api.runs import RunOut
from tailor_web.api.schemas import (
    Body,
    DecisionName,
    JobStatus,
    Page,
    Paging,
    RecordOut,
    get_decision_name,
    serialize_record,
)

router = Router(tags=["Rules"])


class Rules(Body):
    rules: list[Rule] = Field(max_length=100)


class NewRulePreview(Body):
    rule: Rule


class ChangedPair(Schema):
    a: RecordOut
    b: RecordOut
    previous_decision: DecisionName
    decision: DecisionName


class FrequentValue(Schema):
    value: str = Field(description="After normalization")
    record_count: int


class RulePreviewOut(Schema):
    id: int
    status: JobStatus
    error: str = Field(description="Why it failed")
    applied_count: int | None = Field(None, description="The pairs that the rule applies to")
    changed_count: int | None = Field(None, description="The pairs whose decision it changes")
    examples: list[ChangedPair] = []
    frequent_values: list[FrequentValue] = Field([], description="Values that join implausibly many records")


class RuleConflictOut(Schema):
    a: RecordOut
    b: RecordOut
    rule: str
    overruled_by: str = Field(description="label, duplicate-free source, or another rule")


@router.get("/rules", response=Rules)
def get_rules(request: HttpRequest, project_id: Path[int]) -> dict[str, Any]:
    """The hard rules in the project's configuration."""
    return {"rules": editing.get_project_rules(get_authorized_project(request, project_id))}


@router.put("/rules", response={202: RunOut})
def set_rules(request: HttpRequest, project_id: Path[int], body: Rules) -> Run:
    """Repeat the current run with these rules. They replace the project's when it is done."""
    run = get_authorized_run(request, project_id, "current")
    editing.check_rule_names(run, body.rules)
    return editing.apply_rules(run, get_request_user(request), body.rules)


@router.post("/rules/previews", response={202: RulePreviewOut})
def start_rule_preview(request: HttpRequest, project_id: Path[int], body: NewRulePreview) -> dict[str, Any]:
    """Compare the current decisions with and without a rule, saved or not. Nothing changes."""
    run = get_authorized_run(request, project_id, "current")
    return _serialize_preview(run, previews.start_rule_preview(run, get_request_user(request), body.rule))


@router.get("/rules/previews/{int:job_id}", response=RulePreviewOut)
def get_rule_preview(request: HttpRequest, project_id: Path[int], job_id: int) -> dict[str, Any]:
    """The counts and examples, once it is done."""
    run = get_authorized_run(request, project_id, "current")
    return _serialize_preview(run, get_object_or_404(previews.get_preview_jobs(run.project), pk=job_id))


@router.get("/rules/conflicts", response=Page[RuleConflictOut])
def list_rule_conflicts(request: HttpRequest, project_id: Path[int], paging: Query[Paging]) -> dict[str, Any]:
    """The pairs for which a rule does not hold in the entities, with everyone's labels up to this moment."""
    result = load_requested_result(request, get_authorized_project(request, project_id))
    conflicts = rule_conflicts.load_rule_conflicts(result)
    rows = browsing.load_labelled_pairs(result, conflicts[paging.item_slice])
    return paging.build_page(len(conflicts), list(map(_serialize_pair, rows)))


def _serialize_pair(row: dict[str, Any]) -> dict[str, Any]:
    return row | dict(zip("ab", map(serialize_record, row["records"]), strict=True))


def _serialize_preview(run: Run, job: Job) -> dict[str, Any]:
    preview = previews.load_rule_preview(run, job) or {}
    examples = [
        _serialize_pair(example)
        | {name: get_decision_name(example[name]) for name in ("previous_decision", "decision")}
        for example in preview.get("examples", [])
    ]
    return preview | {"id": job.pk, "status": job.status, "error": job.error, "examples": examples}
