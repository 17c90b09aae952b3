from argparse import ArgumentParser, Namespace
from datetime import datetime
from pathlib import Path

from linkage.storage import zip_files
from tailor_web import backups
from tailor_web.output_checks import check_not_installation_file


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, help="default: tailor-backup-DATE-TIME.zip")
    parser.add_argument("--overwrite", action="store_true", help="replace the file if it exists")
    parser.epilog = "It saves ./tailor-data, or TAILOR_DATA_DIR. Tailor can go on running meanwhile."


def run(arguments: Namespace) -> None:
    data_directory = backups.get_embedded_data_directory()
    output_path = arguments.file or Path(f"tailor-backup-{datetime.now():%Y-%m-%d-%H%M%S}.zip")
    zip_files.check_output_path(output_path, arguments.overwrite)
    check_not_installation_file(output_path, data_directory)
    backups.create_backup(data_directory, output_path)
    print(f"Saved {data_directory} to {output_path} ({output_path.stat().st_size / 1e6:,.1f} MB).")
    print("It holds every record and the secret key, unencrypted. Keep it as safe as the server.")
