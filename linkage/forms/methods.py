"""Titles and descriptions of searchers, comparators, models and cuts, taken from their docstrings."""

from inspect import cleandoc
from operator import itemgetter

from django.utils.text import capfirst

from linkage.engine.registry import Method, get_registered_methods

MAX_TITLE_LENGTH = 45


def get_method_title(method: type[Method]) -> str:
    """Return the docstring up to its first colon, or else the registered name."""
    prefix, colon, _ = (method.__doc__ or "").partition(":")
    name = method.model_fields["method"].default.replace("_", " ").capitalize()
    return prefix if colon and len(prefix) <= MAX_TITLE_LENGTH else name


def get_method_description(method: type[Method]) -> str:
    """Return the first paragraph of the docstring, without the title."""
    paragraph = " ".join(cleandoc(method.__doc__ or "").partition("\n\n")[0].split())
    return capfirst(paragraph.removeprefix(f"{get_method_title(method)}: "))


def get_method_titles(base_class: type[Method]) -> dict[str, str]:
    """Return the title of each registered subclass by its name, sorted by title."""
    titles = {name: get_method_title(method) for name, method in get_registered_methods(base_class).items()}
    return dict(sorted(titles.items(), key=itemgetter(1)))
