"""Charts of a run: the score histogram, model diagnostics and the waterfall of one pair."""

from math import exp, log
from typing import Any

import numpy as np
from django.contrib.humanize.templatetags.humanize import intword

from linkage.engine.comparing.fields import Field
from linkage.engine.data.decisions import Thresholds
from linkage.engine.deciding.diagnostics import MatchWeights, ModelDiagnostic, NamedValues, TreeNode
from linkage.engine.deciding.model import ScoreContribution
from linkage.models import Run
from linkage.presenters import charts
from linkage.services.runs import outputs

# The label and tone of each `Decision`, indexed by its value.
DECISION_STYLES = (("Not a match", "neutral"), ("Possible match", "possible"), ("Match", "match"))
NO_EFFECT = "no effect"


def format_probability(probability: float | None) -> str:
    if probability is None:
        return "not a candidate"
    if probability >= 0.999:
        return "over 99.9%"
    return "under 0.1%" if probability < 0.001 else f"{probability:.1%}"


def format_odds_factor(weight: float) -> str:
    """Format a natural-log match weight as the factor by which it multiplies or divides the odds."""
    factor = exp(min(abs(weight), 70))
    rounded = float(f"{factor:.2g}")
    factor_text = charts.format_number(rounded) if rounded < 1e6 else str(intword(rounded)).replace(".0", "")
    return NO_EFFECT if factor_text == "1" else f"{'×' if weight > 0 else '÷'} {factor_text}"


def build_score_histogram(run: Run, thresholds: Thresholds | None = None) -> charts.Chart:
    """Colour the bins by the run's decisions or, given `thresholds`, by the decision at each bin's midpoint."""
    counts = [run.summary["histogram"][decision] for decision in ("unmatched", "possible", "matched")]
    if thresholds:
        totals = np.sum(counts, axis=0)
        decisions = thresholds.decide((np.arange(len(totals)) + 0.5) / len(totals))
        counts = [(totals * (decisions == decision)).tolist() for decision in range(len(DECISION_STYLES))]
    thresholds = thresholds or outputs.get_run_thresholds(run)
    marks = (
        {f"review above {charts.format_percent(thresholds.lower)}": thresholds.lower}
        if thresholds.lower < thresholds.upper
        else {}
    )
    return charts.build_histogram(
        "Candidate pairs by their probability of being a match",
        {tone: bin_counts for (_, tone), bin_counts in zip(DECISION_STYLES, counts, strict=True)},
        charts.Axis("Probability of a match", format=charts.format_percent),
        marks=marks | {f"match from {charts.format_percent(thresholds.upper)}": thresholds.upper},
    )


def build_waterfall_chart(contributions: list[ScoreContribution], probability: float) -> charts.Chart:
    bars, total = [], 0.0
    for contribution in contributions:
        text = "applies" if contribution.is_override else format_odds_factor(contribution.weight)
        tone = _get_weight_tone(contribution.weight)
        bars.append(
            charts.Bar(contribution.title, contribution.weight, text, tone, start=total, note=contribution.detail)
        )
        total += contribution.weight
    bars.append(charts.Bar("Probability of a match", total, format_probability(probability), "series-1"))
    return charts.build_bar_chart("How each field moves the odds of a match", bars)


def build_diagnostic_chart(diagnostic: ModelDiagnostic) -> dict[str, Any]:
    match diagnostic:
        case MatchWeights():
            return {"template": "runs/weights.html", "fields": _build_weight_rows(diagnostic)}
        case TreeNode():
            return {"template": "runs/tree.html", "root": diagnostic}
        case NamedValues():
            bars = [
                charts.Bar(name, value, f"{value:,.2f}", "series-1" if value >= 0 else "series-2")
                for name, value in diagnostic.values.items()
            ]
            chart = charts.build_bar_chart(diagnostic.title, bars, diagnostic.axis_max)
            return {"template": "runs/amounts.html", "chart": chart, "note": diagnostic.note}


def _build_weight_rows(diagnostic: MatchWeights) -> list[dict[str, Any]]:
    levels = [
        (field.name, level, m, u)
        for field, m_probabilities, u_probabilities in zip(diagnostic.fields, diagnostic.m, diagnostic.u, strict=True)
        for level, m, u in zip(_get_level_names(field), m_probabilities, u_probabilities, strict=False)
    ]
    weights = [log(max(m, 1e-12) / max(u, 1e-12)) for _, _, m, u in levels]
    chart = charts.build_bar_chart(
        "", [charts.Bar("", weight, format_odds_factor(weight), _get_weight_tone(weight)) for weight in weights]
    )
    return [
        bar | {"field": name, "level": level, "m": m, "u": u, "zero": chart["zero"]}
        for (name, level, m, u), bar in zip(levels, chart["rows"], strict=True)
    ]


def _get_level_names(field: Field) -> list[str]:
    return [
        *(f"at least {1 - threshold:.0%} alike" if threshold else "the same" for threshold in field.level_thresholds),
        "different",
    ]


def _get_weight_tone(weight: float) -> str:
    if format_odds_factor(weight) == NO_EFFECT:
        return "neutral"
    return "match" if weight > 0 else "non-match"
