"""`tailor evaluate`: measures a match configuration on gold name pairs."""

import argparse
import sys
from pathlib import Path

import polars as pl

from linkage.engine.errors import InputError
from linkage.engine.evaluation.confusion import ConfusionMatrix, Estimate
from linkage.engine.io.readers import read_table
from linkage.engine.io.writers import write_csv
from linkage.engine.io.yaml_settings import load_yaml
from linkage.engine.names.config import MatchConfig
from linkage.engine.names.evaluation import GoldEvaluation, build_scored_rows, evaluate_match_config
from linkage.engine.names.gold import GOLD_COLUMNS, GoldPairs, read_gold
from tailor_web.output_checks import check_not_input


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument("--scores", type=Path, metavar="OUT", help="write the rows with SCORE and PREDICTED added")
    parser.add_argument("--allow-blank", action="store_true", help="score pairs whose MATCH is blank, uncounted")


def run(arguments: argparse.Namespace) -> None:
    gold, config = read_gold_and_config(arguments, arguments.allow_blank)
    if arguments.scores:
        check_not_input(arguments.scores, [arguments.gold, arguments.config], "--scores")
        check_no_answers(arguments.scores, "--scores", gold)
    evaluation = evaluate_match_config(gold, config)
    if arguments.scores:
        write_csv(build_scored_rows(gold, evaluation), arguments.scores)
    counts = evaluation.counts
    print(f"{counts.pairs} {gold.entity_type} pairs, {counts.matches} matches, threshold {config.threshold:g}")
    print_confusion(counts)
    if best := evaluation.curve.find_best_f1():
        print(f"Best threshold on these pairs: {best.threshold:g} (F1 {best.counts.f1:.4f})")
    _print_breakdown(evaluation)


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gold", type=Path, metavar="GOLD", help="a file of name pairs marked Y or N")
    parser.add_argument("--config", type=Path, metavar="F", help="a YAML match configuration, in place of the default")


def read_gold_and_config(arguments: argparse.Namespace, allow_blank: bool = False) -> tuple[GoldPairs, MatchConfig]:
    path = arguments.config
    config = load_yaml(path.read_bytes(), MatchConfig, path.name) if path else MatchConfig()
    gold = read_gold(arguments.gold, arguments.gold.name, allow_blank=allow_blank)
    for notice in gold.notices:
        print(f"Note: {notice}", file=sys.stderr)
    return gold, config


def check_no_answers(path: Path, option: str, scored_gold: GoldPairs | None = None) -> None:
    """Rejects an output path that holds labelled name pairs.

    With `scored_gold`, an earlier scores file may be replaced, unless it answers a pair that is blank in `scored_gold`.
    """
    if not path.is_file():
        return
    try:
        table = read_table(path, path.name, expected=GOLD_COLUMNS)
    except InputError:
        return
    if not {"NAME1", "NAME2", "MATCH"} <= set(table.frame.columns):
        return
    answered = table.frame.filter(pl.col("MATCH").is_not_null())
    if scored_gold and "SCORE" in answered.columns:
        blank_rows = scored_gold.rows.filter(scored_gold.pairs["match"].is_null())
        answered = answered.join(blank_rows, on=["NAME1", "NAME2"], how="semi", nulls_equal=True)
    if not answered.is_empty():
        raise InputError(f"{path} holds answers in MATCH, and would be overwritten. Choose another {option}.")


def print_confusion(counts: ConfusionMatrix) -> None:
    intervals = counts.intervals()
    print(f"TP {counts.tp}  FP {counts.fp}  FN {counts.fn}  TN {counts.tn}")
    for name, estimate in (("Precision", intervals.precision), ("Recall", intervals.recall), ("F1", intervals.f1)):
        print(f"{name:10}{_format_estimate(estimate)}")


def _format_estimate(estimate: Estimate | None) -> str:
    if estimate is None:
        return "undefined"
    return f"{estimate.value:.4f}  (95% interval {estimate.low:.3f} to {estimate.high:.3f})"


def _print_breakdown(evaluation: GoldEvaluation) -> None:
    if breakdown := evaluation.breakdown:
        print(f"\n{'Pairs with':12}{'TP':>8}{'FP':>8}{'FN':>8}{'TN':>8}")
    for difference_type, counts in breakdown.items():
        print(f"{difference_type:12}{counts.tp:8}{counts.fp:8}{counts.fn:8}{counts.tn:8}")
