"""Reduces text in any script to lower-case ASCII words."""

import re
from collections.abc import Iterable, Mapping

import polars as pl

from linkage.engine.text.folding import fold_to_ascii
from linkage.engine.text.word_lists import read_word_list

# Alef with hamza or madda, alef maksura, teh marbuta and the Persian letter forms are typed interchangeably.
_ARABIC_VARIANTS = dict(zip("أإآٱىیئؤةک", "اااايييوهك", strict=True))
# Vowel points, tatweel and a lone hamza, which are usually omitted.
_ARABIC_AND_HEBREW_MARKS = r"[\x{064B}-\x{065F}\x{0670}\x{0640}\x{0621}\x{0591}-\x{05BD}\x{05BF}-\x{05C7}]"
# Abd and Abu are written both with and without a space after them.
_ARABIC_COMPOUND_PREFIX = r"\b(عبد|ابو) +"
_CJK_CHARACTER = re.compile("[\u3040-\u9fff가-힣]")
_CJK_LEGAL_ABBREVIATIONS = {"(株)": "株式会社", "(有)": "有限会社", "(同)": "合同会社", "(주)": "주식회사"}


def normalize_words(values: pl.Series) -> pl.Series:
    """Return lower-case ASCII letters and digits, with one space between words."""
    folded = fold_to_ascii(normalize_script_variants(values)).str.replace_all("'", "", literal=True)
    return folded.str.replace_all(r"[^a-z0-9]{2,}|[^a-z0-9 ]", " ").str.strip_chars()


def normalize_script_variants(values: pl.Series) -> pl.Series:
    """Unify the variant spellings that would transliterate differently: of Arabic letters, and of CJK legal forms."""
    non_ascii_indices = (values.str.len_bytes() != values.str.len_chars()).arg_true()
    if non_ascii_indices.is_empty():
        return values
    # Chinese, Japanese and Korean write no space between a name and its legal form.
    unspaced_forms = (form for group in read_word_list("legal_forms") for form in group if _CJK_CHARACTER.match(form))
    normalized = (
        values.gather(non_ascii_indices)
        .str.normalize("NFKC")
        .str.replace_all(_ARABIC_AND_HEBREW_MARKS, "")
        .str.replace_many(_ARABIC_VARIANTS)
        .str.replace_all(_ARABIC_COMPOUND_PREFIX, "${1}")
        .str.replace_many(_CJK_LEGAL_ABBREVIATIONS)
        .str.replace_all(build_alternation(unspaced_forms), " ${0} ")
    )
    return values.clone().scatter(non_ascii_indices, normalized)


def replace_words(values: pl.Series, replacements: Mapping[str, str]) -> pl.Series:
    """Replace whole words of normalized values."""
    padded_replacements = {f" {word} ": f" {replacement} " for word, replacement in replacements.items()}
    # Doubled spaces give each word its own two, so that neighbouring words are both replaced.
    padded = " " + values.str.replace_all(" ", "  ", literal=True) + " "
    return padded.str.replace_many(padded_replacements).str.replace_all("  ", " ", literal=True).str.strip_chars()


def build_alternation(phrases: Iterable[str]) -> str:
    """Return a regular expression that matches the longest of `phrases`, which hold letters, digits and spaces."""
    return f"(?:{'|'.join(sorted(phrases, key=len, reverse=True))})"
