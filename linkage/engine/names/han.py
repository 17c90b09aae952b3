"""Pronunciations of Han characters in Mandarin, Cantonese, Korean and Japanese, and of Hangul syllables."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import product
from pathlib import Path

from linkage.engine.names.scripts import HANGUL, detect_script, romanize_word

_TABLE = Path(__file__).parent / "resources" / "han.tsv"
_CHINESE, _KOREAN, _JAPANESE = 1, 2, 3
_COLUMNS = {"jpn": (_JAPANESE,), "kor": (_KOREAN,), "zho": (_CHINESE,), "cmn": (_CHINESE,), "yue": (_CHINESE,)}
_CANONICAL_SYLLABLES = {
    "shi": "si",
    "chi": "ti",
    "tsu": "tu",
    "fu": "hu",
    "ji": "zi",
    "sy": "sh",
    "ty": "ch",
    "jy": "j",
    "m": "n",
}
_VARIATION = re.compile(r"shi|chi|tsu|fu|ji|sy|ty|jy|m(?=[bp])|(?<=o)(?:[ou]|h(?![aeiouy]))|(?<=u)u|:")
_KOREAN_SYLLABLE = re.compile("([^aeiouwyEU]*)([aeiouwyEU]+)(.*)")
_KOREAN_SPELLINGS = (
    {"g": "g|k", "d": "d|t", "b": "b|p", "j": "j|ch", "r": "r|l", "s": "s|sh"},
    {
        "E": "eo|u|o|uh",
        "yE": "yeo|yo|yu",
        "wE": "wo|weo",
        "U": "eu|u",
        "Ui": "ui|ee|i|eui",
        "u": "u|oo|woo",
        "i": "i|ee|yi",
    }
    | {"yu": "yu|yoo", "a": "a|ah", "oe": "oe|oi"},
    {"k": "k|g|ck", "p": "p|b", "l": "l|r"},
)


@cache
def _load_han_table() -> dict[str, list[str]]:
    """Map each character to its simplified form and its Chinese, Korean and Japanese pronunciations by frequency."""
    rows = _TABLE.read_text(encoding="utf-8").splitlines()
    return {row[0]: row[2:].split("\t") for row in rows if row[0] != "#"}


@cache
def _load_simplified_forms() -> dict[int, str]:
    return {ord(character): row[0] for character, row in _load_han_table().items() if row[0]}


def simplify_han(word: str) -> str:
    return word.translate(_load_simplified_forms())


def normalize_romanization(latin: str) -> str:
    """Normalize long vowels and variant syllables, so that Satoh, Satou and Sato are equal."""
    return _VARIATION.sub(lambda match: _CANONICAL_SYLLABLES.get(match[0], ""), latin)


def get_japanese_pronunciation(word: str) -> str:
    return "".join(pronunciations[0] for character in word if (pronunciations := _get_pronunciations(character, "jpn")))


def segment_by_pronunciation(characters: str, spellings: list[str], language: str) -> Iterator[tuple[str, int | None]]:
    """Split `characters` into spans, each with the index in `spellings` that it can be pronounced as, or None."""
    expanded = re.sub("(.)々", r"\1\1", characters) if "々" in characters else characters
    pronunciations = [_get_pronunciations(character, language) for character in expanded]
    start = index = 0
    while index < len(characters):
        end, matched_index = index, None
        for spelling_index, spelling in enumerate(spellings):
            if (
                spelling.startswith(pronunciations[index])
                and (span_end := _find_pronunciation_end(spelling, pronunciations, index)) > end
            ):
                end, matched_index = span_end, spelling_index
        if matched_index is None:
            index += 1
            continue
        if start < index:
            yield characters[start:index], None
        yield characters[index:end], matched_index
        start = index = end
    if start < index:
        yield characters[start:], None


def _find_pronunciation_end(spelling: str, pronunciations: list[tuple[str, ...]], start: int) -> int:
    """Return the end of the span from `start` that can be pronounced as `spelling`, or 0 if there is none."""
    suffixes = {spelling}
    for end in range(start, len(pronunciations)):
        syllables = pronunciations[end] if end == start else [syllable.lstrip("-") for syllable in pronunciations[end]]
        suffixes = {
            suffix[len(syllable) :] for suffix in suffixes for syllable in syllables if suffix.startswith(syllable)
        }
        if not suffixes or "" in suffixes:
            return end + 1 if suffixes else 0
    return 0


@lru_cache(maxsize=50_000)
def _get_pronunciations(character: str, language: str) -> tuple[str, ...]:
    if detect_script(character) is HANGUL:
        return _get_korean_spellings(character)
    row = _load_han_table().get(character)
    columns = _COLUMNS.get(language, (_CHINESE, _KOREAN, _JAPANESE))
    entries = [entry for column in columns for entry in row[column].split()] if row else []
    return tuple(
        spelling for entry in entries for spelling in ((entry,) if entry.isascii() else _get_korean_spellings(entry))
    )


def _get_korean_spellings(syllable: str) -> tuple[str, ...]:
    """Return the romanizations in use for personal names: 영 is Yeong, Young, Yong or Yung."""
    parts = _KOREAN_SYLLABLE.findall(romanize_word(syllable, HANGUL))[0]
    choices = (options.get(part, part).split("|") for options, part in zip(_KOREAN_SPELLINGS, parts, strict=True))
    return tuple({normalize_romanization("".join(spelling)) for spelling in product(*choices)})
