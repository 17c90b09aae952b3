"""The configured provider, as django-allauth needs it. allauth runs the protocol, and `identities` does the rest."""

import logging
from hashlib import sha256
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp, SocialLogin
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from linkage.engine.errors import InputError
from linkage.views.responses import build_public_url
from tailor_web.accounts.sso import identities

logger = logging.getLogger(__name__)
# Stored in SocialAccount.provider.
PROVIDER_ID = "oidc"


class ProtocolAdapter(OpenIDConnectOAuth2Adapter):
    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        return build_public_url(request, reverse("sso_callback"))


class Provider(OpenIDConnectProvider):
    oauth2_adapter_class = ProtocolAdapter

    def extract_uid(self, data: dict[str, Any]) -> str:
        """A subject is unique only within its issuer, so after a change of issuer it must not open an old account."""
        subject = data.get("id_token", {}).get("sub")
        if not subject or subject != data["userinfo"].get("sub"):
            raise OAuth2Error("The identity token is missing, or its subject differs from that of the user info")
        return sha256(f"{data['id_token']['iss']} {subject}".encode()).hexdigest()


def create_provider(request: HttpRequest) -> Provider:
    assert settings.OIDC_PROVIDER
    app = SocialApp(
        provider=Provider.id,
        provider_id=PROVIDER_ID,
        client_id=settings.OIDC_PROVIDER.client_id,
        secret=settings.OIDC_PROVIDER.client_secret,
        settings={"server_url": settings.OIDC_PROVIDER.issuer, "oauth_pkce_enabled": True},
    )
    return Provider(request, app=app)


def render_failure(request: HttpRequest, error_message: str, status: int) -> HttpResponse:
    return render(request, "accounts/sso_failed.html", {"error_message": error_message}, status=status)


class AccountAdapter(DefaultSocialAccountAdapter):
    """Ends every flow itself, so allauth's own sign-up, e-mail matching and pages are never reached."""

    def get_provider(self, request: HttpRequest, provider: str, client_id: str | None = None) -> Provider:
        return create_provider(request)

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        try:
            response = identities.complete_authentication(request, sociallogin)
        except InputError as error:
            logger.warning("Single sign-on was refused: %s", error)
            response = render_failure(request, str(error), status=403)
        raise ImmediateHttpResponse(response)

    def on_authentication_error(
        self, request: HttpRequest, provider: Provider, error: str = "", exception: Any = None, **context: Any
    ) -> None:
        logger.warning("Single sign-on failed: %r", exception or request.GET.get("error", "unknown state"))
        error_message = (
            "Tailor could not reach the sign-in service, or could not accept its answer. Tailor's log has the reason."
            if exception
            else "It was cancelled, took more than ten minutes, or was started in another browser."
        )
        raise ImmediateHttpResponse(render_failure(request, error_message, status=400))
