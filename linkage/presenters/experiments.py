"""The table and charts that compare the finished runs of an experiment."""

from collections.abc import Sequence
from typing import Any

from linkage.engine.evaluation.confusion import divide_or_none
from linkage.engine.evaluation.metrics import METRIC_DESCRIPTIONS, METRIC_TITLES, compute_reduction_ratio
from linkage.engine.progress import STAGE_PROGRESS_RANGES
from linkage.models import Run, Truth
from linkage.presenters import charts
from linkage.services.runs.ground_truth import evaluate_against_ground_truth

type MetricValues = dict[str, float | None]


def build_run_comparison(runs: Sequence[Run], ground_truth: Truth | None) -> dict[str, Any]:
    """Return the template context. Without `ground_truth` it has only the metrics that need no labels."""
    metrics_by_run = {run: _compute_run_metrics(run, ground_truth) for run in runs}
    metric_names = [name for name in METRIC_TITLES if any(name in metrics for metrics in metrics_by_run.values())]
    return {
        "runs": runs,
        "is_evaluated": "f1" in metric_names,
        "rows": [
            {
                "title": METRIC_TITLES[name],
                "description": METRIC_DESCRIPTIONS[name],
                "values": [metrics.get(name) for metrics in metrics_by_run.values()],
            }
            for name in metric_names
        ],
        "seconds": {stage: [run.summary["seconds"].get(stage) for run in runs] for stage in STAGE_PROGRESS_RANGES},
        "charts": _build_metric_charts(metrics_by_run) if runs else [],
    }


def _compute_run_metrics(run: Run, ground_truth: Truth | None) -> MetricValues:
    if ground_truth and (metrics := evaluate_against_ground_truth(ground_truth, run)).true_pair_count:
        return metrics.to_dict()
    return {
        "reduction_ratio": compute_reduction_ratio(run.summary["candidates"], run.summary["all_pairs"]),
        "review_share": divide_or_none(run.summary["possible"], run.summary["candidates"]),
    }


def _build_metric_charts(metrics_by_run: dict[Run, MetricValues]) -> list[charts.Chart]:
    def build_chart(title: str, values: dict[Run, float], format_spec: str, high: float | None = None) -> charts.Chart:
        bars = [charts.Bar(run.name, value, format(value, format_spec)) for run, value in values.items()]
        return charts.build_bar_chart(title, bars, high)

    rate_charts = [
        build_chart(METRIC_TITLES[name], {run: metrics[name] or 0 for run, metrics in metrics_by_run.items()}, ".1%", 1)
        for name in ("f1", "pairs_completeness")
        if all(name in metrics for metrics in metrics_by_run.values())
    ]
    count_charts = [
        build_chart(title, {run: run.summary[name] for run in metrics_by_run}, ",")
        for name, title in {"matched": "Matches", "possible": "Pairs to review"}.items()
    ]
    return rate_charts + count_charts
