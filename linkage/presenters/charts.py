"""Chart geometry. The result of each `build_` function is rendered by `{% include chart.template %}`.

A `tone` is a CSS class that sets a colour: match, possible, non-match, or series-1 to series-4.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import ceil, floor, log10
from typing import Any

type Chart = dict[str, Any]
type Formatter = Callable[[float], str]

WIDTH, HEIGHT = 640, 250
LEFT, RIGHT, TOP, BOTTOM = 64, 624, 24, 206


def format_number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def format_percent(value: float) -> str:
    return f"{value * 100:.4g}%"


@dataclass(frozen=True)
class Axis:
    title: str
    low: float = 0
    high: float = 1
    format: Formatter = format_number

    def to_coordinate(self, value: float, start: float, end: float) -> float:
        """Map `value` linearly onto the range from `start` to `end`, clamping at both ends."""
        fraction = (value - self.low) / ((self.high - self.low) or 1)
        return round(start + min(max(fraction, 0), 1) * (end - start), 1)

    def build_ticks(self, start: float, end: float) -> list[dict[str, Any]]:
        """Return about five ticks at round values."""
        min_step = (self.high - self.low) / 5 or 1
        power = 10.0 ** floor(log10(min_step))
        step = power * next(multiple for multiple in (1, 2, 5, 10) if multiple * power >= min_step * 0.999)
        values = [n * step for n in range(ceil(self.low / step - 1e-9), floor(self.high / step + 1e-9) + 1)]
        return [{"coordinate": self.to_coordinate(value, start, end), "text": self.format(value)} for value in values]


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    text: str = ""
    tone: str = "series-1"
    start: float = 0
    """Zero, or the running total in a waterfall chart."""
    note: str = ""


def build_histogram(
    title: str, series: dict[str, Sequence[float]], x: Axis, unit: str = "Pairs", marks: dict[str, float] | None = None
) -> Chart:
    """Stack the counts of each tone in equal bins along `x`. The y axis is logarithmic, as non-matches dominate."""
    totals = [sum(counts) for counts in zip(*series.values(), strict=True)]
    max_power = ceil(log10(max(*totals, 10)))
    y = Axis(f"{unit} (log scale)", -0.3, max_power)
    width, step = (RIGHT - LEFT) / len(totals), (x.high - x.low) / len(totals)
    boxes = []
    for index, total in enumerate(totals):
        top = float(BOTTOM)
        bin_label = f"{x.format(x.low + index * step)} to {x.format(x.low + (index + 1) * step)}"
        for tone, counts in series.items():
            if counts[index]:
                height = (BOTTOM - y.to_coordinate(log10(total), BOTTOM, TOP)) * counts[index] / total
                top -= height
                box = {"x": LEFT + index * width + 1, "y": top, "width": width - 2, "height": height}
                boxes.append(_round_coordinates(box) | {"tone": tone, "text": f"{bin_label}: {counts[index]:,.0f}"})
    y_ticks = [
        {"coordinate": y.to_coordinate(power, BOTTOM, TOP), "text": f"{10**power:,}"} for power in range(max_power + 1)
    ]
    return _build_plot_frame(title, x, y, marks) | {"boxes": boxes, "y_ticks": y_ticks}


def build_line_chart(
    title: str,
    series: dict[str, Iterable[tuple[float, float | None]]],
    x: Axis,
    y: Axis,
    marks: dict[str, float] | None = None,
) -> Chart:
    """Draw a line through the (x, y) points of each named series, omitting points whose y is None."""
    lines = []
    for index, (name, points) in enumerate(series.items()):
        vertices = [
            f"{x.to_coordinate(x_value, LEFT, RIGHT)},{y.to_coordinate(y_value, BOTTOM, TOP)}"
            for x_value, y_value in points
            if y_value is not None
        ]
        lines.append({"name": name, "tone": f"series-{index % 4 + 1}", "points": " ".join(vertices)})
    return _build_plot_frame(title, x, y, marks) | {"lines": lines}


def build_bar_chart(title: str, rows: Sequence[Bar], high: float | None = None) -> Chart:
    """Draw a labelled horizontal bar per row. Values may be negative."""
    extents = [0, high or 0, *(bar.start for bar in rows), *(bar.start + bar.value for bar in rows)]
    axis = Axis("", min(extents), max(extents))
    bar_rows = []
    for bar in rows:
        left, right = sorted(axis.to_coordinate(value, 1, 99) for value in (bar.start, bar.start + bar.value))
        box = _round_coordinates({"x": left, "width": max(right - left, 0.3)})
        bar_rows.append(
            box | {"label": bar.label, "text": bar.text or format_number(bar.value), "tone": bar.tone, "note": bar.note}
        )
    return {"template": "charts/bars.html", "title": title, "rows": bar_rows, "zero": axis.to_coordinate(0, 1, 99)}


def _build_plot_frame(title: str, x: Axis, y: Axis, marks: dict[str, float] | None) -> Chart:
    return {
        "template": "charts/plot.html",
        "title": title,
        "frame": {"width": WIDTH, "height": HEIGHT, "left": LEFT, "right": RIGHT, "top": TOP, "bottom": BOTTOM},
        "x_title": x.title,
        "y_title": y.title,
        "x_ticks": x.build_ticks(LEFT, RIGHT),
        "y_ticks": y.build_ticks(BOTTOM, TOP),
        "marks": [
            {
                "coordinate": x.to_coordinate(value, LEFT, RIGHT),
                "text": name,
                "anchor": "end" if value > (x.low + x.high) / 2 else "start",
            }
            for name, value in (marks or {}).items()
        ],
    }


def _round_coordinates(box: dict[str, float]) -> dict[str, Any]:
    return {name: round(value, 1) for name, value in box.items()}
