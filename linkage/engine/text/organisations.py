"""Standardizes the words of organisation names, with the word lists that the name matcher uses."""

from functools import cache

import polars as pl
from rapidfuzz.distance import OSA, LCSseq
from rapidfuzz.process import cdist

from linkage.engine.text.name_parts import AMBIGUOUS_NUMERALS, load_word_forms, strip_legal_forms
from linkage.engine.text.word_lists import read_word_list
from linkage.engine.text.words import replace_words

# A shorter legal form is one typing error away from ordinary words.
MIN_MISSPELLED_FORM_LENGTH = 7
# What clerks append to a name in a ledger: a status, or an addressee.
_STATUS = r"(?:do not use|don'?t use|not in use|inactive|obsolete|duplicate|blocked)"
_NOTE = rf"(?i)(?:\b{_STATUS}|[-(\[*] *(?:old|new|closed|dup))\W*$|\s\W*(?:attn|attention:|c/o|f\.?a\.?o)(?:\W.*)?$"


def strip_notes(values: pl.Series) -> pl.Series:
    """Remove a trailing remark such as "(inactive)" or "c/o J. Lee" from raw values."""
    return values.str.replace(_NOTE, "")


def standardize_words(names: pl.Series) -> pl.Series:
    """Expand abbreviations and write numerals as digits. `names` are normalized, without their legal forms."""
    names = strip_legal_forms(_strip_misspelled_legal_form(names))
    for numeral, digits in AMBIGUOUS_NUMERALS.items():
        names = names.str.replace(rf" {numeral}$", f" {digits}")
    return replace_words(names.str.replace_all(r"^the | and\b", ""), _load_replacements()).str.replace_all(
        r"\b(?:no|nr|number) ([0-9])", "${1}"
    )


def _strip_misspelled_legal_form(names: pl.Series) -> pl.Series:
    forms = [form for form in load_word_forms("legal_forms") if len(form) >= MIN_MISSPELLED_FORM_LENGTH]
    last_words = names.str.extract(r" (\S+)$")
    words = last_words.drop_nulls().unique()
    is_form = (cdist(words.to_list(), forms, scorer=OSA.distance, score_cutoff=1, dtype="uint8") <= 1).any(axis=1)
    has_form = last_words.is_in(words.filter(is_form).implode()).fill_null(False)
    return names.str.replace(r" \S+$", "").zip_with(has_form, names)


@cache
def _load_replacements() -> dict[str, str]:
    """Map abbreviations and plurals to the first word of their group, and numerals to digits."""
    replacements = {form: digits for form, digits in load_word_forms("numbers").items() if " " not in form}
    for word, *forms in read_word_list("organisations"):
        plural = word.removesuffix("y") + "ies" if word.endswith("y") else word + "s"
        abbreviations = [
            form for form in forms if form[0] == word[0] and LCSseq.similarity(form, word + "s") == len(form)
        ]
        if word.isalpha():
            replacements |= dict.fromkeys([plural, *abbreviations], word)
    return replacements
