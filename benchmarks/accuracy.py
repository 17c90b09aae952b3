"""Accuracy and calibration of the default configuration: accuracy.py DIRECTORY... [--labels N] [--wrong RATE]

Each directory holds a.csv, optionally b.csv, each with an `id` column, and truth.csv. Labels are simulated: the run's
query pairs are answered from the ground truth, ten per round. Deduplication is scored on the pairs within entities.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.datasets import compare_sources, load_labelled_sources
from linkage.engine.config import Config
from linkage.engine.data.decisions import Decision
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.data.sources import Source, SourceCollection
from linkage.engine.pipeline import add_required_pairs, score_and_cluster
from linkage.engine.progress import StageTracker
from linkage.engine.result import LinkageResult

LABELS_PER_ROUND = 10
PROBABILITY_BIN_EDGES = [0, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1.001]


def anonymize_columns(source: Source, rng: np.random.Generator) -> Source:
    frame = source.frame.select(rng.permutation(source.frame.columns).tolist())
    headers = {name: f"{source.name}{index}" for index, name in enumerate(frame.columns)}
    return replace(source, frame=frame.rename(headers))


def compute_pairwise_f1(result: LinkageResult, ground_truth: Pairs, is_deduplication: bool) -> float:
    if is_deduplication:
        cluster_ids = result.clustering.cluster_ids
        sizes = np.bincount(cluster_ids)
        true_positive_count = (cluster_ids[ground_truth.left] == cluster_ids[ground_truth.right]).sum()
        predicted_count = sizes @ (sizes - 1) // 2
    else:
        matches = result.scored_pairs.pairs[result.scored_pairs.decision == Decision.MATCHED]
        true_positive_count, predicted_count = (ground_truth.find_indices(matches) >= 0).sum(), len(matches)
    return 2 * true_positive_count / (predicted_count + len(ground_truth))


def simulate_active_learning(
    sources: SourceCollection, config: Config, ground_truth: Pairs, label_count: int, error_rate: float
) -> LinkageResult:
    """Return the result after up to `label_count` labels, of which a fraction `error_rate` is flipped."""
    config, records, comparisons = compare_sources(sources, config)
    labels, flipped_pairs = Labels(), Pairs()
    while True:
        result = score_and_cluster(
            add_required_pairs(comparisons, records, labels.pairs), config, labels, StageTracker()
        )
        query_pairs = result.query_pairs[: min(LABELS_PER_ROUND, label_count - len(labels))]
        if not len(query_pairs):
            return result
        label_indices = len(labels) + np.arange(len(query_pairs)) + 0.5
        is_flipped = np.floor((label_indices + 1) * error_rate + 0.5) > np.floor(label_indices * error_rate + 0.5)
        flipped_pairs = Pairs.union([flipped_pairs, query_pairs[is_flipped]])
        pairs = Pairs.union([labels.pairs, query_pairs])
        labels = Labels(pairs, (ground_truth.find_indices(pairs) >= 0) ^ (flipped_pairs.find_indices(pairs) >= 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", type=Path, nargs="+")
    parser.add_argument("--labels", type=int, default=0)
    parser.add_argument("--wrong", type=float, default=0, help="the fraction of labels that are flipped, evenly spaced")
    parser.add_argument("--one-to-one", action="store_true", help="for the directories with two tables")
    parser.add_argument("--disguise", action="store_true", help="rename and shuffle the columns")
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    scores, reliability = [], []
    for directory in arguments.directories:
        sources, ground_truth = load_labelled_sources(directory)
        if arguments.disguise:
            sources = SourceCollection(tuple(anonymize_columns(source, rng) for source in sources.sources))
        is_deduplication = len(sources.sources) != 2
        cardinality = "one-to-one" if arguments.one_to_one and not is_deduplication else "many-to-many"
        config = Config(review=False, cardinality=cardinality)
        result = simulate_active_learning(sources, config, ground_truth, arguments.labels, arguments.wrong)
        bin_indices = np.digitize(result.scored_pairs.match_probability, PROBABILITY_BIN_EDGES) - 1
        is_match = ground_truth.find_indices(result.scored_pairs.pairs) >= 0
        counts = np.bincount(bin_indices, minlength=len(PROBABILITY_BIN_EDGES) - 1)
        reliability.append(np.bincount(bin_indices, is_match, len(counts)) / np.where(counts >= 10, counts, np.nan))
        scores.append(compute_pairwise_f1(result, ground_truth, is_deduplication))
        print(
            f"{directory.name:20} F1 {scores[-1]:.4f}   true by band",
            *(f"{rate:5.2f}" for rate in reliability[-1]),
            flush=True,
        )
    print(
        f"{'mean':20} F1 {np.mean(scores):.4f}   true by band",
        *(f"{rate:5.2f}" for rate in np.nanmean(reliability, axis=0)),
    )
    print(f"{'bands begin at':45}", *(f"{edge:5.2f}" for edge in PROBABILITY_BIN_EDGES[:-1]))


if __name__ == "__main__":
    main()
