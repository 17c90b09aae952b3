"""API tokens."""

import secrets
from hashlib import sha256

from django.contrib.auth.models import User
from django.utils import timezone

from linkage.models import ApiToken

# Makes a token recognizable to users and to secret scanners.
TOKEN_PREFIX = "tailor_"


def issue_token(user: User, name: str) -> str:
    """Create a token and return its plain text. Only its digest is stored."""
    token = TOKEN_PREFIX + secrets.token_urlsafe(32)
    ApiToken.objects.create(user=user, name=name, digest=_hash_token(token))
    return token


def authenticate_token(token: str) -> User | None:
    api_token = ApiToken.objects.select_related("user").filter(digest=_hash_token(token), user__is_active=True).first()
    if api_token is None:
        return None
    # Written at most once a day, so that API reads do not wait for the database's write lock.
    if api_token.last_used_on != (today := timezone.localdate()):
        ApiToken.objects.filter(pk=api_token.pk).update(last_used_on=today)
    return api_token.user


def _hash_token(token: str) -> str:
    """A token has 256 random bits, so unlike a password it needs no slow hash."""
    return sha256(token.encode()).hexdigest()
