"""Reads the word lists that linkage, the name matcher and the pages share."""

import unicodedata
from functools import cache
from pathlib import Path

RESOURCES_DIRECTORY = Path(__file__).parent / "resources"


@cache
def read_word_list(name: str) -> list[list[str]]:
    """Return the synonym groups of `resources/<name>.txt`, one per line, each with its canonical form first.

    Within an entry, `_` joins the words of a phrase and a final `*` marks a stem.
    """
    text = unicodedata.normalize("NFKC", (RESOURCES_DIRECTORY / f"{name}.txt").read_text(encoding="utf-8"))
    return [line.split() for line in text.splitlines() if not line.startswith("#")]
