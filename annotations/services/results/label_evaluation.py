"""The evaluation of a large project's current run against its labels, cached with the entity snapshot."""

from functools import cache
from hashlib import blake2b

from annotations.services.evaluation.label_reference import ScoredLabels, evaluate_scored_labels
from annotations.services.evaluation.reference_sets import build_label_reference
from annotations.services.evaluation.run_evaluation import RunEvaluation
from annotations.services.results.answer_versions import read_applied_version
from annotations.services.results.entities import CurrentResult
from linkage.services.entities import snapshots
from linkage.storage import files as storage

CACHE_NAME = "label-scores"


def evaluate_snapshot(result: CurrentResult) -> RunEvaluation:
    # An audit's answers change the labels and the applied version, but not the snapshot.
    digest = blake2b(str(read_applied_version(result.snapshot)).encode(), digest_size=8).hexdigest()
    name = snapshots.get_cache_name(result.snapshot, f"{CACHE_NAME}-{digest}")
    score_labels = cache(lambda: build_label_reference(result.project).score_test_labels(result.run))
    pairs = storage.read_cached_frame(f"{name}.parquet", lambda: score_labels().pairs)
    counts = storage.read_cached_json(f"{name}.json", lambda: score_labels()[1:])
    return evaluate_scored_labels(result.run, ScoredLabels(pairs, *counts))
