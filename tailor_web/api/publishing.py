from datetime import datetime
from typing import Any, Literal

from django.http import HttpRequest
from ninja import Field, Path, Query, Router, Schema

from annotations.services.publishing import previews, publication
from linkage.engine.errors import InputError
from linkage.models import Job, Project, Run
from linkage.services.runs.rollback_points import get_rollback_points
from linkage.views.access import get_authorized_project, get_authorized_run, get_request_user
from tailor_web.api.runs import RunId
from tailor_web.api.schemas import Body, JobStatus, Page, Paging, RecordOut, serialize_record

router = Router(tags=["Publishing"])
ChangeName = Literal["merged", "split", "added", "removed"]


class PublishingSettings(Body):
    requires_publishing: bool = Field(description="Whether each new run is held until it is published")


class RollbackPoint(Schema):
    run_id: int
    replaced_at: datetime


class PublishingOut(Schema):
    requires_publishing: bool
    status: JobStatus = Field(description="Of the latest request to publish, roll back or compare again")
    error: str = Field(description="Why that failed")
    current_run_id: int | None
    held_run_ids: list[int] = Field(description="The newest first")
    rollback_points: list[RollbackPoint] = Field(description="The most recently replaced first")


class PreviewOut(previews.Preview):
    is_outdated: bool = Field(description="Whether the current entities have changed since it was computed")


class ChangeFilter(Paging):
    change: ChangeName | None = None


class PartOut(Schema):
    entity_id: int = Field(description="Where the records come from in a merge, or go to in a split")
    record_count: int
    example: RecordOut

    @staticmethod
    def resolve_example(part: previews.EntityPart) -> dict[str, Any]:
        return serialize_record(part.example)


class EntityChangeOut(Schema):
    change: ChangeName
    entity_id: int = Field(description="A new id is provisional until the run is published")
    record_count: int
    part_count: int
    parts: list[PartOut] = Field(description=f"The largest {previews.MAX_LISTED_PARTS}")


@router.get("/publishing", response=PublishingOut)
def get_publishing(request: HttpRequest, project_id: Path[int]) -> dict[str, Any]:
    """The runs that can be published or rolled back to, and whether one is being."""
    project = get_authorized_project(request, project_id)
    # The job is read first, so that the status `done` never comes with the previous result.
    job = publication.get_latest_job(project)
    project = Project.objects.get(pk=project.pk)
    return {
        "requires_publishing": project.requires_publishing,
        "status": job.status if job else Job.Status.DONE,
        "error": job.error if job else "",
        "current_run_id": project.current_run_id,
        "held_run_ids": list(project.runs.held().order_by("-pk").values_list("pk", flat=True)),
        "rollback_points": list(get_rollback_points(project)),
    }


@router.put("/publishing", response=PublishingOut)
def set_publishing(request: HttpRequest, project_id: Path[int], body: PublishingSettings) -> dict[str, Any]:
    """It applies to runs that start afterwards."""
    project = get_authorized_project(request, project_id)
    publication.set_publishing_requirement(project, get_request_user(request), body.requires_publishing)
    return get_publishing(request, project_id)


@router.get("/runs/{run_id}/preview", response=PreviewOut)
def get_preview(request: HttpRequest, project_id: Path[int], run_id: RunId) -> dict[str, Any]:
    """A held run beside the current result: the changes to the entities, and the accuracy of both."""
    run = get_authorized_run(request, project_id, run_id)
    preview = _require_preview(run)
    return preview.model_dump() | {"is_outdated": previews.is_preview_outdated(run, preview)}


@router.get("/runs/{run_id}/preview/changes", response=Page[EntityChangeOut])
def list_preview_changes(
    request: HttpRequest, project_id: Path[int], run_id: RunId, query: Query[ChangeFilter]
) -> dict[str, Any]:
    """The entities that publishing would merge, split, add and remove, those with the most records first."""
    run = get_authorized_run(request, project_id, run_id)
    counts = _require_preview(run).change_counts
    rows = previews.scan_entity_changes(run, query.change).slice(query.offset, query.limit).collect().to_dicts()
    count = counts[query.change] if query.change else sum(counts.values())
    return query.build_page(count, previews.load_entity_changes(run, rows))


@router.post("/runs/{run_id}/compare", response={202: PublishingOut})
def refresh_preview(request: HttpRequest, project_id: Path[int], run_id: RunId) -> dict[str, Any]:
    """Compute a held run's preview again. Ask for /publishing until it is no longer queued or running."""
    publication.start_preview(get_authorized_run(request, project_id, run_id), get_request_user(request))
    return get_publishing(request, project_id)


@router.post("/runs/{run_id}/publish", response={202: PublishingOut})
def publish_run(request: HttpRequest, project_id: Path[int], run_id: RunId) -> dict[str, Any]:
    """Make a held run the current result. Ask for /publishing until it is no longer queued or running."""
    publication.start_publication(get_authorized_run(request, project_id, run_id), get_request_user(request))
    return get_publishing(request, project_id)


@router.post("/runs/{run_id}/roll-back", response={202: PublishingOut})
def roll_back(request: HttpRequest, project_id: Path[int], run_id: RunId) -> dict[str, Any]:
    """Restore the run of a rollback point, with its entity ids. Follow it at /publishing."""
    publication.start_rollback(get_authorized_run(request, project_id, run_id), get_request_user(request))
    return get_publishing(request, project_id)


def _require_preview(run: Run) -> previews.Preview:
    if preview := previews.load_preview(run):
        return preview
    if run.is_held:
        raise InputError(f"{run} has not been compared with the current result. Send a POST to its /compare first.")
    raise InputError(f"{run} is not waiting to be published, so it has no preview.")
