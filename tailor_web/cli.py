"""The `tailor` command. Each subcommand is a module of `commands` with `add_arguments` and `run`."""

import argparse
import sys

from linkage.engine.errors import InputError
from tailor_web.fast_imports import import_command

COMMANDS = {
    "demo": "serve the app with generated data and ready accounts",
    "serve": "run the web server and the worker",
    "worker": "run a worker alone, for teams",
    "manage": "run a Django management command, as manage.py does",
    "link": "deduplicate one table, or link two",
    "screen": "screen a list against a reference list",
    "evaluate": "measure a match configuration on gold name pairs",
    "tune": "fit a match configuration to gold name pairs",
    "generate": "write person records with known duplicates",
    "backup": "save an embedded installation to one file",
    "restore": "bring an embedded installation back from a backup",
}


def main(argv: list[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="tailor", description="Record linkage with team review.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary.capitalize() + ".")
        # Only the chosen command is imported, so that `tailor link` does not import Django.
        if argv[:1] == [name]:
            command = import_command(name)
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    arguments = parser.parse_args(argv)
    try:
        arguments.run(arguments)
    except InputError as error:
        sys.exit(f"tailor: {error}")
    except OSError as error:
        sys.exit(f"tailor: {error.filename}: {error.strerror}" if error.filename else f"tailor: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
