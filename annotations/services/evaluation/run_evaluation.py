"""The result of evaluating a run, and the code that all reference sets share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from annotations.services.evaluation.subgrouping import Subgrouping
from linkage.engine.data.decisions import Decision
from linkage.engine.evaluation.confusion import ConfusionMatrix, MetricIntervals
from linkage.engine.evaluation.curve import CurvePoint, ThresholdCurve
from linkage.models import Run
from linkage.services.runs import label_overlay, outputs
from linkage.services.runs.outputs import RECORD_INDEX_COLUMNS

# With fewer labelled pairs, a 95% interval spans most of the range, and the point estimate misleads.
MIN_SAMPLE_SIZE = 30

MODEL_ONLY, WITH_REVIEW = "Model alone", "With review"
PERFECT_REVIEW_CAVEAT = (
    "“With review” is the result once people have settled every possible match, taking their answers to be right. "
    "It does not count errors in decisions by pattern."
)
PREDICTION_WITH_REVIEW = pl.when(pl.col("is_reviewed")).then("answer").otherwise("guess")


@dataclass(frozen=True)
class MetricRow:
    name: str
    counts: ConfusionMatrix
    intervals: MetricIntervals | None = None
    """None if the metrics are exact."""


@dataclass(frozen=True)
class RunEvaluation:
    description: str
    """What the metrics describe or, if `metric_rows` is empty, why there are none."""
    metric_rows: list[MetricRow] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    recall_title: str = "Recall"
    is_estimate: bool = False
    """Whether the counts are weighted estimates."""
    curve: list[CurvePoint] = field(default_factory=list)
    best_point: CurvePoint | None = None
    pairs: pl.LazyFrame = field(default_factory=pl.LazyFrame)
    """At least the misclassified pairs: the columns of `join_run_scores`, with answer and is_reviewed."""
    linkage_metrics: dict[str, float | None] = field(default_factory=dict)


@dataclass(frozen=True)
class SubgroupEvaluation:
    metric_rows: list[MetricRow]
    """Without and with review. Empty if `answer_count` is too small."""
    answer_count: int | None = None
    """The audited pairs, or None if the metrics are exact."""


class ReferenceSet(ABC):
    """Labels that runs are evaluated against."""

    key: str
    title: str
    is_representative = True
    """Whether its metrics describe the whole run, and not only its own pairs."""

    @abstractmethod
    def evaluate_run(self, run: Run) -> RunEvaluation: ...

    def compare_runs(self, runs: Sequence[Run]) -> list[RunEvaluation]:
        """Evaluate `runs` so that their metrics are comparable."""
        return [self.evaluate_run(run) for run in runs]

    def evaluate_subgroups(self, run: Run, subgrouping: Subgrouping) -> dict[int, SubgroupEvaluation]:
        """Return the metrics by subgroup index. Only a representative set has any."""
        return {}

    def is_prepared(self, run: Run, subgrouping: Subgrouping | None = None) -> bool:
        """Whether evaluating needs no pass over all the run's candidates. The result of that pass is cached."""
        return True


def get_cache_name(run: Run, file_name: str) -> str:
    """Return the storage name of a cache file, which is computed again if it is missing."""
    return f"{run.directory}/evaluations/{file_name}"


def join_run_scores(run: Run, id_pairs: pl.DataFrame) -> pl.DataFrame:
    """Add the run's left, right, probability, decision, guess and labelled to pairs of record ids.

    A pair that is not a candidate has no probability. A pair with a record that the run's datasets lack is dropped.
    """
    pairs = label_overlay.add_record_indices(run, id_pairs)
    scores = outputs.scan_pairs(run).filter(pl.col("left").is_in(pairs["left"].implode())).collect()
    return pairs.join(scores, on=RECORD_INDEX_COLUMNS, how="left", maintain_order="left").with_columns(
        pl.col("guess", "labelled").fill_null(False), pl.col("decision").fill_null(Decision.UNMATCHED.value)
    )


def count_outcomes(pairs: pl.DataFrame) -> dict[str, ConfusionMatrix]:
    """Count unweighted pairs, with the columns of `RunEvaluation.pairs`, without and with review."""
    return {
        MODEL_ONLY: ConfusionMatrix.from_predictions(pairs["guess"], pairs["answer"]),
        WITH_REVIEW: ConfusionMatrix.from_predictions(
            pairs.select(PREDICTION_WITH_REVIEW).to_series(), pairs["answer"]
        ),
    }


def build_threshold_curve(pairs: pl.DataFrame) -> ThresholdCurve:
    scored = pairs.drop_nulls("probability")
    unscored_match_count = int(pairs["answer"].sum()) - int(scored["answer"].sum())
    return ThresholdCurve.from_scores(
        scored["probability"], scored["answer"], unscored_match_count=unscored_match_count
    )


def select_misclassified_pairs(evaluation: RunEvaluation, false_positives: bool, with_review: bool) -> pl.LazyFrame:
    """Return the false positives or the false negatives, the most confident error first."""
    prediction = PREDICTION_WITH_REVIEW if with_review else pl.col("guess")
    misclassified = evaluation.pairs.filter(prediction == false_positives, pl.col("answer") != false_positives)
    return misclassified.sort("probability", "left", "right", descending=false_positives, nulls_last=True)
