"""Generates the terms that names are indexed and searched by."""

from collections.abc import Iterator
from typing import NamedTuple
from zlib import crc32

import numpy as np

from linkage.engine.arrays import IntArray
from linkage.engine.names import han
from linkage.engine.names.agreement import EXACT_ROLES
from linkage.engine.names.alignment import MAX_MINOR_WEIGHT
from linkage.engine.names.config import EntityType, MatchConfig
from linkage.engine.names.explanation import LinkReason
from linkage.engine.names.lexicon import Meaning
from linkage.engine.names.parsing import NameText, get_name_parser
from linkage.engine.names.phrases import substitute_phrases
from linkage.engine.names.scripts import Script, extract_consonant_skeletons
from linkage.engine.names.words import ParsedName
from linkage.engine.text.partial_dates import UNKNOWN, PartialDate, parse_partial_dates

_MAX_LETTERS = 20


class QueryTerm(NamedTuple):
    key: str
    weight: float
    latin: str = ""
    """Empty if the term matches only by key or meaning."""
    script: Script = Script.LATIN
    meanings: frozenset[Meaning] = frozenset()

    def get_exact_hashes(self) -> set[int]:
        return {crc32(text.encode()) for text in (self.key, *(meaning.group for meaning in self.meanings))}


def generate_query_terms(
    texts: list[NameText], entity_type: EntityType, config: MatchConfig, is_query: bool
) -> Iterator[list[QueryTerm]]:
    """Yield the terms of each text. With `is_query`, add concatenations and aliases, which are not indexed."""
    if entity_type is EntityType.DATE:
        for text in substitute_phrases(texts, config):
            yield list({term for date in parse_partial_dates(*text) for term in _build_date_terms(date)})
        return
    parser = get_name_parser(entity_type, config)
    for text in texts:
        words = parser.parse(*text)
        terms = _build_word_terms(words, entity_type)
        if is_query:
            terms += _build_concatenated_terms(words)
            groups = {
                int(meaning.group) for word in words for meaning in word.meanings if meaning.reason is LinkReason.ALIAS
            }
            for phrase in (phrase for group in sorted(groups) for phrase in config.aliases[group]):
                terms += _build_word_terms(get_name_parser(entity_type, MatchConfig()).parse(phrase), entity_type)
        yield terms


def _build_word_terms(words: ParsedName, entity_type: EntityType) -> list[QueryTerm]:
    words = [word for word in words if word.weight > MAX_MINOR_WEIGHT]
    terms = [
        QueryTerm(word.key, word.weight, "" if word.role in EXACT_ROLES else word.latin, word.script, word.meanings)
        for word in words
    ]
    for word in words:
        if word.script is Script.HAN:
            terms.append(
                QueryTerm(f"{word.key} jpn", word.weight, han.get_japanese_pronunciation(word.text), Script.KANA)
            )
            terms += [QueryTerm(character, word.weight / 4) for character in word.key]
    if entity_type is EntityType.PERSON:
        return terms + [QueryTerm(f"{letter}.", 0.15) for letter in {word.latin[:1].lower() for word in words}]
    if entity_type is not EntityType.ADDRESS and len(acronym := _get_initials(words)) > 1:
        terms.append(QueryTerm(acronym, 0.5, acronym))
    return terms


def _get_initials(words: ParsedName) -> str:
    return "".join(part[0] for word in words if not word.script for part in word.key.split())


def _build_concatenated_terms(words: ParsedName) -> list[QueryTerm]:
    spans = [words[start : start + 2] for start in range(len(words) - 1)] + [words] * (2 < len(words) <= 4)
    return [QueryTerm(joined := "".join(word.latin for word in span), 0.5, joined, span[0].script) for span in spans]


def _build_date_terms(date: PartialDate) -> Iterator[QueryTerm]:
    if date.year != UNKNOWN:
        yield QueryTerm(f"year {date.year % 100}", 1.5)
    if date.month != UNKNOWN:
        yield QueryTerm(f"month {date.month}", 0.7)
    if date.day != UNKNOWN:
        yield from (QueryTerm(f"day {date.day}", 0.7), QueryTerm(f"either order {sorted(date[1:])}", 1))
    if UNKNOWN not in date:
        day = (date.year * 12 + date.month) * 31 + date.day
        yield from (QueryTerm(f"week {(day + shift) % (100 * 12 * 31) // 8}", 1) for shift in (0, 4))


def extract_trigrams(phonetic_forms: list[str]) -> tuple[IntArray, IntArray]:
    """Return parallel arrays of word indices and trigram codes, for each phonetic form and its consonant skeleton."""
    parts = []
    for family, strings in enumerate((phonetic_forms, extract_consonant_skeletons(phonetic_forms))):
        padded = [f"^{string}$" if form else "" for form, string in zip(phonetic_forms, strings, strict=False)]
        letters = np.array(padded, f"S{_MAX_LETTERS}").view(np.uint8).reshape(-1, _MAX_LETTERS)
        word_indices, offsets = np.nonzero(letters[:, 2:])
        trigrams = sum(letters[word_indices, offsets + step].astype(np.int64) << 7 * step for step in range(3))
        parts.append((word_indices, trigrams + (family << 21)))
    words, terms = map(np.concatenate, zip(*parts, strict=True))
    return words, terms
