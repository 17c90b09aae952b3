"""Extracts and removes titles, generational suffixes, legal forms and numbers.

Each function maps a Series of distinct values to a String Series of the same length.
"""

from functools import cache

import polars as pl

from linkage.engine.text.folding import fold_to_ascii
from linkage.engine.text.word_lists import read_word_list
from linkage.engine.text.words import build_alternation, normalize_script_variants, normalize_words

# These are also initials or names, so they are numerals only at the end of a name, before any legal form.
AMBIGUOUS_NUMERALS = {"i": "1", "v": "5", "x": "10", "xi": "11"}


def strip_titles(values: pl.Series) -> pl.Series:
    """Return each person's name normalized, without leading titles and trailing honours or generational suffixes."""
    titles, suffixes = _build_title_patterns()
    return normalize_words(values).str.replace(rf"^(?:{titles} )+", "").str.replace(rf"(?: {suffixes})+$", "")


def extract_name_part(values: pl.Series, part: str) -> pl.Series:
    """Return the first word (`part` "given_name") or the last word of each person's name, without titles and suffixes.

    "Lee, Ann" is read as "Ann Lee". Values must be raw, and the result is in ASCII but not otherwise normalized.
    """
    titles, suffixes = (pattern.replace(" ", "[. ]+") for pattern in _build_title_patterns())
    # Two words must remain, because Senior is also a surname.
    final_suffixes = rf"^([^ ,]+[ ,]+[^ ,].*?)(?:[ ,]+{suffixes}\.?)+$"
    names = fold_to_ascii(normalize_script_variants(values)).str.strip_chars(" ,.").str.replace(final_suffixes, "${1}")
    ordered = names.str.replace(r"^([^,]*),(.*)", "${2} ${1}").str.strip_chars().str.replace(final_suffixes, "${1}")
    words = ordered.str.replace(rf"^(?:{titles}[. ,]+)+", "")
    return words.str.extract(r"^(\S+)\s" if part == "given_name" else r"(\S+)$")


def extract_generation(values: pl.Series) -> pl.Series:
    """Return the generational suffix of each person's name, such as "jr", "sr" or "3", or null.

    A value can be the suffix alone, as in a suffix column. A first word is no suffix: Junior is also a given name.
    """
    suffixes = _load_generational_suffixes()
    suffix = build_alternation(suffixes)
    matches = normalize_words(values).str.extract(rf"(^{suffix}$| {suffix}\b)")
    return matches.str.strip_chars().replace_strict(suffixes, default=None, return_dtype=pl.String)


def strip_legal_forms(values: pl.Series) -> pl.Series:
    """Return each organisation's name normalized, without the legal forms at its ends, such as Ltd or 株式会社."""
    leading, trailing = _build_legal_form_patterns()
    return normalize_words(values).str.replace(trailing, "").str.replace(leading, "")


def extract_numbers(values: pl.Series) -> pl.Series:
    """Return the numbers in each name, sorted as text and joined by spaces, or null: "Fund II 2019" gives "2 2019".

    Digits, ordinals, English number words and Roman numerals are read.
    """
    forms = load_word_forms("numbers")
    pattern = rf"[0-9]+|\b{build_alternation(forms)}\b| {build_alternation(AMBIGUOUS_NUMERALS)}$"
    number = pl.element().str.strip_chars().replace(forms | AMBIGUOUS_NUMERALS).str.replace(r"^0+(.)", "${1}")
    numbers = strip_legal_forms(values).str.extract_all(pattern).list.eval(number)
    return numbers.list.sort().list.join(" ").replace("", None)


@cache
def load_word_forms(list_name: str) -> dict[str, str]:
    """Map each normalized form in a word list to the first form of its group. Stems are omitted."""
    entries = [(form, group[0]) for group in read_word_list(list_name) for form in group if not form.endswith("*")]
    forms, canonical_forms = zip(*entries, strict=True)
    return dict(zip(normalize_words(pl.Series(forms)), canonical_forms, strict=True))


@cache
def _build_title_patterns() -> tuple[str, str]:
    """Return the patterns of what precedes and what follows a name.

    "Sr" (Señor) and "Md" (the degree) are added here, because the word lists have them as Senior and Muhammad.
    """
    titles = ["sr", *load_word_forms("titles"), *load_word_forms("courtesies")]
    return build_alternation(titles), build_alternation(
        ["md", *load_word_forms("honours"), *_load_generational_suffixes()]
    )


def _load_generational_suffixes() -> dict[str, str]:
    return {form: suffix for form, suffix in load_word_forms("generations").items() if not form.isdigit()}


@cache
def _build_legal_form_patterns() -> tuple[str, str]:
    """Return the leading and the trailing pattern. Latin-script forms only trail: "Spa Hotel" has no legal form."""
    non_latin_forms = [form for group in read_word_list("legal_forms") for form in group if not form.isascii()]
    leading_forms = normalize_words(pl.Series([form for form in non_latin_forms if not form.endswith("*")]))
    forms = list(load_word_forms("legal_forms"))
    # Normalization turns G.m.b.H. into "g m b h".
    dotted_forms = [" ".join(form) for form in forms if len(form) <= 4 and form.isalpha()]
    return rf"^(?:{build_alternation(leading_forms)} )+", rf"(?:(?: and)? {build_alternation(forms + dotted_forms)})+$"
