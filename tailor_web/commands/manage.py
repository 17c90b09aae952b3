from argparse import REMAINDER, ArgumentParser, Namespace

from django.core.management import execute_from_command_line

from tailor_web.startup import set_settings_module


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("command", nargs=REMAINDER, help="for example: password_link USERNAME")


def run(arguments: Namespace) -> None:
    set_settings_module()
    execute_from_command_line(["tailor manage", *arguments.command])
