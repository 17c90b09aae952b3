"""A key for comparing and blocking names across scripts."""

from string import ascii_lowercase

import polars as pl

from linkage.engine.text.words import normalize_words

_DIGRAPHS = {"dzh": "j", "tch": "s", "sch": "s", "kh": "k", "ch": "s", "ph": "f", "dj": "j", "zh": "j", "ck": "k"}
_CONSONANT_CLASSES = {"p": "b", "v": "f", "c": "k", "q": "k", "x": "ks", "z": "s", "j": "g"}
_DOUBLED_LETTERS = {2 * letter: letter for letter in ascii_lowercase}


def compute_consonant_keys(values: pl.Series) -> pl.Series:
    """Return the consonants of each word, with those that romanizations confuse merged.

    محمد خالد, Mohammed Khaled and Muhammad Khalid all give "mmd kld". Vowels, h, w and y are dropped because Arabic
    and Hebrew leave them unwritten or ambiguous. The article al- is dropped, and Abdul joins the word after it.
    """
    names = normalize_words(_drop_arabic_articles(values))
    joined = names.str.replace_all(r"\babd ?(?:[aeiou][ldnrsz]\b ?|[aeiou]l)", "abd").str.replace_all(r"\b[aeu]l ", "")
    letters = joined.str.replace_many(_DOUBLED_LETTERS).str.replace_many(_DIGRAPHS, leftmost=True)
    consonants = letters.str.replace_many(_CONSONANT_CLASSES).str.replace_all("[aeiouhwy]", "")
    return consonants.str.replace_all(" {2,}", " ").str.strip_chars()


def _drop_arabic_articles(values: pl.Series) -> pl.Series:
    return values.str.replace_all(r"\b(عبد)? ?ال", " ${1}")
