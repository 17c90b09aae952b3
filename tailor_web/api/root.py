"""The JSON API. Each operation checks access as its page does, and calls the same services."""

import logging

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError
from ninja.operation import Operation
from ninja.security import HttpBearer

from annotations.services.publishing.feed import UnknownCursorError
from linkage.engine.errors import InputError
from linkage.services.projects import tokens
from linkage.storage.atomic import is_disk_full_error
from tailor_web.api import (
    changes,
    connections,
    databases,
    datasets,
    downloads,
    entities,
    erasures,
    labels,
    lookup,
    merge_rules,
    names,
    pairs,
    projects,
    publishing,
    rules,
    runs,
    schedules,
    screening,
    sources,
)

logger = logging.getLogger(__name__)


class Token(HttpBearer):
    """A session is never enough, so another site cannot make a browser call the API."""

    def authenticate(self, request: HttpRequest, token: str) -> bool:
        if user := tokens.authenticate_token(token):
            request.user = user
        return user is not None


class Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        """Generated clients name their methods after it."""
        return operation.view_func.__name__


api = Api(
    title="Tailor API",
    version="1",
    description="Send a token from the API tokens page as `Authorization: Bearer TOKEN`.",
    auth=Token(),
    docs_url=None,
    urls_namespace="api",
)
api.add_router("", projects.router)
for module in (
    sources,
    datasets,
    runs,
    pairs,
    labels,
    entities,
    merge_rules,
    rules,
    screening,
    changes,
    lookup,
    downloads,
):
    api.add_router("/projects/{int:project_id}", module.router)
for module in publishing, schedules, databases, erasures:
    api.add_router("/projects/{int:project_id}", module.router)
api.add_router("", connections.router)
api.add_router("", names.router)


@api.exception_handler(AuthenticationError)
def handle_authentication_error(request: HttpRequest, error: Exception) -> HttpResponse:
    response = api.create_response(
        request, {"detail": "Send a valid token as: Authorization: Bearer TOKEN"}, status=401
    )
    response["WWW-Authenticate"] = "Bearer"
    return response


@api.exception_handler(PermissionDenied)
def handle_permission_denied(request: HttpRequest, error: Exception) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=403)


@api.exception_handler(InputError)
def handle_input_error(request: HttpRequest, error: Exception) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=400)


@api.exception_handler(UnknownCursorError)
def handle_unknown_cursor(request: HttpRequest, error: Exception) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=410)


@api.exception_handler(Exception)
def handle_full_disk(request: HttpRequest, error: Exception) -> HttpResponse:
    """A full disk is reported by several exception types. Any other error is left to Django."""
    if not is_disk_full_error(error):
        raise error
    logger.error("The disk is full")
    detail = "The server's disk is full, so this request was not saved. Send it again once there is space."
    return api.create_response(request, {"detail": detail}, status=507)
