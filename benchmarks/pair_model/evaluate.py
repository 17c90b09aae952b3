"""Measure each dataset with the networks that `benchmarks.pair_model.train` fitted without its family.

    python -m benchmarks.pair_model.evaluate CACHE_DIRECTORY COLLECTION... [--labels N] [--only COLLECTION_NAME...]

Give the same collections as in training. Labels are simulated, as in `benchmarks.accuracy`.
"""

import argparse
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from benchmarks.accuracy import compute_pairwise_f1, simulate_active_learning
from benchmarks.datasets import build_labelled_sources
from benchmarks.pair_model.corpus import ComparedDataset, Dataset, compare_dataset, list_datasets
from benchmarks.pair_model.train import CONTEXT, Workspace, add_workspace_arguments, map_in_processes, use_parameters
from linkage.engine.clustering.resolution import resolve_entities
from linkage.engine.data.decisions import Decision
from linkage.engine.data.pairs import Labels
from linkage.engine.pipeline import score_and_cluster
from linkage.engine.progress import StageTracker
from linkage.engine.result import LinkageResult

COLUMNS = ["F1", "F1 without flags", "precision with review", "recall with review", "possible per record", "weak"]


def measure_review(dataset: ComparedDataset, result: LinkageResult) -> list[float]:
    """Return the precision of the matched pairs, the recall of entities and possible pairs, and the review load."""
    scored, ground_truth, pair_space = result.scored_pairs, dataset.ground_truth, dataset.comparisons.pair_space
    thresholds = result.fitted_model.suggested_thresholds
    scored, clustering = resolve_entities(
        pair_space, scored.pairs, scored.pairwise_probability, scored.match_probability, Labels(), thresholds, True
    )
    matched, possible = (scored.pairs[scored.decision == band] for band in (Decision.MATCHED, Decision.POSSIBLE))
    is_found = clustering.cluster_ids[ground_truth.left] == clustering.cluster_ids[ground_truth.right]
    return [
        float(np.mean(ground_truth.find_indices(matched) >= 0)) if len(matched) else 1.0,
        float(np.mean(is_found | (possible.find_indices(ground_truth) >= 0))),
        len(possible) / pair_space.record_count,
    ]


def measure_dataset(workspace: Workspace, label_count: int, dataset: Dataset) -> list[float]:
    """Return a value for each of COLUMNS, or with labels only for the first."""
    use_parameters(workspace.get_parameter_path(CONTEXT, dataset.family))
    compared = compare_dataset(dataset, workspace.directory)
    assert compared
    config, comparisons, pair_space = compared.config, compared.comparisons, compared.comparisons.pair_space
    compute_f1 = partial(
        compute_pairwise_f1, ground_truth=compared.ground_truth, is_deduplication=not pair_space.is_bipartite
    )
    if label_count:
        tables = dataset.load_tables()
        sources, ground_truth = build_labelled_sources(tables.frames, tables.true_id_pairs)
        return [compute_f1(simulate_active_learning(sources, config, ground_truth, label_count, 0))]
    result = unflagged = score_and_cluster(comparisons, config, Labels(), StageTracker())
    if pair_space.has_duplicate_free_source:
        unconstrained_space = replace(pair_space, is_duplicate_free=np.zeros(pair_space.source_count, bool))
        unflagged = score_and_cluster(
            replace(comparisons, pair_space=unconstrained_space), config, Labels(), StageTracker()
        )
    is_weak = result.fitted_model.has_weak_evidence
    return [compute_f1(result), compute_f1(unflagged), *measure_review(compared, result), is_weak]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_workspace_arguments(parser)
    parser.add_argument("--labels", type=int, default=0)
    parser.add_argument("--only", nargs="+", help="the names of the collections or datasets to measure")
    arguments = parser.parse_args()
    workspace = Workspace(arguments.cache_directory, list_datasets(arguments.collections))
    selected = [
        (dataset.directory.parent.name, dataset)
        for dataset in workspace.datasets
        if dataset.directory
        and (not arguments.only or {dataset.directory.parent.name, dataset.name} & {*arguments.only})
    ]
    measure = partial(measure_dataset, workspace, arguments.labels)
    rows = zip(selected, map_in_processes(measure, [dataset for _, dataset in selected]), strict=True)
    print(", ".join(COLUMNS[:1] if arguments.labels else COLUMNS))
    for collection, group in groupby(rows, key=lambda row: row[0][0]):
        metrics = {dataset.name: values for (_, dataset), values in group}
        metrics[f"mean of {collection}"] = np.mean(list(metrics.values()), axis=0).tolist()
        for name, values in metrics.items():
            print(f"{name:28}", *(f"{value:6.3f}" for value in values))


if __name__ == "__main__":
    main()
