"""The vocabulary that the vectorized and the scalar date parser share. Patterns are valid in both polars and `re`."""

import re
import unicodedata
from functools import cache

from anyascii import anyascii

from linkage.engine.text.word_lists import read_word_list
from linkage.engine.text.words import build_alternation

# These two match lower-case ASCII text.
TIME_PATTERN = (
    r"(?:^|[t:]|,?\s+(?:at\s+)?)[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?"
    r"\s*(?:[ap]\.?m\b\.?)?\s*(?:z|utc|gmt|[a-z]{1,2}[sd]t|cet)?(?:[+-][0-9]{2}(?::?[0-9]{2})?)?|t[0-9]{6}z?$"
)
WEEKDAY_PATTERN = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?"
# The Gregorian year before the first year of each Japanese era, and of the Republic of China.
_ERA_OFFSETS = {"明治": 1867, "大正": 1911, "昭和": 1925, "平成": 1988, "令和": 2018, "民国": 1911, "民國": 1911}


@cache
def load_month_numbers() -> dict[str, int]:
    """Map month names in lower-case ASCII to 1 to 12. `mrz` is Excel's German abbreviation."""
    months = enumerate(read_word_list("months"), 1)
    return {"mrz": 3} | {anyascii(name).lower(): number for number, names in months for name in names}


@cache
def build_number_word_pattern() -> str:
    """Return a pattern for what `convert_number_words` replaces: a year of an era, or a day in English words."""
    days = build_alternation(_load_day_numbers()).replace("_", "[ -]")
    return rf"(?i)(?P<era>{build_alternation(_ERA_OFFSETS)}) ?(?P<year>\d+|元)|\b{days}\b"


def convert_number_words(text: str) -> str:
    """Replace 令和2 with 2020 and twenty-first with 21."""
    return re.sub(build_number_word_pattern(), _format_number, unicodedata.normalize("NFKC", text))


def _format_number(match: re.Match[str]) -> str:
    if match["era"]:
        return str(_ERA_OFFSETS[match["era"]] + (1 if match["year"] == "元" else int(match["year"][:4])))
    return _load_day_numbers()[re.sub("[ -]", "_", anyascii(match[0]).lower())]


@cache
def _load_day_numbers() -> dict[str, str]:
    """Map the cardinal and the ordinal word of each day of a month to its digits."""
    return {word: forms[0] for forms in read_word_list("numbers") if int(forms[0]) <= 31 for word in forms[1:3]}
