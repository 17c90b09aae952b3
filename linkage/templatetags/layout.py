"""Template tags and filters that are registered as built-ins."""

from django import template
from django.template import RequestContext
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html

from linkage.jobs import heartbeats

register = template.Library()


@register.simple_tag(takes_context=True)
def nav_link(
    context: RequestContext, label: str, route: str, *args: object, exact: bool = False, area: str = ""
) -> str:
    """Render a link with `aria-current` on its own page and, unless `exact`, under its path or the prefix `area`."""
    url = reverse(route, args=args)
    path = context.request.path
    if path == url or (not exact and path.startswith(area or url)):
        return format_html('<a href="{}" aria-current="page">{}</a>', url, label)
    return format_html('<a href="{}">{}</a>', url, label)


register.simple_tag(heartbeats.has_live_worker)


@register.filter
def percent(fraction: float | str | None, decimals: int = 0) -> str:
    return "–" if fraction is None or fraction == "" else f"{fraction:.{decimals}%}"


@register.simple_block_tag
def table(content: str, *headings: str, **options: str) -> str:
    """Wrap rows in a table. A heading that starts with > marks a numeric column, an empty one buttons."""
    columns = [(heading.removeprefix(">"), heading.startswith(">")) for heading in headings]
    return render_to_string("partials/table.html", options | {"columns": columns, "rows": content})


@register.simple_block_tag
def stat(content: str, label: str, value: object, **options: object) -> str:
    """Render a labelled number, with `content` as the note below it."""
    formatted_value = f"{value:,}" if isinstance(value, int) else value
    return render_to_string("partials/stat.html", options | {"label": label, "value": formatted_value, "note": content})


@register.simple_tag
def clipped(name: object) -> str:
    """Render `name` truncated by CSS, with the full text as a tooltip."""
    return format_html('<bdi class="clipped" title="{0}">{0}</bdi>', name)
