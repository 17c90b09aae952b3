"""Parses a name into a sequence of words."""

import re
from dataclasses import replace
from functools import lru_cache

from linkage.engine.names import han
from linkage.engine.names.config import EntityType, MatchConfig
from linkage.engine.names.lexicon import Lexicon, WordRole
from linkage.engine.names.roles import ROLE_ASSIGNERS
from linkage.engine.names.scripts import HAN, HANGUL, LATIN, detect_script
from linkage.engine.names.tokenization import normalize_token, tokenize_name
from linkage.engine.names.words import (
    BLANK_WORD,
    MAX_CACHED_WORDS,
    ROLE_WEIGHTS,
    ParsedName,
    Vocabulary,
    Word,
    assign_role,
)
from linkage.engine.text.name_parts import AMBIGUOUS_NUMERALS

MAX_WORDS = 30
# The factor on the weight of words in parentheses.
PARENTHESIS_WEIGHT = 0.2
# The languages that affect romanization. Any other is treated as unspecified.
LANGUAGES = ("", "bel", "bul", "cmn", "jpn", "kor", "ukr", "yue", "zho")

_GIVEN_NAME_ROLES = (WordRole.NAME, WordRole.COMMON, WordRole.INITIAL)
_KANA = re.compile("[ぁ-ヺ]")
_SYLLABIC = re.compile("[\u3400-\u9fff가-힣]")
_KOREAN_NAME = re.compile(
    "([김이박최정강조윤장임한오서신권황안송류유홍전고문양손배백허남심노하곽성차주우])([가-힣]{2})"
)

NameText = tuple[str, str]
"""A name and its language code."""


class NameParser:
    def __init__(self, entity_type: EntityType, lexicon: Lexicon) -> None:
        self.entity_type, self.lexicon = entity_type, lexicon
        self._is_person = entity_type is EntityType.PERSON
        self._vocabularies = {language: Vocabulary(entity_type, lexicon, language) for language in LANGUAGES}
        self._default_vocabulary, self._assign_roles = self._vocabularies[""], ROLE_ASSIGNERS[entity_type]
        self._is_organization = entity_type is EntityType.ORGANIZATION

    def parse_pairs(self, texts: list[NameText]) -> list[ParsedName]:
        """Parse names `2p` and `2p + 1` as a pair, pronouncing Han and Hangul as the other name's words if possible."""
        parsed: dict[NameText, ParsedName] = {}
        names = []
        for index, text in enumerate(texts):
            if text[0].isascii() or not _SYLLABIC.search(text[0]):
                if (words := parsed.get(text)) is None:
                    words = parsed[text] = self.parse(text[0], text[1])
            else:
                if (other_name := parsed.get(other_text := texts[index ^ 1])) is None:
                    other_name = parsed[other_text] = self.parse(*other_text)
                words = self.parse(text[0], text[1], other_name)
            names.append(words)
        return names

    def parse(self, name: str, language: str = "", other_name: ParsedName | None = None) -> ParsedName:
        tokens = tokenize_name(name, self.entity_type)
        if name.isascii():
            vocabulary = self._default_vocabulary
        else:
            language = language or ("jpn" if _KANA.search(name) else "")
            vocabulary = self._vocabularies.get(language, self._default_vocabulary)
            if self._is_person and len(tokens) == 1 and (korean := _KOREAN_NAME.fullmatch(tokens[0])):
                tokens = list(korean.groups())
        words: ParsedName = []
        comma_indices, is_parenthesized = [], False
        for token in tokens:
            if token not in ",()":
                token_words = _segment_against_name(token, vocabulary, other_name) if other_name else vocabulary[token]
                words += (
                    [assign_role(word, word.role, PARENTHESIS_WEIGHT) for word in token_words]
                    if is_parenthesized
                    else token_words
                )
            elif token == ",":
                comma_indices.append(len(words))
            else:
                is_parenthesized = token == "(" and bool(words)
        if comma_indices and self._is_person:
            words = _move_given_names_first(words, comma_indices)
        if len(words) > 1:
            del words[MAX_WORDS:]
            self._merge_phrases(words, vocabulary)
            if self._is_organization:
                _read_final_numeral(words, vocabulary)
        return self._assign_roles(words) if words else [BLANK_WORD]

    def _merge_phrases(self, words: ParsedName, vocabulary: Vocabulary) -> None:
        """Merge the words of each known phrase, such as "joint stock company", into one Word, in place."""
        prefixes = self.lexicon.phrase_prefixes
        for index, first in enumerate(words):
            if first.key not in prefixes:
                continue
            key, end, phrase_end = first.key, index + 1, 0
            while key in prefixes and end < len(words):
                key, end = f"{key} {words[end].key}", end + 1
                phrase_end = end if key in self.lexicon.entries else phrase_end
            if phrase_end:
                phrase = vocabulary.build_word(" ".join(word.text for word in words[index:phrase_end]))
                is_parenthesized = first.weight < ROLE_WEIGHTS[first.role]
                words[index:phrase_end] = [
                    assign_role(phrase, phrase.role, PARENTHESIS_WEIGHT) if is_parenthesized else phrase
                ]


def get_name_parser(entity_type: EntityType, config: MatchConfig) -> NameParser:
    return _build_name_parser(entity_type, tuple(map(tuple, config.aliases)), tuple(config.stop_words))


@lru_cache(maxsize=8)
def _build_name_parser(
    entity_type: EntityType, aliases: tuple[tuple[str, ...], ...], stop_words: tuple[str, ...]
) -> NameParser:
    return NameParser(entity_type, Lexicon(entity_type, aliases, stop_words))


def _segment_against_name(token: str, vocabulary: Vocabulary, other_name: ParsedName) -> tuple[Word, ...]:
    """Segment `token` so that each span that can be pronounced as a word of `other_name` takes its romanization."""
    script = detect_script(token)
    if script is not HAN and not (script is HANGUL and len(token) <= 2):
        return vocabulary[token]
    if normalize_token(token) in vocabulary.lexicon.custom_keys:
        return vocabulary[token]
    targets = [
        word
        for word in other_name
        if word.script is not script and word.weight >= PARENTHESIS_WEIGHT and word.latin[1:]
    ]
    words: ParsedName = []
    for span, target_index in han.segment_by_pronunciation(
        token, list(map(_get_canonical_spelling, targets)), vocabulary.language
    ):
        if target_index is None or (key := normalize_token(span)) in vocabulary.lexicon.custom_keys:
            words += vocabulary[span]
        else:
            target, meanings = targets[target_index], vocabulary.lexicon.get_entry(key).meanings
            words.append(Word(span, key, script, target.latin, target.role, target.weight, meanings))
    return tuple(words)


@lru_cache(maxsize=MAX_CACHED_WORDS)
def _get_canonical_spelling(word: Word) -> str:
    return han.normalize_romanization(
        word.key if word.script is LATIN else word.latin.replace("E", "eo").replace("U", "eu")
    )


def _read_final_numeral(words: ParsedName, vocabulary: Vocabulary) -> None:
    """Replace the V of "Fund V LP" with a number, in place. After an initial, as in "J V", it remains an initial."""
    index = len(words) - 1
    while index and words[index].role is WordRole.LEGAL:
        index -= 1
    word = words[index]
    if (
        index
        and word.key in AMBIGUOUS_NUMERALS
        and word.role is not WordRole.IGNORED
        and words[index - 1].role is not WordRole.INITIAL
    ):
        words[index] = replace(vocabulary.build_word(AMBIGUOUS_NUMERALS[word.key]), text=word.text)


def _move_given_names_first(words: ParsedName, comma_indices: list[int]) -> ParsedName:
    """Reorder "Smith, John", but not "John Smith, Jr"."""
    start, end = comma_indices[0], comma_indices[1] if len(comma_indices) > 1 else len(words)
    if any(word.role in _GIVEN_NAME_ROLES for word in words[start:end]):
        return words[start:end] + words[:start] + words[end:]
    return words
