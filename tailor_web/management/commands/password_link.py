from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser

from tailor_web.accounts import links
from tailor_web.management.accounts import get_active_user


class Command(BaseCommand):
    help = "Print a one-time link with which someone sets a new password."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--url", default=settings.PUBLIC_URL or "http://127.0.0.1:8000", help="Tailor's address")

    def handle(self, username: str, url: str, **options: Any) -> None:
        self.stdout.write(url.rstrip("/") + links.build_password_path(get_active_user(username)))
