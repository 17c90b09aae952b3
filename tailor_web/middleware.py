import logging
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from urllib.parse import urlsplit

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect

from linkage.storage.atomic import is_disk_full_error
from linkage.views.access import ProjectClosedError

logger = logging.getLogger(__name__)


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    """Every view needs a signed-in user unless it is marked `login_not_required`."""

    def handle_no_permission(self, request: HttpRequest, view_func: Callable) -> HttpResponse:  # type: ignore[override]
        if page_url := request.headers.get("HX-Current-URL"):
            # htmx would follow a redirect and swap the sign-in form into the middle of the page.
            return HttpResponseClientRedirect(redirect_to_login(urlsplit(page_url).path).url)
        return super().handle_no_permission(request, view_func)


class PrivatePagesMiddleware(MiddlewareMixin):
    """Keeps records out of the browser's cache, where the computer's next user could find them."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        response.headers.setdefault("Cache-Control", "no-store")
        return response


class ProjectLockMiddleware(MiddlewareMixin):
    """Releases the file locks that `get_authorized_membership` takes, and answers for a project that is closed."""

    def __call__(self, request: HttpRequest) -> Any:
        with ExitStack() as request.project_locks:  # type: ignore[attr-defined]
            return super().__call__(request)

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, ProjectClosedError):
            return None
        response: HttpResponse
        if request.resolver_match and request.resolver_match.namespace == "api":
            detail = "An erasure is rewriting this project, so this request had no effect. Send it again shortly."
            response = JsonResponse({"detail": detail}, status=503)
        else:
            response = render(request, "erasure/closed.html", status=503)
        response["Retry-After"] = "5"
        return response


class FullDiskMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not is_disk_full_error(exception):
            return None
        logger.error("The disk is full")
        return HttpResponse(render_to_string("507.html"), status=507)
