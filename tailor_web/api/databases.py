from datetime import datetime
from typing import Any

from django.http import HttpRequest
from ninja import Field, Path, Router, Schema, Status

from annotations.forms.database_targets import TargetForm
from annotations.services.results import database_targets, downloads, entities
from annotations.views.results.database_targets import get_authorized_target
from linkage.forms.databases import SourceForm
from linkage.models import DatabaseSource, DatabaseTarget
from linkage.services.databases import sources
from linkage.views.access import get_authorized_project, get_request_user
from linkage.views.database_sources import get_authorized_source
from tailor_web.api.connections import validate_form
from tailor_web.api.schemas import Body, JobStatus, Text

router = Router(tags=["Databases"])


class GrantedConnectionOut(Schema):
    id: int
    name: str
    dialect: str
    is_writable: bool


class NewDatabaseSource(Body):
    connection_id: int
    table: Text = Field("", description="A table or view. In PostgreSQL it may be schema.table")
    query: Text = Field("", description="One SELECT, in place of a table")
    id_column: Text = Field("", description="Left out, it is that of the previous version, or is worked out")


class NewDatabaseTarget(Body):
    connection_id: int
    kind: str = Field(description="A kind that /downloads/kinds lists")
    table_name: Text


class TransferOut(Schema):
    connection_id: int
    status: JobStatus | None = Field(description="Of the latest transfer requested by a page or the API, if any")
    error: str = Field(description="Why it failed")

    @staticmethod
    def resolve_status(row: DatabaseSource | DatabaseTarget) -> str | None:
        return row.job.status if row.job else None

    @staticmethod
    def resolve_error(row: DatabaseSource | DatabaseTarget) -> str:
        return row.job.error if row.job else ""


class DatabaseSourceOut(TransferOut):
    side: str
    table: str
    query: str
    id_column: str
    refreshed_at: datetime | None
    dataset_id: int | None = Field(description="The version that the transfer made, once it is done")

    @staticmethod
    def resolve_dataset_id(source: DatabaseSource) -> int | None:
        return source.job.result if source.job else None


class DatabaseTargetOut(TransferOut):
    id: int
    kind: str
    table_name: str
    written_at: datetime | None
    row_count: int | None


class DatabasesOut(Schema):
    connections: list[GrantedConnectionOut]
    sources: list[DatabaseSourceOut]
    targets: list[DatabaseTargetOut]


@router.get("/databases", response=DatabasesOut)
def get_databases(request: HttpRequest, project_id: Path[int]) -> dict[str, Any]:
    """The connections that are granted to the project, and what it reads and writes through them."""
    project = get_authorized_project(request, project_id)
    return {
        "connections": project.database_connections.all(),
        "sources": project.database_sources.select_related("job"),
        "targets": project.database_targets.select_related("job"),
    }


@router.put("/databases/sources/{side}", response=DatabaseSourceOut)
def set_database_source(
    request: HttpRequest, project_id: Path[int], side: str, body: NewDatabaseSource
) -> DatabaseSource:
    """Say from which table or query a source is refreshed. Nothing is read yet."""
    source = DatabaseSource(project=get_authorized_project(request, project_id), side=side)
    validate_form(SourceForm(body.model_dump() | {"connection": body.connection_id}, instance=source))
    return sources.save_source(source, get_request_user(request))


@router.get("/databases/sources/{side}", response=DatabaseSourceOut)
def get_database_source(request: HttpRequest, project_id: Path[int], side: str) -> DatabaseSource:
    """Whether its refresh is done."""
    return get_authorized_source(request, project_id, side)


@router.post("/databases/sources/{side}/refresh", response={202: DatabaseSourceOut})
def refresh_database_source(request: HttpRequest, project_id: Path[int], side: str) -> DatabaseSource:
    """Read the rows, and accept them as the source's next version."""
    return sources.start_refresh(get_authorized_source(request, project_id, side), get_request_user(request))


@router.delete("/databases/sources/{side}", response={204: None})
def delete_database_source(request: HttpRequest, project_id: Path[int], side: str) -> Status:
    """Stop reading from the database. The datasets stay."""
    sources.delete_source(get_authorized_source(request, project_id, side), get_request_user(request))
    return Status(204, None)


@router.post("/databases/targets", response={201: DatabaseTargetOut})
def add_database_target(request: HttpRequest, project_id: Path[int], body: NewDatabaseTarget) -> DatabaseTarget:
    """Say to which table a download is written. Nothing is written yet."""
    target = DatabaseTarget(project=get_authorized_project(request, project_id))
    kinds = downloads.get_download_kinds(entities.refresh_entity_snapshot(target.project))
    validate_form(TargetForm(kinds, body.model_dump() | {"connection": body.connection_id}, instance=target))
    return database_targets.add_target(target, get_request_user(request))


@router.get("/databases/targets/{int:target_id}", response=DatabaseTargetOut)
def get_database_target(request: HttpRequest, project_id: Path[int], target_id: int) -> DatabaseTarget:
    """Whether its write is done."""
    return get_authorized_target(request, project_id, target_id)


@router.post("/databases/targets/{int:target_id}/write", response={202: DatabaseTargetOut})
def write_database_target(request: HttpRequest, project_id: Path[int], target_id: int) -> DatabaseTarget:
    """Replace the table's rows with the current result."""
    return database_targets.start_write(
        get_authorized_target(request, project_id, target_id), get_request_user(request)
    )


@router.delete("/databases/targets/{int:target_id}", response={204: None})
def delete_database_target(request: HttpRequest, project_id: Path[int], target_id: int) -> Status:
    """Stop writing to the table, which stays in its database."""
    database_targets.delete_target(get_authorized_target(request, project_id, target_id), get_request_user(request))
    return Status(204, None)
