"""The TAILOR_OIDC_ environment variables."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest

ALLAUTH_APPS: list[str] = ["allauth", "allauth.account", "allauth.socialaccount"]
ALLAUTH_MIDDLEWARE: list[str] = ["allauth.account.middleware.AccountMiddleware"]
LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class ProviderSettings:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    name: str
    is_sign_up_open: bool


def parse_provider_settings(environment: Mapping[str, str]) -> ProviderSettings | None:
    """Return None if TAILOR_OIDC_ISSUER is not set. Raise ValueError if the variables cannot be used."""
    if not (issuer := environment.get("TAILOR_OIDC_ISSUER", "").rstrip("/")):
        return None
    url = urlsplit(issuer)
    # The identity token is trusted because it arrives over TLS from the issuer.
    if url.scheme != "https" and not (url.scheme == "http" and url.hostname in LOOPBACK_HOSTS):
        raise ValueError(f"TAILOR_OIDC_ISSUER must start with https://, but is {issuer}")
    for variable in "TAILOR_OIDC_CLIENT_ID", "TAILOR_OIDC_CLIENT_SECRET":
        if not environment.get(variable):
            raise ValueError(f"TAILOR_OIDC_ISSUER is set, but {variable} is not")
    if not find_spec("allauth"):
        raise ValueError("TAILOR_OIDC_ISSUER needs the extra sso. In Tailor's checkout, run: pip install '.[sso]'")
    return ProviderSettings(
        issuer=issuer,
        client_id=environment["TAILOR_OIDC_CLIENT_ID"],
        client_secret=environment["TAILOR_OIDC_CLIENT_SECRET"],
        name=environment.get("TAILOR_OIDC_NAME") or "single sign-on",
        is_sign_up_open=environment.get("TAILOR_OIDC_SIGN_UP") == "1",
    )


def get_template_context(request: HttpRequest) -> dict[str, str]:
    return {"sso_name": settings.OIDC_PROVIDER.name if settings.OIDC_PROVIDER else ""}
