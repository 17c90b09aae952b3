"""The markup of a record's value. A task has over a hundred cells, which a template renders too slowly."""

from html import escape

from django.utils.safestring import SafeString

from annotations.presenters import hints
from annotations.presenters.comparison import MASKED, ComparisonCell
from annotations.presenters.marks import TextSegment


def render_cell(cell: ComparisonCell, hint: str = "", is_long: bool = False) -> SafeString:
    if cell.state == hints.MISSING:
        return SafeString(f'<td class="missing" dir="auto">{escape(cell.text or "(empty)")}</td>')
    if cell.state:
        symbol, description = ("••••••", "masked") if cell.state == MASKED else ("–", "no such column")
        return SafeString(
            f'<td class="muted"><span aria-hidden="true">{symbol}</span>'
            f'<span class="visually-hidden">{description}</span></td>'
        )
    value = "".join(map(_render_segment, cell.segments))
    hint_markup = f'<span class="hint">≈ {escape(hint)}</span>' if hint else ""
    return SafeString(f'<td class="value{" is-long" if is_long else ""}" dir="auto">{value}{hint_markup}</td>')


def _render_segment(segment: TextSegment) -> str:
    text = escape(segment.text)
    if segment.is_matched:
        return f'<strong class="matched">{text}</strong>'
    return f"<mark>{text}</mark>" if segment.is_marked else text
