"""Formatting of precision, recall and F1, shared by runs and the name studio."""

from collections.abc import Sequence
from math import ceil, floor
from typing import Any

from django import template
from django.utils.html import format_html

from linkage.engine.evaluation.confusion import ConfusionMatrix, Estimate, MetricIntervals
from linkage.engine.evaluation.curve import CurvePoint
from linkage.presenters import charts

register = template.Library()


@register.filter
def format_interval(estimate: Estimate) -> str:
    """Round the limits outwards, so that the displayed interval contains the computed one."""
    return f"{floor(estimate.low * 1000 + 1e-9) / 10:.1f}–{ceil(estimate.high * 1000 - 1e-9) / 10:.1f}%"


@register.filter
def format_expected_count(count: float) -> str:
    return "0" if not count else "under 1" if count < 0.95 else f"≈ {count:,.0f}"


@register.filter
def format_count_interval(estimate: Estimate) -> str:
    """Format the limits of an estimated count, rounded outwards."""
    return f"{floor(estimate.low + 1e-9):,} to {ceil(estimate.high - 1e-9):,}"


@register.filter
def format_difference(difference: float | None) -> str:
    """A standardized difference is infinite if a subgroup holds exactly the linked or unlinked records."""
    return "–" if difference is None else f"{difference:z.2f}".replace("inf", "∞").replace("-", "−")


@register.simple_tag
def render_metric(counts: ConfusionMatrix, intervals: MetricIntervals | None, metric: str) -> str:
    value = getattr(counts, metric)
    if value is None:
        return format_html('<span class="missing">{}</span>', "undefined")
    # 99.96% is not 100%.
    formatted = f"{min(value, 0.999) if value < 1 else 1:.1%}"
    if not intervals:
        return format_html("<strong>{}</strong>", formatted)
    return format_html(
        '<strong>{}</strong> <span class="interval">{}</span>', formatted, format_interval(getattr(intervals, metric))
    )


@register.inclusion_tag("measure/curve.html")
def threshold_curve(
    points: Sequence[CurvePoint], axis: str, threshold: float, best: CurvePoint | None = None
) -> dict[str, Any]:
    series = {
        name: [(point.threshold, getattr(point.counts, name.lower())) for point in points]
        for name in ("Precision", "Recall", "F1")
    }
    min_value = min((value for line in series.values() for _, value in line[5:-5] if value is not None), default=0)
    y = charts.Axis("", min(floor(min_value * 10) / 10, 0.9), 1, charts.format_percent)
    # Values below the axis are dropped, since they would be drawn as a flat line along it.
    visible_series: dict[str, Any] = {
        name: [(x, value) for x, value in line if (value or 0) >= y.low] for name, line in series.items()
    }
    marks = {"In use": threshold} | ({"Best F1": best.threshold} if best else {})
    chart = charts.build_line_chart(
        "Precision, recall and F1 at each threshold", visible_series, charts.Axis(axis), y, marks
    )
    return {"chart": chart, "points": points[10:-1:10]}


@register.filter
def format_score(value: float) -> str:
    """Round down, so that a score just under a threshold is not displayed as reaching it."""
    return f"{floor(value * 1000 + 1e-9) / 1000:.3f}"
