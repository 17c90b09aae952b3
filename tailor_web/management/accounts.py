from django.contrib.auth.models import User
from django.core.management import CommandError

from linkage.services.usernames import find_user


def get_active_user(username: str) -> User:
    user = find_user(username)
    if user is None or not user.is_active:
        raise CommandError(f"No active account is called {username}.")
    return user
