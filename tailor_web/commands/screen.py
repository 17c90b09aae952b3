"""`tailor screen`: a list and a reference list in, a hit file out, with no database and no Django."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import polars as pl

from linkage.engine.config import Config
from linkage.engine.data.sources import SourceCollection
from linkage.engine.errors import InputError
from linkage.engine.io.readers import ReadOptions, read_table
from linkage.engine.io.writers import CONTENT_TYPES, TableFormat, write_table
from linkage.engine.io.yaml_settings import load_yaml
from linkage.engine.progress import StageTracker
from linkage.engine.screening.hit_files import REQUIRED_COLUMNS, extract_previous_hits, screen_sources
from linkage.engine.screening.hits import DEFAULT_THRESHOLD, IS_OPEN, HitStatus
from linkage.storage.atomic import write_atomically
from tailor_web.commands.link import add_read_arguments, load_source
from tailor_web.output_checks import check_not_input
from tailor_web.progress import show_terminal_progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("records", metavar="LIST", type=Path, help="the records to screen, such as customers")
    parser.add_argument("reference", metavar="REFERENCE", type=Path, help="the reference list, such as a watchlist")
    parser.add_argument("--out", metavar="F", type=Path, required=True, help="the hits: a .csv, .xlsx or .parquet file")
    parser.add_argument("--new-hits", metavar="F", type=Path, help="a second file, with only the new hits")
    parser.add_argument(
        "--previous",
        metavar="F",
        type=Path,
        action="append",
        default=[],
        help="earlier hits, with cleared or confirmed under status. It may be repeated; the last file counts",
    )
    parser.add_argument(
        "--threshold",
        metavar="P",
        type=float,
        default=DEFAULT_THRESHOLD,
        help="the lowest probability of a hit (default: %(default)s)",
    )
    parser.add_argument("--id-column", metavar="NAME", help="the column that identifies a record; never compared")
    parser.add_argument("--config", metavar="F", type=Path, help="a YAML configuration; without it, one is worked out")
    add_read_arguments(parser)


def read_previous_hits(path: Path) -> pl.DataFrame:
    return extract_previous_hits(read_table(path, path.name, expected=REQUIRED_COLUMNS))


def check_output(path: Path, input_paths: Sequence[Path | None], option: str) -> None:
    """An existing file is replaced only if it is a hit file in which nothing has been decided or noted."""
    if path.suffix[1:].lower() not in CONTENT_TYPES:
        raise InputError(f"{option} must end in .csv, .xlsx or .parquet, not “{path.name}”.")
    check_not_input(path, input_paths, option)
    try:
        is_protected = path.exists() and len(read_previous_hits(path).filter(~IS_OPEN | pl.col("note").is_not_null()))
    except InputError:
        is_protected = True
    if is_protected:
        raise InputError(f"{path} holds decisions or other data, and would be overwritten. Choose another {option}.")


def write_hits(hits: pl.DataFrame, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as partial_path:
        write_table(hits, partial_path, cast(TableFormat, path.suffix[1:].lower()))


def format_summary(hits: pl.DataFrame, record_count: int) -> str:
    counts = ", ".join(f"{len(hits.filter(status=status.value)):,} {status}" for status in HitStatus)
    hit_count = f"{len(hits):,} hits on {hits['id'].n_unique():,} of {record_count:,} records"
    return f"{hit_count}: {counts}. New: {hits['is_new'].sum():,}."


def run(arguments: argparse.Namespace) -> None:
    source_paths, path = [arguments.records, arguments.reference], arguments.config
    config = load_yaml(path.read_bytes(), Config, path.name) if path else Config()
    config = config.model_copy(update={"id_column": arguments.id_column or config.id_column})
    input_paths = [*source_paths, *arguments.previous, arguments.config]
    check_output(arguments.out, input_paths, "--out")
    if arguments.new_hits:
        check_output(arguments.new_hits, input_paths, "--new-hits")
        if arguments.new_hits.resolve() == arguments.out.resolve():
            raise InputError(f"--out and --new-hits are both {arguments.out}. Give two files.")
    previous_tables = list(map(read_previous_hits, arguments.previous))
    with show_terminal_progress() as progress:
        progress("reading", 0)
        options = ReadOptions(arguments.encoding, arguments.separator, arguments.header_row, arguments.sheet)
        inputs = zip(source_paths, config.get_id_columns(2), strict=True)
        sources = SourceCollection(
            tuple(load_source(*source, options) for source in inputs), config.get_source_names(2)
        )
        result = screen_sources(sources, config, arguments.threshold, previous_tables, StageTracker(progress))
    write_hits(result.hits, arguments.out)
    if arguments.new_hits:
        write_hits(result.new_hits, arguments.new_hits)
    summary = format_summary(result.hits, sources.record_counts[0])
    print(summary, *result.warnings, f"The hits are in {arguments.out}.", sep="\n")
