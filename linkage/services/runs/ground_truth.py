"""The project's uploaded ground truth. It is used for evaluation only, never for training."""

from functools import lru_cache

import polars as pl

from linkage.engine.errors import InputError
from linkage.engine.evaluation.metrics import LinkageMetrics
from linkage.engine.io.readers import read_id_pairs
from linkage.models import Dataset, PairKey, Project, Run, Truth
from linkage.services.datasets import pair_keys
from linkage.services.runs import label_overlay, outputs
from linkage.storage import files as storage


def save_ground_truth(project: Project, content: bytes, name: str) -> Truth:
    datasets = project.get_current_datasets()
    if not datasets:
        raise InputError("Upload the data first: the true pairs are checked against its ids.")
    true_pairs = _parse_ground_truth(project, datasets, content, name)
    pairs_file = storage.generate_storage_name(f"{project.directory}/truth", ".parquet")
    storage.write_frame(pairs_file, true_pairs)
    delete_ground_truth(project)
    return Truth.objects.create(project=project, name=name, pairs_file=pairs_file, pair_count=len(true_pairs))


def delete_ground_truth(project: Project) -> None:
    for truth in Truth.objects.filter(project=project):
        truth.delete()
        storage.delete_files(truth.pairs_file)


def scan_ground_truth(truth: Truth) -> pl.LazyFrame:
    """Return the key of each true pair."""
    return pair_keys.scan_pair_file(truth.project, truth.pairs_file)


def evaluate_against_ground_truth(truth: Truth, run: Run) -> LinkageMetrics:
    """Evaluate `run` against the true pairs among its records, of which there may be none."""
    return _compute_metrics(truth.pairs_file, run)


@lru_cache(maxsize=64)
def _compute_metrics(pairs_file: str, run: Run) -> LinkageMetrics:
    true_pairs = label_overlay.add_record_indices(run, pair_keys.scan_pair_file(run.project, pairs_file).collect())
    true_pairs = true_pairs.select(*outputs.RECORD_INDEX_COLUMNS, actual=True)
    candidates = outputs.scan_pairs(run).join(true_pairs.lazy(), on=outputs.RECORD_INDEX_COLUMNS, how="left")
    decision, actual = candidates.select("decision", pl.col("actual").is_not_null()).collect()
    return LinkageMetrics.from_decisions(
        decision.to_numpy(), actual.to_numpy(), len(true_pairs), run.summary["all_pairs"]
    )


def _parse_ground_truth(project: Project, datasets: list[Dataset], content: bytes, name: str) -> pl.DataFrame:
    if datasets_without_ids := [dataset for dataset in datasets if not dataset.id_column]:
        raise InputError(
            f"{datasets_without_ids[0].name} has no id column, so a file of pairs cannot refer to its records."
        )
    id_pairs = read_id_pairs(content, name, labelled=False, with_sources=True)
    pairs = pair_keys.locate_pairs(project, datasets, id_pairs.rename({"id_a": "key_a", "id_b": "key_b"}))
    if len(unknown_pairs := pairs.filter(~pl.col("is_known"))):
        reason = pair_keys.describe_unknown_pair(datasets, PairKey(*unknown_pairs.select(PairKey._fields).row(0)))
        raise InputError(f"{name}: {reason} ({len(unknown_pairs):,} such in all).")
    pairs = pairs.remove(pair_keys.IS_SELF_PAIR)
    if pairs.is_empty():
        raise InputError(f"{name} names no pair of two records.")
    return pairs.select(outputs.RECORD_ID_COLUMNS).unique(maintain_order=True)
