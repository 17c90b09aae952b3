"""Mapping an archive's users to accounts. An equal username alone never gives an account access."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain, count

from django.contrib.auth.models import User

from linkage.engine.errors import InputError
from linkage.models import Membership, Project, Role
from linkage.services.usernames import find_user
from tailor_web.archives.schema import ArchivedUser


def find_sole_member(archived_users: Sequence[ArchivedUser]) -> ArchivedUser | None:
    """The importer replaces this user by default. As a second member, the importer would double the votes needed."""
    members = [user for user in archived_users if user.role]
    return members[0] if len(members) == 1 else None


def validate_user_mapping(archived_users: Sequence[ArchivedUser], user_ids_by_username: Mapping[str, int]) -> None:
    if unknown_usernames := sorted(user_ids_by_username.keys() - {user.username for user in archived_users}):
        raise InputError(f"The archive has nobody called {unknown_usernames[0]}.")
    if len(set(user_ids_by_username.values())) < len(user_ids_by_username):
        raise InputError("Two people cannot become one account, as each has votes of their own.")


def get_or_create_users(
    archived_users: Sequence[ArchivedUser], user_ids_by_username: Mapping[str, int]
) -> dict[int, int]:
    """Map archived user ids to account ids. An unmapped user gets a new account without a password."""
    return {
        user.id: user_ids_by_username.get(user.username) or _create_imported_user(user.username).pk
        for user in archived_users
    }


def create_memberships(
    project: Project, archived_users: Sequence[ArchivedUser], user_id_mapping: Mapping[int, int], admin: User
) -> None:
    """New accounts become members too: a smaller team would need fewer votes, which would settle open pairs."""
    roles = {user_id_mapping[user.id]: user.role for user in archived_users if user.role} | {admin.pk: Role.ADMIN}
    Membership.objects.bulk_create(Membership(project=project, user_id=pk, role=role) for pk, role in roles.items())


def _create_imported_user(username: str) -> User:
    base_name = re.sub(r"[^\w.@+-]", "_", User.normalize_username(username))[:130]
    names = chain([base_name, f"{base_name}.imported"], (f"{base_name}.imported{number}" for number in count(2)))
    return User.objects.create_user(next(name for name in names if not find_user(name)))
