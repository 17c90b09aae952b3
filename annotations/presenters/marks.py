"""Finds the segments of two values to highlight as different."""

import re
import unicodedata
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from rapidfuzz.distance import OSA, Indel

from annotations.presenters.hints import MAX_CACHED_VALUE_PAIRS

WORD_PATTERN = re.compile(r"[^\s!-/:-@\[-`{-~–—’]+")
# Alignment takes quadratic time, so only a prefix of this length is marked.
MAX_MARKED_LENGTH = 3000
# Less similar words are marked whole, because their common letters are coincidental.
MIN_WORD_SIMILARITY = 0.6


class TextSegment(NamedTuple):
    text: str
    is_marked: bool = False
    is_matched: bool = False
    """One of several values, which the other record has too."""


@lru_cache(maxsize=MAX_CACHED_VALUE_PAIRS)
def mark_differences(left: str, right: str) -> tuple[list[TextSegment], list[TextSegment]]:
    """Split each value into segments that concatenate to the raw value. Letter case and punctuation are not marked."""
    left_words, right_words = (list(WORD_PATTERN.finditer(value[:MAX_MARKED_LENGTH])) for value in (left, right))
    left_flags, right_flags = [False] * len(left), [False] * len(right)
    for left_word, right_word in _pair_differing_words(left_words, right_words):
        if left_word and right_word and _can_mark_letters(left_word[0], right_word[0]):
            for edit in Indel.editops(*([letter.casefold() for letter in word[0]] for word in (left_word, right_word))):
                if edit.tag == "delete":
                    left_flags[left_word.start() + edit.src_pos] = True
                else:
                    right_flags[right_word.start() + edit.dest_pos] = True
            continue
        for word, flags in ((left_word, left_flags), (right_word, right_flags)):
            if word:
                flags[word.start() : word.end()] = [True] * len(word[0])
    return _split_into_segments(left, left_flags), _split_into_segments(right, right_flags)


def _pair_differing_words(left: list[re.Match], right: list[re.Match]) -> list[tuple[re.Match | None, re.Match | None]]:
    """Return the words that the values do not share, each with its most similar counterpart or None."""
    if "".join(word[0] for word in left).casefold() == "".join(word[0] for word in right).casefold():
        return []
    if len(left) == len(right) and all(word[0].isdigit() for word in left + right):
        # In a date or a code, numbers are compared by position.
        return [
            (left_word, right_word)
            for left_word, right_word in zip(left, right, strict=True)
            if left_word[0] != right_word[0]
        ]
    unpaired_words: dict[str, list[re.Match]] = {}
    for word in right:
        unpaired_words.setdefault(word[0].casefold(), []).append(word)
    left_only = [
        word
        for word in left
        if not (unpaired_words.get(word[0].casefold()) and unpaired_words[word[0].casefold()].pop(0))
    ]
    right_only = [word for words in unpaired_words.values() for word in words]
    pairs: list[tuple[re.Match | None, re.Match | None]] = []
    for word in left_only:
        closest = max(right_only[:50], key=lambda candidate: _compute_similarity(word[0], candidate[0]), default=None)
        if closest and _compute_similarity(word[0], closest[0]) >= MIN_WORD_SIMILARITY:
            right_only.remove(closest)
            pairs.append((word, closest))
        else:
            pairs.append((word, None))
    return pairs + [(None, word) for word in right_only]


def _compute_similarity(left: str, right: str) -> float:
    return OSA.normalized_similarity(left, right, processor=str.casefold)


def _can_mark_letters(left: str, right: str) -> bool:
    """Cursive scripts and combining marks are shaped incorrectly if markup splits a word."""
    needs_shaping = any(
        unicodedata.bidirectional(letter) in ("AL", "NSM") or unicodedata.category(letter) == "Mc"
        for letter in left + right
    )
    return not needs_shaping and _compute_similarity(left, right) >= MIN_WORD_SIMILARITY


def _split_into_segments(value: str, flags: list[bool]) -> list[TextSegment]:
    for gap in re.finditer(r"(?<=\S) +(?=\S)", value[:MAX_MARKED_LENGTH]):
        if flags[gap.start() - 1] and flags[gap.end()]:
            flags[gap.start() : gap.end()] = [True] * len(gap[0])
    runs = groupby(zip(value, flags, strict=True), key=lambda item: item[1])
    return [TextSegment("".join(letter for letter, _ in run), is_marked) for is_marked, run in runs]
