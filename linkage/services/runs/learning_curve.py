"""Estimates whether more labels still help, from the number of other decisions that each retraining changes."""

from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from linkage.engine.data.decisions import Decision
from linkage.models import Run
from linkage.services.runs import outputs

# Convergence needs this many retrainings and new labels, which changed at most this fraction of the matches.
MIN_RETRAINING_COUNT, MIN_LABEL_COUNT, MAX_CHANGED_FRACTION = 3, 30, 0.002
MAX_HISTORY_LENGTH = 50
MIN_NEW_LABEL_COUNT = 10
# The threshold grows with the label count, because each further label changes the model less.
MIN_NEW_LABEL_FRACTION = 0.1


@dataclass(frozen=True)
class LearningProgress:
    retraining_count: int
    label_count: int
    changed_count: int
    has_converged: bool


def get_retraining_threshold(run: Run) -> float:
    """Return the number of new labels that triggers a retraining."""
    return max(MIN_NEW_LABEL_COUNT, MIN_NEW_LABEL_FRACTION * run.label_count)


def diff_decisions(run: Run, other_run: Run) -> pl.LazyFrame:
    """Return the pairs that two runs on the same datasets decide differently. A non-candidate is unmatched."""
    first, second = (
        outputs.scan_pairs(compared_run)
        .filter(pl.col("decision") != int(Decision.UNMATCHED))
        .select(*outputs.RECORD_INDEX_COLUMNS, "decision")
        for compared_run in (run, other_run)
    )
    joined = first.join(second, on=outputs.RECORD_INDEX_COLUMNS, how="full", coalesce=True, suffix="_other")
    decisions = joined.with_columns(pl.col("decision", "decision_other").fill_null(int(Decision.UNMATCHED)))
    return decisions.filter(pl.col("decision") != pl.col("decision_other"))


def load_decision_differences(run: Run, other_run: Run) -> pl.DataFrame:
    """Return the sorted rows of `diff_decisions`. They are cached, because each page of them needs all."""
    return _sort_differences(run, other_run, (outputs.get_output_key(run), outputs.get_output_key(other_run)))


@lru_cache(maxsize=2)
def _sort_differences(run: Run, other_run: Run, output_keys: object) -> pl.DataFrame:
    return diff_decisions(run, other_run).sort("decision", "decision_other", "left", "right").collect()


def build_learning_history(run: Run, previous_run: Run | None) -> list[dict[str, int]]:
    """Return the counts of new labels and of changed decisions on unlabelled pairs for each retraining up to `run`."""
    if previous_run is None or run.purpose != Run.Purpose.RETRAINING:
        return []
    history = previous_run.summary.get("history", [])
    if run.label_count <= previous_run.label_count:
        return history
    labelled_pairs = outputs.scan_pairs(run).filter("labelled")
    changed_pairs = diff_decisions(run, previous_run).join(labelled_pairs, on=outputs.RECORD_INDEX_COLUMNS, how="anti")
    entry = {
        "labels": run.label_count - previous_run.label_count,
        "changed": changed_pairs.select(pl.len()).collect().item(),
    }
    return [*history, entry][-MAX_HISTORY_LENGTH:]


def get_learning_progress(run: Run) -> LearningProgress | None:
    history = run.summary.get("history", [])
    retraining_count = label_count = changed_count = 0
    for retraining_count, entry in enumerate(reversed(history), 1):
        label_count += entry["labels"]
        changed_count += entry["changed"]
        if retraining_count >= MIN_RETRAINING_COUNT and label_count >= MIN_LABEL_COUNT:
            has_converged = changed_count <= max(1, MAX_CHANGED_FRACTION * run.summary["matched"])
            return LearningProgress(retraining_count, label_count, changed_count, has_converged)
    return LearningProgress(retraining_count, label_count, changed_count, has_converged=False) if history else None
