"""Django's MAILERS setting, from a URL."""

from typing import Any
from urllib.parse import unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

OPTIONS_BY_SCHEME = {"smtp": {}, "smtp+starttls": {"use_tls": True}, "smtps": {"use_ssl": True}}
TIMEOUT_SECONDS = 30


def parse_smtp_url(url: str) -> dict[str, Any]:
    """Return no mailer for an empty `url`. The error omits the URL, which may hold a password."""
    if not url:
        return {}
    parts = urlsplit(url)
    if parts.scheme not in OPTIONS_BY_SCHEME or not parts.hostname:
        raise ImproperlyConfigured(
            f"TAILOR_SMTP_URL needs a host and one of the schemes {', '.join(OPTIONS_BY_SCHEME)}"
        )
    options = OPTIONS_BY_SCHEME[parts.scheme] | {
        "host": parts.hostname,
        "port": parts.port,
        "username": unquote(parts.username or ""),
        "password": unquote(parts.password or ""),
        "timeout": TIMEOUT_SECONDS,
    }
    return {"default": {"BACKEND": "django.core.mail.backends.smtp.EmailBackend", "OPTIONS": options}}
