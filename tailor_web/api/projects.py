from datetime import datetime
from typing import Annotated, Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from ninja import Field, Query, Router, Schema
from pydantic import StringConstraints

from linkage.engine.errors import InputError
from linkage.forms.projects import DeleteProjectForm
from linkage.models import Membership, Project, Role
from linkage.models.source import get_cardinality
from linkage.services.projects import lifecycle as projects
from linkage.views.access import get_authorized_membership, get_authorized_project, get_request_user
from tailor_web.api.schemas import Body, Page, Paging, Text

router = Router(tags=["Projects"])


class NewProject(Body):
    name: Annotated[Text, StringConstraints(strip_whitespace=True, min_length=1, max_length=120)]
    kind: Project.Kind = Project.Kind.DEDUPLICATE
    cardinality: Project.Cardinality = Field(Project.Cardinality.MANY_TO_MANY, description="For two tables")


class ProjectOut(Schema):
    id: int
    name: str
    kind: Project.Kind
    cardinality: Project.Cardinality = Field(description="For two tables. /sources describes any number")
    role: Role = Field(description="Yours")
    created_at: datetime


@router.get("/projects", response=Page[ProjectOut])
def list_projects(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    """The projects that you belong to, oldest first."""
    memberships = (
        Membership.objects.filter(user=get_request_user(request))
        .select_related("project")
        .prefetch_related("project__sources")
        .order_by("project")
    )
    return paging.build_page(memberships.count(), list(map(_serialize_project, memberships[paging.item_slice])))


@router.post("/projects", response={201: ProjectOut})
def create_project(request: HttpRequest, body: NewProject) -> dict[str, Any]:
    """For accounts that may create projects. You become its admin."""
    if not request.user.has_perm("linkage.add_project"):
        raise PermissionDenied("This account may not create projects.")
    project = projects.create_project(get_request_user(request), body.name, body.kind, body.cardinality)
    return get_project(request, project.pk)


@router.get("/projects/{int:project_id}", response=ProjectOut)
def get_project(request: HttpRequest, project_id: int) -> dict[str, Any]:
    """For any member. Everything else in a project is for its admins."""
    return _serialize_project(get_authorized_membership(request, project_id, Role.ANNOTATOR))


@router.delete("/projects/{int:project_id}", response={204: None})
def delete_project(request: HttpRequest, project_id: int, name: str = "") -> None:
    """Removes its files, runs, votes and labels for good. Confirm by giving the project's name."""
    project = get_authorized_project(request, project_id)
    if not DeleteProjectForm(project, {"confirmation": name}).is_valid():
        raise InputError("Give the project's name as ?name= to confirm. Nothing was deleted.")
    projects.delete_project(project)


def _serialize_project(membership: Membership) -> dict[str, Any]:
    project = membership.project
    return vars(project) | {"role": membership.role, "cardinality": get_cardinality(list(project.sources.all()))}
