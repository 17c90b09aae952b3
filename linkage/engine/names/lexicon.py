"""Looks up the role and the synonym groups of words and phrases."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from linkage.engine.names.config import EntityType
from linkage.engine.names.explanation import LinkReason
from linkage.engine.names.scripts import detect_script
from linkage.engine.names.tokenization import UNSPACED_SCRIPTS, normalize_token, tokenize_name
from linkage.engine.text.nicknames import load_nicknames
from linkage.engine.text.word_lists import read_word_list


class WordRole(IntEnum):
    """A word in several lists gets the role with the highest value."""

    NAME = 0
    COMMON = 1
    GENERIC = 2
    PLACE = 3
    QUALIFIER = 4
    RANK = 5
    STATE = 6
    STREET = 7
    DIRECTION = 8
    UNIT = 9
    LEGAL = 10
    PARTICLE = 11
    TITLE = 12
    COURTESY = 13
    NUMBER = 14
    INITIAL = 15
    HOUSE = 16
    FLAT = 17
    POSTCODE = 18
    IGNORED = 19


class Meaning(NamedTuple):
    """Membership in a synonym group, whose words agree with `similarity`. Tuples sort by ascending similarity."""

    similarity: float
    reason: LinkReason
    group: str


class LexiconEntry(NamedTuple):
    role: WordRole = WordRole.NAME
    meanings: frozenset[Meaning] = frozenset()


class WordList(NamedTuple):
    name: str
    role: WordRole
    similarity: float = 0
    """The similarity of two words on one line, or 0 if the lines are not synonym groups."""
    reason: LinkReason = LinkReason.TRANSLATION

    @property
    def group_prefix(self) -> str:
        """The prefix of the list's group names. Stored search indexes hold hashes of those, so it must not change."""
        return f"{'tables' if self.name == 'places' else 'words'}/{self.name}.txt"


_NUMBERS = WordList("numbers", WordRole.NUMBER, 1, LinkReason.SAME)
_SHARED = [
    _NUMBERS,
    WordList("stop_words", WordRole.PARTICLE, 0.96),
    WordList("qualifiers", WordRole.QUALIFIER, 0.96),
    WordList("abbreviations", WordRole.PLACE, 0.96),
    WordList("places", WordRole.PLACE, 0.96),
]
WORD_LISTS = {
    EntityType.PERSON: [
        WordList("common_names", WordRole.COMMON),
        WordList("variants", WordRole.COMMON, 0.96, LinkReason.SPELLING),
        WordList("nicknames", WordRole.COMMON, 0.93, LinkReason.NICKNAME),
        WordList("cognates", WordRole.COMMON, 0.8, LinkReason.NICKNAME),
        WordList("ranks", WordRole.RANK, 0.96),
        WordList("particles", WordRole.PARTICLE, 0.9),
        WordList("titles", WordRole.TITLE, 0.96),
        WordList("honours", WordRole.TITLE, 0.96),
        WordList("courtesies", WordRole.COURTESY, 0.96),
        WordList("generations", WordRole.NUMBER, 1, LinkReason.SAME),
    ],
    EntityType.ORGANIZATION: [
        *_SHARED,
        WordList("organisations", WordRole.GENERIC, 0.96),
        WordList("legal_forms", WordRole.LEGAL, 0.96),
    ],
    EntityType.LOCATION: [*_SHARED, WordList("landforms", WordRole.GENERIC, 0.96)],
    EntityType.ADDRESS: [
        _NUMBERS,
        WordList("address_words", WordRole.COMMON, 0.99, LinkReason.ABBREVIATION),
        WordList("states", WordRole.STATE, 0.99, LinkReason.ABBREVIATION),
        WordList("streets", WordRole.STREET, 0.99, LinkReason.ABBREVIATION),
        WordList("directions", WordRole.DIRECTION, 0.99, LinkReason.ABBREVIATION),
        WordList("units", WordRole.UNIT, 0.99, LinkReason.ABBREVIATION),
        WordList("address_fillers", WordRole.PARTICLE),
    ],
}
_MIN_STEM_LENGTH = 4
_UNKNOWN = LexiconEntry()


class Lexicon:
    """Maps keys to entries. The key of a phrase is its normalized tokens, joined by spaces."""

    def __init__(self, entity_type: EntityType, aliases: Iterable[Iterable[str]], stop_words: Iterable[str]) -> None:
        self.entries: dict[str, LexiconEntry] = {}
        for word_list in WORD_LISTS[entity_type]:
            for line in read_word_list(word_list.name):
                meaning = Meaning(word_list.similarity, word_list.reason, f"{word_list.group_prefix} {line[0]}")
                for phrase in line:
                    self._add_entry(_normalize_listed_phrase(phrase), word_list.role, meaning)
        if entity_type is EntityType.PERSON:
            for name, nickname in load_nicknames().iter_rows():
                for key in (name, nickname):
                    self._add_entry(key, WordRole.COMMON, Meaning(0.92, LinkReason.NICKNAME, f"{name} {nickname}"))
        self.custom_keys: set[str] = set()
        for group_index, group in enumerate(aliases):
            for key in _normalize_phrases(group, entity_type):
                self._add_entry(key, WordRole.NAME, Meaning(1, LinkReason.ALIAS, str(group_index)))
                self.custom_keys.add(key)
        for key in _normalize_phrases(stop_words, entity_type):
            self.entries[key] = LexiconEntry(WordRole.IGNORED)
            self.custom_keys.add(key)
        self._build_indexes()

    def get_entry(self, key: str) -> LexiconEntry:
        if entry := self.entries.get(key):
            return entry
        for stem in self._stems.get(key[:_MIN_STEM_LENGTH], ()):
            if key.startswith(stem):
                return self.entries[stem + "*"]
        if "\u0600" < key < "\u0700":
            # Arabic writes "the", "and the" and "for the" as part of the next word.
            unprefixed = key.removeprefix("و").removeprefix("ال").removeprefix("لل")
            return self.entries.get(unprefixed) or self.entries.get("ال" + unprefixed) or _UNKNOWN
        return _UNKNOWN

    def _add_entry(self, key: str, role: WordRole, meaning: Meaning) -> None:
        entry = self.entries.get(key, _UNKNOWN)
        self.entries[key] = LexiconEntry(
            max(role, entry.role), entry.meanings | {meaning} if meaning[0] else entry.meanings
        )

    def _build_indexes(self) -> None:
        self._stems: dict[str, list[str]] = defaultdict(list)
        self.phrase_prefixes: set[str] = set()
        """Every proper prefix of a phrase, in whole words."""
        self.max_entry_lengths: dict[str, int] = {}
        """For scripts without spaces: the length of the longest entry that begins with each character."""
        for key in sorted(self.entries, key=len, reverse=True):
            if key.endswith("*"):
                self._stems[key[:_MIN_STEM_LENGTH]].append(key[:-1])
            elif " " in key:
                self.phrase_prefixes.update(key[:end] for end, letter in enumerate(key) if letter == " ")
            elif detect_script(key) in UNSPACED_SCRIPTS:
                self.max_entry_lengths.setdefault(key[0], len(key))


def _normalize_listed_phrase(phrase: str) -> str:
    if phrase.endswith("*"):
        return normalize_token(phrase[:-1]) + "*"
    return " ".join(map(normalize_token, phrase.split("_")))


def _normalize_phrases(phrases: Iterable[str], entity_type: EntityType) -> Iterator[str]:
    tokenized = ([token for token in tokenize_name(phrase, entity_type) if token not in ",()"] for phrase in phrases)
    return (" ".join(map(normalize_token, tokens)) for tokens in tokenized if tokens)
