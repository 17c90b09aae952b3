"""`tailor tune`: fits a match configuration to gold name pairs."""

import argparse
from pathlib import Path

from linkage.engine.io.yaml_settings import dump_yaml
from linkage.engine.names.tuning import tune_match_config
from tailor_web.commands.evaluate import add_input_arguments, check_no_answers, print_confusion, read_gold_and_config
from tailor_web.output_checks import check_not_input


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument("--out", type=Path, metavar="F", required=True, help="where to write the tuned configuration")


def run(arguments: argparse.Namespace) -> None:
    check_not_input(arguments.out, [arguments.gold, arguments.config], "--out")
    check_no_answers(arguments.out, "--out")
    tuned = tune_match_config(*read_gold_and_config(arguments))
    arguments.out.write_text(dump_yaml(tuned.config), encoding="utf-8")
    print("Before tuning")
    print_confusion(tuned.initial_counts)
    print(f"\nAfter tuning, cross-validated in {tuned.fold_count} folds")
    print_confusion(tuned.cross_validated_counts)
    print("", *tuned.notes, f"Wrote {arguments.out}, with threshold {tuned.config.threshold:g}.", sep="\n")
