"""The experiment of the TAILOR paper: searching methods compared, and then the four families of models.

It runs on generated people, and on each directory: a.csv, optionally b.csv, each with an `id` column, and truth.csv.
Labels are simulated from the ground truth. Labelled pairs are excluded from the models' metrics.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.datasets import compare_sources, generate_labelled_sources, load_labelled_sources
from linkage.engine import registry
from linkage.engine.comparing.comparison_data import ComparisonData
from linkage.engine.config import Config
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.data.records import EncodedRecords
from linkage.engine.deciding.model import Model
from linkage.engine.errors import InputError
from linkage.engine.evaluation.metrics import LinkageMetrics
from linkage.engine.pipeline import score_and_cluster
from linkage.engine.progress import StageTracker
from linkage.engine.searching.searcher import Searcher

GENERATED_RECORD_COUNT, KEY_FIELD_COUNT, LABELLED_FRACTION = 5000, 3, 0.1
PLAIN_TREE = {"method": "decision_tree", "obvious_pairs": False}
MODELS: dict[str, Any] = {
    "Probabilistic (EM)": "fellegi_sunter",
    "Induction (tree)": PLAIN_TREE,
    "Clustering, plain": {"method": "k_means", "balance": False},
    "Clustering": "k_means",
    "Hybrid, plain": {"method": "hybrid", "balance": False, "classifier": PLAIN_TREE},
    "Hybrid": "hybrid",
    "Automatic": "automatic",
}
type Row = tuple[str, LinkageMetrics | None]


def evaluate_searchers(records: EncodedRecords, config: Config, ground_truth: Pairs) -> Iterator[Row]:
    """The keys are the fields with the most distinct values, so their choice does not depend on the ground truth."""
    ranked_fields = sorted(records.columns, key=lambda name: -np.count_nonzero(records[name].value_frequencies))
    fields = ranked_fields[:KEY_FIELD_COUNT]
    prefixes = [[{"field": name, "part": "prefix", "length": 6}] for name in fields]
    window = {"method": "sorted_neighbourhood", "keys": [[name] for name in fields]}
    rule_sets = {
        "Blocking, 1 key": [{"method": "sorting", "key": prefixes[0]}],
        "Blocking, 3 keys": [{"method": "hashing", "key": key} for key in prefixes],
        "Sorted neighbourhood, 1 pass, w = 5": [window | {"keys": [fields[:1]]}],
        "Sorted neighbourhood, 3 passes, w = 5": [window],
        "Sorted neighbourhood, 3 passes, w = 20": [window | {"window": 20}],
        "Nearest neighbours, k = 10": [{"method": "nearest", "fields": fields}],
        "Automatic": config.searching,
    }
    for title, rules in rule_sets.items():
        pairs = Pairs.union(registry.parse_method(Searcher, rule).pairs(records) for rule in rules)
        decision, is_match = np.zeros(len(pairs)), ground_truth.find_indices(pairs) >= 0
        yield title, LinkageMetrics.from_decisions(decision, is_match, len(ground_truth), records.pair_space.pair_count)


def evaluate_models(comparisons: ComparisonData, config: Config, ground_truth: Pairs) -> Iterator[Row]:
    """Every model gets the same vectors, and is measured on the same ones. Only the supervised model gets labels."""
    pairs = comparisons.candidates.pairs
    is_match = ground_truth.find_indices(pairs) >= 0
    is_labelled = np.random.default_rng(0).random(len(is_match)) < LABELLED_FRACTION
    true_pair_count = len(ground_truth) - int(is_match[is_labelled].sum())
    pair_count = comparisons.pair_space.pair_count - int(is_labelled.sum())
    for title, model in MODELS.items():
        labels = Labels(pairs[is_labelled], is_match[is_labelled]) if model is PLAIN_TREE else Labels()
        model_config = config.model_copy(update={"model": registry.parse_method(Model, model)})
        try:
            decision = score_and_cluster(comparisons, model_config, labels, StageTracker()).scored_pairs.decision
        except InputError:
            yield title, None
        else:
            yield (
                title,
                LinkageMetrics.from_decisions(
                    decision[~is_labelled], is_match[~is_labelled], true_pair_count, pair_count
                ),
            )


def print_table(heading: str, keys: list[str], columns: dict[str, dict[str, LinkageMetrics | None]]) -> None:
    def format_cell(metrics: LinkageMetrics | None) -> str:
        if metrics is None:
            return "refused"
        values = [metrics.to_dict()[key] for key in keys]
        return " / ".join("undefined" if value is None else f"{100 * value:.1f}" for value in values)

    print(f"\n| {heading} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for title in next(iter(columns.values())):
        print(f"| {title} | {' | '.join(format_cell(column[title]) for column in columns.values())} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", type=Path, nargs="*", metavar="DIRECTORY")
    searcher_metrics, model_metrics = {}, {}
    datasets = {"generated": generate_labelled_sources(records=GENERATED_RECORD_COUNT)}
    datasets |= {directory.name: load_labelled_sources(directory) for directory in parser.parse_args().directories}
    for name, (sources, ground_truth) in datasets.items():
        config, records, comparisons = compare_sources(sources, Config())
        searcher_metrics[name] = dict(evaluate_searchers(records, config, ground_truth))
        model_metrics[name] = dict(evaluate_models(comparisons, config, ground_truth))
    print_table("Reduction ratio / pairs completeness, %", ["reduction_ratio", "pairs_completeness"], searcher_metrics)
    print_table(
        "Accuracy / completeness / review share, %", ["accuracy", "completeness", "review_share"], model_metrics
    )


if __name__ == "__main__":
    main()
