from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandError, CommandParser

from linkage.engine.errors import InputError
from linkage.services.maintenance import staging
from linkage.services.usernames import find_user
from tailor_web.archives import importing
from tailor_web.archives.reading import read_manifest
from tailor_web.archives.users import find_sole_member
from tailor_web.progress import show_terminal_progress


class Command(BaseCommand):
    help = "Make a new project from an archive. Its people get new accounts, unless you say who they are."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--admin",
            required=True,
            metavar="ACCOUNT",
            help="an account that becomes an admin of it, and replaces its member if it has only one",
        )
        parser.add_argument(
            "--person", action="append", default=[], metavar="NAME=ACCOUNT", help="who one of its people is here"
        )
        parser.add_argument(
            "--same-names", action="store_true", help="each of its people is the account of the same name, if any"
        )

    def handle(self, file: Path, admin: str, person: list[str], same_names: bool, **options: Any) -> None:
        user, staging_directory = get_user_by_username(admin), staging.create_staging_directory()
        try:
            if not user.is_active:
                raise InputError(f"{user} is deactivated, so nobody could open the project.")
            archived_users = read_manifest(file).users
            usernames = [archived_user.username for archived_user in archived_users] if same_names else []
            user_ids_by_username = dict(User.objects.filter(username__in=usernames).values_list("username", "pk"))
            user_ids_by_username |= {
                name: get_user_by_username(account_name or name).pk
                for name, _, account_name in (argument.partition("=") for argument in person)
            }
            if (sole_member := find_sole_member(archived_users)) and user.pk not in user_ids_by_username.values():
                user_ids_by_username.setdefault(sole_member.username, user.pk)
            with show_terminal_progress() as progress:
                project = importing.import_archive(progress, file, staging_directory, user, user_ids_by_username)
        except (InputError, OSError) as error:
            raise CommandError(error) from None
        finally:
            staging.discard_staging_directory(staging_directory)
        self.stdout.write(f"Imported {project} as project {project.pk}, with these members:")
        for member in project.memberships.select_related("user").order_by("user__username"):
            self.stdout.write(f"  {member}{'' if member.user.has_usable_password() else ' (needs a password link)'}")


def get_user_by_username(username: str) -> User:
    user = find_user(username)
    if user is None:
        raise CommandError(f"No account is called {username}.")
    return user
