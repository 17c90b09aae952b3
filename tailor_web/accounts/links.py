"""One-time links, which replace email."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.core.signing import BadSignature, TimestampSigner
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

FIRST_ADMIN_LIFETIME = timedelta(days=1)


def create_first_admin_signer() -> TimestampSigner:
    return TimestampSigner(salt="first admin", sep=".")


def needs_first_admin() -> bool:
    return not User.objects.filter(is_superuser=True, is_active=True).exists()


def build_first_admin_path() -> str:
    return reverse("first_admin", args=[create_first_admin_signer().sign("admin")])


def is_valid_first_admin_token(token: str) -> bool:
    try:
        create_first_admin_signer().unsign(token, max_age=FIRST_ADMIN_LIFETIME)
    except BadSignature:
        return False
    return needs_first_admin()


def build_password_path(user: User) -> str:
    """It stops working once the user sets a password or signs in."""
    return reverse(
        "password_set", args=[urlsafe_base64_encode(b"%d" % user.pk), default_token_generator.make_token(user)]
    )
