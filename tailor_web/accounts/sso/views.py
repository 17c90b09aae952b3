import logging
from typing import Any

from allauth.socialaccount.models import SocialAccount
from allauth.socialaccount.providers.base import AuthProcess
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET, require_POST

from linkage.views.access import get_request_user
from tailor_web.accounts.sso.provider import create_provider

logger = logging.getLogger(__name__)


def send_to_provider(request: HttpRequest, flow: dict[str, Any], next_url: str | None = None) -> HttpResponse:
    """Answer with a page that refreshes, since the content security policy lets no form redirect to another site."""
    response = create_provider(request).redirect(request, AuthProcess.LOGIN, next_url, data=flow)
    if not (provider_url := response.get("Location")):
        return response
    response = render(request, "accounts/sso_redirect.html", {"provider_url": provider_url})
    response["Refresh"] = f"0; url={provider_url}"
    return response


@login_not_required
@require_POST
def start_sign_in(request: HttpRequest) -> HttpResponse:
    next_url = request.POST.get("next", "")
    is_local = next_url.startswith("/") and url_has_allowed_host_and_scheme(next_url, allowed_hosts=None)
    return send_to_provider(request, {"invitation": request.POST.get("invitation")}, next_url if is_local else None)


@login_not_required
@require_GET
def receive_callback(request: HttpRequest) -> HttpResponse:
    return OAuth2CallbackView.adapter_view(create_provider(request).get_oauth2_adapter(request))(request)


def manage_identity(request: HttpRequest) -> HttpResponse:
    user = get_request_user(request)
    identities = SocialAccount.objects.filter(user=user)
    if request.POST.get("action") == "connect":
        return send_to_provider(request, {"user_id": user.pk})
    if request.POST.get("action") == "disconnect" and user.has_usable_password():
        identities.delete()
        logger.info("%s disconnected single sign-on", user)
        messages.success(request, "Single sign-on is disconnected.")
        return redirect("sso_account")
    return render(request, "accounts/sso_account.html", {"identities": identities.order_by("pk")})
