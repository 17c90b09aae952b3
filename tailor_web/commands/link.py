"""`tailor link`: files in, files out, with no database and no Django."""

import argparse
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from linkage.engine.config import Config
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.data.sources import Source, SourceCollection
from linkage.engine.entities.merge_settings import MergeSettings
from linkage.engine.entities.merged_table import build_merged_table
from linkage.engine.errors import InputError, SizeLimitError
from linkage.engine.io.readers import ENCODINGS, SEPARATORS, ReadOptions, build_source, read_id_pairs, read_table
from linkage.engine.io.writers import write_csv
from linkage.engine.io.yaml_settings import load_yaml
from linkage.engine.memory import check_memory
from linkage.engine.pair_files import parse_ground_truth, parse_labels
from linkage.engine.pipeline import link_sources
from linkage.engine.progress import StageTracker
from linkage.engine.reports import build_entity_frame, build_report, write_results
from linkage.engine.result import LinkageResult
from tailor_web.output_checks import is_input
from tailor_web.progress import show_terminal_progress
from tailor_web.results_directory import QUERY_FILE_NAME, ResultsDirectory

# These need the extra "cluster".
lazy from linkage.engine.partitioned.cluster import connect_to_cluster
lazy from linkage.engine.partitioned.pipeline import compare_partitions, prepare_partitions, resolve_partitions
lazy from linkage.engine.partitioned.reading import read_sources

type LinkOutcome = tuple[SourceCollection, LinkageResult, dict[str, Any]]
"""The sources, the result and the report."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "tables",
        metavar="TABLE",
        nargs="+",
        help="one table to deduplicate, two to link, or more to resolve within and across; named a, b, c and so on",
    )
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="the directory for the results")
    parser.add_argument("--id-column", metavar="NAME", help="the column that identifies a record; never compared")
    parser.add_argument("--config", metavar="F", type=Path, help="a YAML configuration; without it, one is worked out")
    parser.add_argument(
        "--labels",
        metavar="F",
        type=Path,
        action="append",
        default=[],
        help="id_a,id_b,match (Y or N): to train on and to obey. It may be repeated",
    )
    parser.add_argument("--truth", metavar="F", type=Path, help="id_a,id_b of all true pairs: for measuring only")
    cardinality_group = parser.add_mutually_exclusive_group()
    for cardinality, description in (
        ("one-to-one", "each record matches at most one in each other file"),
        ("one-to-many", "each record of B matches at most one of A"),
    ):
        cardinality_group.add_argument(
            f"--{cardinality}", dest="cardinality", action="store_const", const=cardinality, help=description
        )
    parser.add_argument(
        "--duplicate-free",
        dest="duplicate_free_sources",
        metavar="NAME",
        action="append",
        help="an entity has at most one record of this table, such as a. It may be repeated",
    )
    parser.add_argument(
        "--deduplicate",
        action=argparse.BooleanOptionalAction,
        help="compare records within each table too; the default unless there are two tables",
    )
    parser.add_argument(
        "--no-review", dest="review", action="store_const", const=False, help="give the best guess for every pair"
    )
    parser.add_argument("--merge", action="store_true", help="also write merged.csv, with one record per entity")
    parser.add_argument("--merge-rules", metavar="F", type=Path, help="the same, by the rules in this YAML file")
    cluster_group = parser.add_argument_group("on a Dask cluster", "A TABLE may then be an s3:// URL too.")
    cluster_group.add_argument(
        "--scheduler", metavar="ADDRESS", help="such as tcp://host:8786; local starts a cluster on this machine"
    )
    cluster_group.add_argument(
        "--work-directory",
        metavar="PATH_OR_URL",
        help="for temporary files, which every worker must reach; by default the one of --out",
    )
    add_read_arguments(parser)


def add_read_arguments(parser: argparse.ArgumentParser) -> None:
    read_group = parser.add_argument_group("reading the tables", "Each is worked out from the file unless you give it.")
    read_group.add_argument("--encoding", choices=ENCODINGS, metavar="NAME", help=", ".join(ENCODINGS))
    read_group.add_argument("--separator", type=parse_separator, metavar="CHARACTER", help=", ; | or tab")
    read_group.add_argument(
        "--header-row", type=int, metavar="N", help="the line of the column names; 0 if there is none"
    )
    read_group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")


def parse_separator(text: str) -> str:
    if (character := "\t" if text in ("tab", r"\t") else text) not in SEPARATORS:
        raise argparse.ArgumentTypeError("choose one of , ; | and tab")
    return character


def load_config(arguments: argparse.Namespace) -> Config:
    path = arguments.config
    config = load_yaml(path.read_bytes(), Config, path.name) if path else Config()
    options = {
        name: getattr(arguments, name)
        for name in ("id_column", "cardinality", "duplicate_free_sources", "deduplicate", "review")
    }
    return config.model_copy(update={name: value for name, value in options.items() if value is not None})


def load_merge_settings(arguments: argparse.Namespace) -> MergeSettings | None:
    if path := arguments.merge_rules:
        return load_yaml(path.read_bytes(), MergeSettings, path.name)
    return MergeSettings() if arguments.merge else None


def print_note(file_name: str, note: str) -> None:
    print(f"{file_name}: {note}", file=sys.stderr)


def load_source(path: Path, id_column: str | None, options: ReadOptions) -> Source:
    table = read_table(path, path.name, options)
    for note in table.notes:
        print_note(path.name, note)
    return build_source(table, id_column)


def read_pair_files(paths: list[Path], labelled: bool) -> pl.DataFrame:
    return pl.concat(read_id_pairs(path, path.name, labelled, with_sources=True) for path in paths)


def format_summary(report: dict[str, Any], output_directory: Path) -> str:
    lines = [
        "{records:,} records, {entities:,} entities. {matched:,} matched and {possible:,} possible pairs "
        "among {candidates:,} candidates.".format(**report["counts"])
    ]
    if "f1" in report["measures"]:
        metrics = {name: report["measures"][name.lower()] for name in ("Precision", "recall", "F1")}
        formatted = (f"{name} {'undefined' if value is None else f'{value:.4f}'}" for name, value in metrics.items())
        lines.append(", ".join(formatted) + ".")
    return "\n".join([*lines, *report["warnings"], f"The results are in {output_directory}."])


def describe_protected_files(directory: ResultsDirectory, label_paths: list[Path]) -> Iterator[str]:
    """Says which outputs got another name, and how to use every answer in the next run."""
    for name, path in directory.renamed_paths.items():
        yield f"{directory.path / name} is an input or holds answers, so it is unchanged. The new one is {path}."
    unused_paths = [path for path in directory.find_answered_query_files() if not is_input(path, label_paths)]
    for path in unused_paths:
        yield f"{path} holds answers, and was not given as --labels."
    if query_path := directory.renamed_paths.get(QUERY_FILE_NAME):
        options = (f"--labels {shlex.quote(str(path))}" for path in [*label_paths, *unused_paths, query_path])
        yield f"After answering {query_path}, run again with {' '.join(options)}"


def get_read_options(arguments: argparse.Namespace) -> ReadOptions:
    return ReadOptions(arguments.encoding, arguments.separator, arguments.header_row, arguments.sheet)


def read_known_pairs(
    arguments: argparse.Namespace, config: Config, sources: SourceCollection
) -> tuple[Labels, Pairs | None]:
    """Return the labels and the ground truth."""
    pair_space, labels, ground_truth = config.build_pair_space(sources.record_counts), Labels(), None
    if arguments.labels:
        labels = parse_labels(sources, pair_space, read_pair_files(arguments.labels, labelled=True))
    if arguments.truth:
        ground_truth = parse_ground_truth(sources, pair_space, read_pair_files([arguments.truth], labelled=False))
    return labels, ground_truth


def link_in_process(arguments: argparse.Namespace, config: Config, stages: StageTracker) -> LinkOutcome:
    if urls := [table for table in arguments.tables if is_url(table)]:
        raise InputError(f"{urls[0]} is a URL, which needs --scheduler. Add --scheduler local, or download it.")
    if arguments.work_directory:
        raise InputError("--work-directory applies only with --scheduler.")
    paths, options = list(map(Path, arguments.tables)), get_read_options(arguments)
    with stages("reading"):
        names, inputs = config.get_source_names(len(paths)), zip(paths, config.get_id_columns(len(paths)), strict=True)
        try:
            check_memory(paths)
            sources = SourceCollection(
                tuple(load_source(path, id_column, options) for path, id_column in inputs), names
            )
        except SizeLimitError as error:
            raise InputError(f"{error} With --scheduler local, CSV and Parquet are linked in partitions.") from error
        labels, ground_truth = read_known_pairs(arguments, config, sources)
    arguments.out.mkdir(parents=True, exist_ok=True)
    result = link_sources(sources, config, labels, stages)
    return sources, result, build_report(sources, result, ground_truth, stages.seconds)


def link_on_cluster(arguments: argparse.Namespace, config: Config, stages: StageTracker) -> LinkOutcome:
    urls = arguments.tables
    names, id_columns = config.get_source_names(len(urls)), config.get_id_columns(len(urls))
    arguments.out.mkdir(parents=True, exist_ok=True)
    with connect_to_cluster(arguments.scheduler, arguments.work_directory or str(arguments.out), stages) as runner:
        with runner.enter_stage("reading", step_count=len(urls)):
            partitioned = read_sources(runner, urls, names, id_columns, get_read_options(arguments), print_note)
            labels, ground_truth = read_known_pairs(arguments, config, partitioned.sources)
        prepared = prepare_partitions(runner, partitioned, config)
        comparisons = compare_partitions(runner, prepared, labels)
        result = resolve_partitions(runner, prepared, comparisons, labels, ground_truth or Pairs())
        is_merged = arguments.merge or arguments.merge_rules
        sources = partitioned.load_columns(partitioned.column_names) if is_merged else prepared.sources
    return sources, result, build_report(sources, result, ground_truth, stages.seconds, prepared.date_warnings)


def is_url(table: str) -> bool:
    return "://" in table


def run(arguments: argparse.Namespace) -> None:
    config, merge_settings = load_config(arguments), load_merge_settings(arguments)
    source_paths = [Path(table) for table in arguments.tables if not is_url(table)]
    directory = ResultsDirectory(arguments.out, [*source_paths, *arguments.labels, arguments.truth, arguments.config])
    directory.check_conflicts()
    with show_terminal_progress() as progress:
        link = link_on_cluster if arguments.scheduler else link_in_process
        sources, result, report = link(arguments, config, StageTracker(progress))
    with directory.stage_outputs() as staging_directory:
        if merge_settings is not None:
            entities = build_entity_frame(sources, result)
            merged_table, warnings = build_merged_table(sources, result.config.fields, entities, merge_settings)
            write_csv(merged_table, staging_directory / "merged.csv")
            report["warnings"] += warnings
        write_results(sources, result, report, staging_directory)
    print(format_summary(report, arguments.out), *describe_protected_files(directory, arguments.labels), sep="\n")
