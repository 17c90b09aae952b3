from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html

from linkage.models import Run
from linkage.presenters import run_charts
from linkage.services.datasets.records import Record, get_pair_key
from linkage.services.runs import outputs

register = template.Library()
register.filter("probability", run_charts.format_probability)


@register.simple_tag
def decision_badge(decision: int, is_labelled: bool = False) -> str:
    """A labelled non-match is red. A predicted one is grey, because nearly every pair is one."""
    label, tone = run_charts.DECISION_STYLES[decision]
    return format_html('<span class="badge {}">{}</span>', "non-match" if is_labelled and not decision else tone, label)


@register.simple_tag
def pair_url(run: Run, left: Record, right: Record) -> str:
    source_a, id_a, source_b, id_b = get_pair_key(left, right)
    has_default_sources = (source_a, source_b) == run.project.default_pair_sources
    query = {"a": id_a, "b": id_b} | ({} if has_default_sources else {"source_a": source_a, "source_b": source_b})
    return reverse("pair", args=[run.project_id, run.url_segment], query=query)


@register.filter
def format_rate(probability: float) -> str:
    """Format a probability as a percentage, or as "1 in N" below 0.1%."""
    return (
        f"{probability:.1%}"
        if probability >= 0.001 or not probability
        else f"1 in {float(f'{1 / probability:.2g}'):,.0f}"
    )


@register.inclusion_tag("runs/waterfall.html")
def render_waterfall(run: Run, scored_pair: dict[str, Any] | None) -> dict[str, Any]:
    if scored_pair is None:
        return {"chart": None}
    contributions = outputs.explain_pair(run, scored_pair)
    return {"chart": run_charts.build_waterfall_chart(contributions, scored_pair["probability"])}
