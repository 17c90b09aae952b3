"""Evaluation against labels that were not sampled at random: the project's own, or a gold set."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import polars as pl

from annotations.models import RulingOrigin
from annotations.services.evaluation.run_evaluation import (
    MIN_SAMPLE_SIZE,
    PERFECT_REVIEW_CAVEAT,
    MetricRow,
    ReferenceSet,
    RunEvaluation,
    build_threshold_curve,
    count_outcomes,
    join_run_scores,
)
from linkage.engine.data.decisions import Decision
from linkage.models import Run
from linkage.services.runs import outputs
from linkage.services.runs.outputs import RECORD_ID_COLUMNS

EDITS_CAVEAT = "Labels from entity edits are left out, as they are given where the model is wrong."


class ScoredLabels(NamedTuple):
    pairs: pl.DataFrame
    """The test labels on records that the run has, with the columns of `RunEvaluation.pairs`."""
    training_count: int
    test_count: int


class LabelReference(ReferenceSet):
    is_representative = False

    def __init__(self, key: str, title: str, load_labels: Callable[[], pl.DataFrame]) -> None:
        self.key, self.title, self._load_labels = key, title, load_labels

    @cached_property
    def labels(self) -> pl.DataFrame:
        """Entity edits are excluded: they are made where the model is wrong, and their pairs are not independent."""
        labels = self._load_labels().filter(pl.col("source") != RulingOrigin.ENTITY_EDIT.value)
        return labels.select(*RECORD_ID_COLUMNS, answer="match")

    def evaluate_run(self, run: Run) -> RunEvaluation:
        return evaluate_scored_labels(run, self.score_test_labels(run))

    def compare_runs(self, runs: Sequence[Run]) -> list[RunEvaluation]:
        """Use one test set: the labels that no run was trained on. A run with too few of its own does not reduce it."""
        testable_runs = [run for run in runs if len(self._select_test_labels([run])) >= MIN_SAMPLE_SIZE]
        test_labels = self._select_test_labels(testable_runs)
        return [
            evaluate_scored_labels(run, self.score_test_labels(run, test_labels if run in testable_runs else None))
            for run in runs
        ]

    def _select_test_labels(self, runs: Sequence[Run]) -> pl.DataFrame:
        test_labels = self.labels.lazy()
        for run in runs:
            test_labels = test_labels.join(outputs.scan_frozen_labels(run), on=RECORD_ID_COLUMNS, how="anti")
        return test_labels.collect()

    def score_test_labels(self, run: Run, test_labels: pl.DataFrame | None = None) -> ScoredLabels:
        """By default, the test labels are all that `run` was not trained on."""
        test_labels = self._select_test_labels([run]) if test_labels is None else test_labels
        pairs = join_run_scores(run, test_labels).with_columns(
            is_reviewed=pl.col("decision") == Decision.POSSIBLE.value
        )
        return ScoredLabels(pairs, len(self.labels) - len(test_labels), len(test_labels))


def evaluate_scored_labels(run: Run, scored_labels: ScoredLabels) -> RunEvaluation:
    pairs, training_count, test_count = scored_labels
    if training_count and not test_count:
        return RunEvaluation(
            f"{run} was trained on all {training_count:,} of these labels, so they cannot test it. "
            "Choose an earlier run, or draw an audit."
        )
    if len(pairs) < MIN_SAMPLE_SIZE:
        return RunEvaluation(
            f"Not measured: that takes {MIN_SAMPLE_SIZE} labelled pairs that {run} was not trained on, and there "
            f"are {len(pairs)}. {EDITS_CAVEAT} Draw an audit, review some pairs, or import labels."
        )
    caveats = [PERFECT_REVIEW_CAVEAT, "The intervals are for other pairs that are as hard as these.", EDITS_CAVEAT]
    if training_count:
        caveats.append(f"Labels left out because the run was trained on them: {training_count:,}.")
    curve = build_threshold_curve(pairs)
    return RunEvaluation(
        f"These figures describe {len(pairs):,} labelled pairs that {run} was not trained on, and no others. "
        "People mostly label the hard pairs, so the run as a whole usually does better. An audit measures that.",
        [MetricRow(name, counts, counts.intervals()) for name, counts in count_outcomes(pairs).items()],
        caveats,
        recall_title="Recall among labelled pairs",
        curve=curve.sample_points(),
        best_point=curve.find_best_f1(),
        pairs=pairs.lazy(),
    )
