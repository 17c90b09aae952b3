import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tailor_web import backups


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a file from `tailor backup`")
    parser.add_argument("--replace", action="store_true", help="move aside an installation that is in the way")
    parser.epilog = "It restores into ./tailor-data, or TAILOR_DATA_DIR."


def run(arguments: Namespace) -> None:
    data_directory = backups.get_embedded_data_directory()
    # As in the settings, which this command does not load.
    os.umask(0o077)
    previous_directory = backups.restore_backup(arguments.file, data_directory, arguments.replace)
    print(f"Restored {arguments.file} to {data_directory}. Start it with `tailor serve`.")
    if previous_directory:
        print(f"What was there is now in {previous_directory}. Delete that once you are sure.")
