"""Evaluation against an uploaded file of all true pairs, which gives exact metrics."""

from dataclasses import astuple
from pathlib import PurePosixPath

import polars as pl

from annotations.services.evaluation.run_evaluation import (
    PERFECT_REVIEW_CAVEAT,
    MetricRow,
    ReferenceSet,
    RunEvaluation,
    SubgroupEvaluation,
    build_threshold_curve,
    count_outcomes,
    get_cache_name,
    join_run_scores,
)
from annotations.services.evaluation.subgrouping import Subgrouping
from linkage.engine.data.decisions import Decision
from linkage.engine.evaluation.confusion import ConfusionMatrix
from linkage.engine.evaluation.curve import CurvePoint
from linkage.models import Run, Truth
from linkage.services.runs import ground_truth, label_overlay, outputs
from linkage.services.runs.outputs import RECORD_INDEX_COLUMNS
from linkage.storage import files as storage


class GroundTruthReference(ReferenceSet):
    key, title = "truth", "True pairs"

    def __init__(self, truth: Truth) -> None:
        self.truth = truth

    def is_prepared(self, run: Run, subgrouping: Subgrouping | None = None) -> bool:
        return storage.get_storage_path(self._get_cache_name(run, "json")).exists()

    def evaluate_run(self, run: Run) -> RunEvaluation:
        if not self.is_prepared(run):
            self._write_cache(run)
        cached = storage.read_json(self._get_cache_name(run, "json"))
        best_point, *curve = (point and CurvePoint(point[0], ConfusionMatrix(*point[1])) for point in cached["points"])
        true_pair_count = cached["true_pair_count"]
        caveats = [
            PERFECT_REVIEW_CAVEAT,
            "“Entities” counts every two records that the run put in one entity as a match.",
        ]
        if excluded_count := self.truth.pair_count - true_pair_count:
            caveats.append(f"True pairs left out because a record is not in this run's data: {excluded_count:,}.")
        return RunEvaluation(
            f"These figures are exact, and describe all of {run}. They take the {true_pair_count:,} pairs in "
            f"{self.truth.name} to be the only matches; one that searching never found counts as missed.",
            [MetricRow(name, ConfusionMatrix(*counts)) for name, counts in cached["outcomes"].items()],
            caveats,
            curve=curve,
            best_point=best_point,
            pairs=storage.scan_frame(self._get_cache_name(run, "parquet")),
            linkage_metrics=cached["linkage_metrics"],
        )

    def evaluate_subgroups(self, run: Run, subgrouping: Subgrouping) -> dict[int, SubgroupEvaluation]:
        true_pairs = label_overlay.add_record_indices(run, ground_truth.scan_ground_truth(self.truth).collect())
        true_subgroups = subgrouping.add_pair_subgroups(run, true_pairs)["subgroup"]
        misclassified = subgrouping.add_pair_subgroups(run, self.evaluate_run(run).pairs.collect())
        evaluations = {}
        for subgroup in range(len(subgrouping.partition.all_titles)):
            true_count = int((true_subgroups == subgroup).sum())
            metric_rows = [
                MetricRow(name, ConfusionMatrix(true_count - errors.fn, errors.fp, errors.fn))
                for name, errors in count_outcomes(misclassified.filter(subgroup=subgroup)).items()
            ]
            evaluations[subgroup] = SubgroupEvaluation(metric_rows)
        return evaluations

    def _get_cache_name(self, run: Run, extension: str) -> str:
        return get_cache_name(run, f"{PurePosixPath(self.truth.pairs_file).stem}.{extension}")

    def _write_cache(self, run: Run) -> None:
        matches = join_run_scores(run, ground_truth.scan_ground_truth(self.truth).collect())
        non_matches = outputs.scan_pairs(run).join(matches.lazy(), on=RECORD_INDEX_COLUMNS, how="anti").collect()
        pairs = pl.concat(
            [matches.select(non_matches.columns).with_columns(answer=True), non_matches.with_columns(answer=False)]
        ).with_columns(is_reviewed=pl.col("labelled") | (pl.col("decision") == Decision.POSSIBLE.value))
        misclassified = pairs.filter(pl.col("guess") != pl.col("answer"))
        storage.write_frame(self._get_cache_name(run, "parquet"), outputs.add_record_ids(run, misclassified))
        curve = build_threshold_curve(pairs)
        outcomes = count_outcomes(pairs) | {"Entities": _count_entity_pairs(run, matches)}
        summary = {
            "true_pair_count": len(matches),
            "outcomes": {name: astuple(counts) for name, counts in outcomes.items()},
            "points": [point and astuple(point) for point in (curve.find_best_f1(), *curve.sample_points())],
            "linkage_metrics": ground_truth.evaluate_against_ground_truth(self.truth, run).to_dict(),
        }
        storage.write_json(self._get_cache_name(run, "json"), summary)


def _count_entity_pairs(run: Run, true_pairs: pl.DataFrame) -> ConfusionMatrix:
    """Count every comparable pair within a cluster as a predicted match."""
    cluster_ids = outputs.scan_clusters(run).select("entity").collect().to_series()
    counts_by_source = run.pair_space.count_records_by_source(cluster_ids.to_numpy())
    predicted_count = int(run.pair_space.count_pairs(counts_by_source).sum())
    tp = int((cluster_ids.gather(true_pairs["left"]) == cluster_ids.gather(true_pairs["right"])).sum())
    return ConfusionMatrix(tp, predicted_count - tp, len(true_pairs) - tp)
