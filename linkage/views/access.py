"""Authorization. Every view of a project gets the project from here."""

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from linkage.models import Membership, Project, Role, Run
from linkage.storage.caches import clear_stale_caches
from linkage.storage.locks import lock_project_files


class ProjectClosedError(Exception):
    """An erasure is rewriting the project."""


def get_authorized_membership(request: HttpRequest, project_id: int, role: str = Role.ADMIN) -> Membership:
    """Return the result of `check_membership`, and keep erasures out of the project until the response is built."""
    membership = check_membership(request, project_id, role)
    if membership.project.is_erasing:
        raise ProjectClosedError
    request.project_locks.enter_context(lock_project_files(settings.MEDIA_ROOT, project_id))  # type: ignore[attr-defined]
    clear_stale_caches()
    return membership


def check_membership(request: HttpRequest, project_id: int, role: str = Role.ADMIN) -> Membership:
    """Return the user's membership, which must have at least `role`. Templates read it as `request.membership`.

    A non-member gets 404 rather than 403, which would reveal that the project exists.
    """
    memberships = Membership.objects.select_related("project__current_run")
    membership = get_object_or_404(memberships, project_id=project_id, user=get_request_user(request).pk)
    request.membership = membership  # type: ignore[attr-defined]
    if not membership.has_role(role):
        raise PermissionDenied(f"This page is for the project's {role}s.")
    return membership


def get_authorized_project(request: HttpRequest, project_id: int, role: str = Role.ADMIN) -> Project:
    return get_authorized_membership(request, project_id, role).project


def get_authorized_run(request: HttpRequest, project_id: int, run_id: int | str, finished: bool = True) -> Run:
    """Return a run to an admin of its project. `run_id` may be "current"."""
    project = get_authorized_project(request, project_id)
    runs = project.runs.finished() if finished else project.runs.all()
    pk = project.current_run_id if run_id == "current" else run_id
    return get_object_or_404(runs.select_related("job"), pk=pk)


def get_request_user(request: HttpRequest) -> User:
    """Return `request.user`, narrowed to `User`, in a view that requires authentication."""
    assert isinstance(request.user, User)
    return request.user


def require_project_creator(request: HttpRequest) -> User:
    if not request.user.has_perm("linkage.add_project"):
        raise PermissionDenied("This is for accounts that may create projects.")
    return get_request_user(request)


def require_site_admin(request: HttpRequest) -> User:
    user = get_request_user(request)
    if not user.is_superuser:
        raise PermissionDenied("This page is for site admins.")
    return user
