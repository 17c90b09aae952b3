from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from linkage.models import ApiToken
from linkage.services.projects.tokens import issue_token
from tailor_web.management.accounts import get_active_user


class Command(BaseCommand):
    help = "Print a new API token for an account."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--name", default="Command line", help="what the API tokens page calls it")

    def handle(self, username: str, name: str, **options: Any) -> None:
        max_length = ApiToken._meta.get_field("name").max_length or 0
        if not 0 < len(name) <= max_length:
            raise CommandError(f"--name must have 1 to {max_length} characters, not {len(name)}.")
        self.stdout.write(issue_token(get_active_user(username), name))
