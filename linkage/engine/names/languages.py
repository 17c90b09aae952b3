"""Parses language codes."""

from functools import lru_cache

# The package reads its tables on import, and many files name no language.
lazy from iso639 import ALL_LANGUAGES


@lru_cache(maxsize=1024)
def parse_language_code(text: str) -> str | None:
    """Return the ISO 639-3 code for `text` in any letter case, "" if it is blank, or None if it is unknown."""
    code = text.strip().lower()
    if not code:
        return ""
    # Library catalogues write "ger" and "chi" for "deu" and "zho".
    return next((language.part3 for language in ALL_LANGUAGES if code in (language.part3, language.part2b)), None)
