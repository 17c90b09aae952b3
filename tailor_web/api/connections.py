from typing import Any, Literal

from django.forms import BaseForm
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status

from linkage.engine.errors import InputError
from linkage.forms.databases import ConnectionForm
from linkage.models import DatabaseConnection
from linkage.models.database import DEFAULT_TIMEOUT_SECONDS
from linkage.services.databases import connections
from linkage.views.access import require_site_admin
from tailor_web.api.schemas import Body, Page, Paging, Text

router = Router(tags=["Connections"])


class ConnectionSettings(Schema):
    name: Text
    dialect: Literal["postgresql", "mariadb"]
    host: Text
    port: int | None = Field(None, description="Left out, the dialect's usual one")
    database: Text
    tls_mode: Literal["verify", "require", "disable"] = "verify"
    timeout_seconds: int = Field(
        DEFAULT_TIMEOUT_SECONDS, description="For a whole read, and for each statement of a write"
    )
    is_writable: bool = False
    project_ids: list[int] = Field([], description="The projects that may use it")


class NewConnection(ConnectionSettings, Body):
    username: Text = Field("", description="Left out when replacing, the stored account and password are kept")
    password: Text = ""


class ConnectionOut(ConnectionSettings):
    id: int

    @staticmethod
    def resolve_project_ids(connection: DatabaseConnection) -> list[int]:
        return [project.pk for project in connection.projects.all()]


@router.get("/connections", response=Page[ConnectionOut])
def list_connections(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    """All database connections, for site admins. No operation returns an account or a password."""
    require_site_admin(request)
    queryset = DatabaseConnection.objects.prefetch_related("projects")
    return paging.build_page(queryset.count(), list(queryset[paging.item_slice]))


@router.post("/connections", response={201: ConnectionOut})
def create_connection(request: HttpRequest, body: NewConnection) -> DatabaseConnection:
    """Try a connection and save it."""
    return _save_connection(request, DatabaseConnection(), body)


@router.put("/connections/{int:connection_id}", response=ConnectionOut)
def replace_connection(request: HttpRequest, connection_id: int, body: NewConnection) -> DatabaseConnection:
    """Replace all its settings and grants. A changed address needs the account and the password again."""
    require_site_admin(request)
    return _save_connection(request, get_object_or_404(DatabaseConnection, pk=connection_id), body)


@router.delete("/connections/{int:connection_id}", response={204: None})
def delete_connection(request: HttpRequest, connection_id: int) -> Status:
    """Delete it with its database sources and targets. Datasets and written tables stay."""
    user = require_site_admin(request)
    connections.delete_connection(get_object_or_404(DatabaseConnection, pk=connection_id), user)
    return Status(204, None)


def validate_form(form: BaseForm) -> None:
    if not form.is_valid():
        raise InputError(" ".join(f"{name}: {errors[0]}" for name, errors in form.errors.items()))


def _save_connection(request: HttpRequest, connection: DatabaseConnection, body: NewConnection) -> DatabaseConnection:
    user = require_site_admin(request)
    form = ConnectionForm(body.model_dump() | {"projects": body.project_ids}, instance=connection)
    validate_form(form)
    return connections.save_connection(connection, form.get_credentials(), form.cleaned_data["projects"], user)
