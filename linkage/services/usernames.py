"""Usernames are unique regardless of case."""

from django.contrib.auth.models import User


def find_user(username: str) -> User | None:
    """Return the account with exactly this username, or else the oldest whose username differs only in case.

    The comparison is in Python, because `iexact` folds only ASCII letters on SQLite.
    """
    username = User.normalize_username(username)
    ids_by_username = dict(User.objects.order_by("pk").values_list("username", "pk"))
    similar_ids = (pk for name, pk in ids_by_username.items() if name.casefold() == username.casefold())
    user_id = ids_by_username.get(username) or next(similar_ids, None)
    return User.objects.filter(pk=user_id).first() if user_id else None
