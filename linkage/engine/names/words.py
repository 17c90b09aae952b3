"""Converts tokens to words, each with a role, a weight and its meanings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from linkage.engine.names import han
from linkage.engine.names.config import EntityType
from linkage.engine.names.explanation import LinkReason
from linkage.engine.names.lexicon import Lexicon, Meaning, WordRole
from linkage.engine.names.scripts import ALPHABET, HAN, HANGUL, LATIN, Script, detect_script, fold_word, romanize_word
from linkage.engine.names.tokenization import UNSPACED_SCRIPTS, normalize_token

MAX_CACHED_WORDS = 200_000
# The weight of a word in each role, relative to a rare name.
ROLE_WEIGHTS = dict.fromkeys(WordRole, 1.0) | {
    WordRole.COMMON: 0.75,
    WordRole.PLACE: 0.7,
    WordRole.QUALIFIER: 0.6,
    WordRole.NUMBER: 0.5,
    WordRole.GENERIC: 0.45,
    WordRole.INITIAL: 0.35,
    WordRole.DIRECTION: 0.2,
    WordRole.STREET: 0.2,
    WordRole.RANK: 0.2,
    WordRole.PARTICLE: 0.05,
    WordRole.LEGAL: 0.05,
    WordRole.UNIT: 0.05,
    WordRole.TITLE: 0.02,
    WordRole.COURTESY: 0.02,
    WordRole.IGNORED: 0.0,
}
_UMLAUT = re.compile("[äöüøå]|ae|oe|ue|aa")
_UMLAUT_EXPANSIONS = str.maketrans({"ä": "ae", "ö": "oe", "ø": "oe", "ü": "ue", "å": "aa"})
# Short entries occur inside other words by chance, especially in syllabic scripts.
_MIN_INFIX_LENGTH = {HAN: 2, HANGUL: 2, Script.THAI: 3, Script.KANA: 4}


@dataclass(slots=True, eq=False)
class Word:
    text: str
    key: str
    script: Script
    latin: str
    role: WordRole
    weight: float
    meanings: frozenset[Meaning]
    is_ambiguous: bool = False
    """Whether `latin` is only one of several pronunciations of the characters."""


ParsedName = list[Word]
BLANK_WORD = Word("", "", LATIN, "", WordRole.IGNORED, 0, frozenset())


@lru_cache(maxsize=MAX_CACHED_WORDS)
def assign_role(word: Word, role: WordRole, scale: float = 1) -> Word:
    """Return a copy of `word` with `role`, and that role's weight times `scale`."""
    return Word(
        word.text, word.key, word.script, word.latin, role, ROLE_WEIGHTS[role] * scale, word.meanings, word.is_ambiguous
    )


class Vocabulary(dict[str, tuple[Word, ...]]):
    """A cache that maps each token to its words."""

    def __init__(self, entity_type: EntityType, lexicon: Lexicon, language: str) -> None:
        self.lexicon, self.language = lexicon, language
        self.is_person = entity_type is EntityType.PERSON

    def __missing__(self, token: str) -> tuple[Word, ...]:
        if len(self) > MAX_CACHED_WORDS:
            self.clear()
        if token.isascii() and token.isalpha():
            words: tuple[Word, ...] = (self._look_up_word(token, token, LATIN, token),)
        elif self.is_person or detect_script(token) not in UNSPACED_SCRIPTS:
            words = (self.build_word(token),)
        else:
            words = tuple(map(self.build_word, self._segment_token(token)))
        self[token] = words
        return words

    def build_word(self, text: str) -> Word:
        script, key = (
            detect_script(text),
            " ".join(map(normalize_token, text.split())) if " " in text else normalize_token(text),
        )
        is_ambiguous = self.language == "jpn" and script is HAN
        latin = han.get_japanese_pronunciation(text) if is_ambiguous else romanize_word(text, script, self.language)
        return self._look_up_word(text, key, script, latin, is_ambiguous)

    def _look_up_word(self, text: str, key: str, script: Script, latin: str, is_ambiguous: bool = False) -> Word:
        role, meanings = self.lexicon.get_entry(key)
        if not script and _UMLAUT.search(text):
            meanings |= {Meaning(0.98, LinkReason.SPELLING, fold_word(text.translate(_UMLAUT_EXPANSIONS), script))}
        elif script is ALPHABET:
            romanized_entry = self.lexicon.get_entry(latin)
            role, meanings = role or romanized_entry.role, meanings | romanized_entry.meanings
        if (len(key) == 1 or not key.isalpha()) and role is not WordRole.IGNORED:
            if any(map(str.isdigit, key)):
                role = WordRole.NUMBER
            elif len(key) == 1 and script not in UNSPACED_SCRIPTS and (self.is_person or not role):
                role = WordRole.INITIAL
        return Word(text, key, script, latin, role, ROLE_WEIGHTS[role], meanings, is_ambiguous)

    def _segment_token(self, token: str) -> Iterator[str]:
        """Segment text without spaces by greedy longest match against the lexicon."""
        key, script = normalize_token(token), detect_script(token)
        start = 0
        for index, letter in enumerate(key):
            if index < start or letter not in self.lexicon.max_entry_lengths:
                continue
            end = min(len(key), index + self.lexicon.max_entry_lengths[letter])
            while end > index and key[index:end] not in self.lexicon.entries:
                end -= 1
            is_ending = index - start >= 2 and (script is HAN or (script is HANGUL and end == len(key)))
            if end - index >= (1 if is_ending else _MIN_INFIX_LENGTH[script]):
                yield from filter(None, (token[start:index], token[index:end]))
                start = end
        if start < len(token):
            yield token[start:]
