"""Maps the names and ISO 3166 codes of countries to two-letter codes."""

from functools import cache

import polars as pl
lazy from babel import Locale
lazy from babel.core import get_global

from linkage.engine.text.word_lists import read_word_list
from linkage.engine.text.words import normalize_words

_WORD_LIST_NAMES = ("countries", "places")
# CLDR has these codes for groups of countries and for testing.
_NON_COUNTRY_CODES = ("EU", "EZ", "QO", "UN", "XA", "XB", "ZZ")
# Words that official names add, in either order: "Korea, Republic of" and "Republic of Korea".
_FORM_OF_STATE = r"\b(?:the|of|and|(?:islamic|bolivarian|plurinational|federal|socialist|arab) |republic|state)\b"


def parse_countries(values: pl.Series) -> pl.Series:
    """Return each value's lower-case two-letter code, or null."""
    return _compute_keys(values).replace_strict(_load_country_codes(), default=None, return_dtype=pl.String)


def mark_possible_countries(values: pl.Series) -> pl.Series:
    """Mark nearly every value that `parse_countries` knows, and others, without loading its table, which is slow."""
    groups = [group for list_name in _WORD_LIST_NAMES for group in read_word_list(list_name)]
    known_words = [word for group in groups for name in group if name.isascii() for word in name.split("_")]
    words = values.str.to_lowercase().str.extract_all("[a-z]+")
    has_known_word = words.list.eval(pl.element().is_in(known_words)).list.any()
    return has_known_word | (words.list.join("").str.len_bytes() <= 3) | values.str.contains("[^ -~]")


def _compute_keys(values: pl.Series) -> pl.Series:
    words = normalize_words(values).str.replace_all(r"\bsaint\b", "st")
    # AND is also the code of Andorra.
    names = words.str.replace_all(_FORM_OF_STATE, "").zip_with(words.str.len_bytes() > 3, words)
    return names.str.replace_all(" ", "", literal=True)


@cache
def _load_country_codes() -> dict[str, str]:
    english_names = {
        code: name
        for code, name in Locale("en").territories.items()
        if code.isalpha() and code not in _NON_COUNTRY_CODES
    }
    word_lists = [read_word_list(list_name) for list_name in _WORD_LIST_NAMES]
    names = [*english_names.values(), *(name for groups in word_lists for group in groups for name in group)]
    keys = dict(zip(names, _compute_keys(pl.Series(names)).to_list(), strict=True))
    codes = {keys[name]: code.lower() for code, name in english_names.items()}
    for groups in word_lists:
        synonyms = [(keys[name], keys[group[0]]) for group in groups for name in group]
        # Transliteration shortens some names to what could be any code.
        codes = {key: codes[canonical] for key, canonical in synonyms if canonical in codes and len(key) > 3} | codes
    aliases = {
        alias.lower(): targets[0].lower()
        for alias, targets in get_global("territory_aliases").items()
        if alias.isalpha() and len(targets) == 1 and targets[0] in english_names
    }
    return codes | {"uae": "ae"} | aliases | {code.lower(): code.lower() for code in english_names}
