"""Short descriptions of how two values differ. They depend on the two values alone, never on the model."""

import re
import unicodedata
from collections import Counter
from datetime import date
from functools import cache, lru_cache
from typing import NamedTuple
from unicodedata import category

import polars as pl
from anyascii import anyascii
from jellyfish import metaphone
from rapidfuzz.distance import OSA

from linkage.engine.preprocessing.normalizers import normalize_date
from linkage.engine.text.countries import parse_countries
from linkage.engine.text.date_differences import DateDifference, classify_date_pair
from linkage.engine.text.dates import parse_dates
from linkage.engine.text.nicknames import load_nicknames

SAME, CLOSE, DIFFERENT, MISSING, INCOMPARABLE = "same", "close", "different", "missing", "incomparable"
NICKNAME_FIELD_TYPES = ("given_name", "person", "name", "")
PHONETIC_FIELD_TYPES = (*NICKNAME_FIELD_TYPES, "surname", "place")
MAX_COMPARED_LENGTH = 3000
# The next voter sees the same values.
MAX_CACHED_VALUE_PAIRS = 2048
# Arabic and Hebrew text often omits vowel points and interchanges these letters, which anyascii distinguishes.
VOWEL_POINTS = [*range(0x05B0, 0x05BE), 0x05C1, 0x05C2, *range(0x064B, 0x0653), 0x0670]
SPELLING_VARIANTS = str.maketrans("ىآ", "يا") | dict.fromkeys(VOWEL_POINTS)


class Hint(NamedTuple):
    state: str
    text: str


def split_ascii_words(value: str) -> list[str]:
    return re.findall(
        r"[a-z0-9]+", anyascii(value[:MAX_COMPARED_LENGTH].translate(SPELLING_VARIANTS)).lower().replace("'", "")
    )


@lru_cache(maxsize=MAX_CACHED_VALUE_PAIRS)
def describe_difference(left: str, right: str, field_type: str = "") -> Hint:
    """Both values must be non-empty. `field_type` is the configured type, if there is one."""
    if left == right:
        return Hint(SAME, "same")
    if left.casefold().split() == right.casefold().split():
        return Hint(SAME, "same, apart from capitals or spaces")
    if hint := _describe_date_difference(left, right, field_type):
        return hint
    if field_type == "country" and (code := _parse_country(left)) and (other_code := _parse_country(right)):
        return Hint(SAME, "same country") if code == other_code else Hint(DIFFERENT, "different")
    left_words, right_words = split_ascii_words(left), split_ascii_words(right)
    if not left_words or not right_words:
        return Hint(DIFFERENT, "different")
    if max(len(left), len(right)) > MAX_COMPARED_LENGTH and left_words == right_words:
        return Hint(CLOSE, "long texts that start alike")
    if "".join(left_words) == "".join(right_words):
        return _describe_spelling_difference(left, right, field_type)
    hint = _describe_word_difference(left_words, right_words, field_type) or _describe_letter_difference(
        left_words, right_words, field_type
    )
    # Transliteration is too lossy to conclude that values in different scripts differ.
    return (
        Hint(INCOMPARABLE, "in different scripts")
        if hint.state == DIFFERENT and _have_disjoint_scripts(left, right)
        else hint
    )


@lru_cache(maxsize=1024)
def _parse_country(value: str) -> str | None:
    return parse_countries(pl.Series([value])).item()


def _have_disjoint_scripts(left: str, right: str) -> bool:
    """The first word of a letter's name in Unicode is its script."""
    left_scripts, right_scripts = (
        {unicodedata.name(letter, "").partition(" ")[0] for letter in filter(str.isalpha, value[:MAX_COMPARED_LENGTH])}
        for value in (left, right)
    )
    return bool(left_scripts and right_scripts) and left_scripts.isdisjoint(right_scripts)


def _describe_spelling_difference(left: str, right: str, field_type: str) -> Hint:
    left_letters, right_letters = (
        [character for character in value.casefold() if category(character)[0] in "LMN"] for value in (left, right)
    )
    if left_letters != right_letters:
        return Hint(CLOSE, "alike apart from accents or script")
    # A point or a sign changes a number: 1.5 is not 15.
    return Hint(CLOSE, "same digits") if field_type == "number" else Hint(SAME, "same, apart from punctuation")


def _describe_date_difference(left: str, right: str, field_type: str) -> Hint | None:
    numeric_pattern = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}"
    if field_type != "date" and not (re.fullmatch(numeric_pattern, left) and re.fullmatch(numeric_pattern, right)):
        return None
    left_date, right_date = _parse_date_pair(left[:60], right[:60])
    if not left_date or not right_date:
        shorter, longer = sorted(normalize_date(pl.Series([left[:60], right[:60]])), key=len)
        is_partial = shorter.isdigit() and longer.isdigit() and len(shorter) in (4, 6) and longer.startswith(shorter)
        return Hint(CLOSE, "partial date fits") if is_partial else None
    difference = classify_date_pair(left_date, right_date)
    if difference is DateDifference.NONE:
        return Hint(SAME, "same date, written differently")
    if difference is DateDifference.DAY_MONTH_SWAP:
        has_same_format = re.sub(r"\d+", "0", left) == re.sub(r"\d+", "0", right)
        return Hint(CLOSE, "day and month swapped" if has_same_format else "same date, or day and month swapped")
    if left_date[4:] == right_date[4:]:
        year_count = abs(int(left_date[:4]) - int(right_date[:4]))
        return Hint(CLOSE, f"same day and month, {_format_count(year_count, 'year')} apart")
    if difference is DateDifference.ONE_EDIT:
        return _describe_letter_difference([left_date], [right_date], "date")
    try:
        day_count = abs((date.fromisoformat(left_date) - date.fromisoformat(right_date)).days)
    except ValueError:
        return Hint(DIFFERENT, "different")
    interval = _format_count(day_count, "day") if day_count < 365 else _format_count(round(day_count / 365.25), "year")
    return Hint(DIFFERENT, f"{interval} apart")


def _parse_date_pair(left: str, right: str) -> list[str | None]:
    # Fast path for ISO dates: the general parser takes several milliseconds.
    if all(re.fullmatch(r"\d{4}-\d\d-\d\d", value) for value in (left, right)):
        return [left.replace("-", ""), right.replace("-", "")]
    return parse_dates(pl.Series([left, right])).to_list()


def _describe_word_difference(left: list[str], right: list[str], field_type: str) -> Hint | None:
    if sorted(left) == sorted(right):
        return Hint(CLOSE, "same words in another order")
    left_only, right_only = (
        list((Counter(left) - Counter(right)).elements()),
        list((Counter(right) - Counter(left)).elements()),
    )
    if not left_only or not right_only:
        return Hint(CLOSE, f"one has {_format_count(len(left_only + right_only), 'more word')}")
    if len(left_only) != len(right_only) or not all(word.isalpha() for word in left_only + right_only):
        return None
    pairs = [sorted(pair, key=len) for pair in zip(left_only, right_only, strict=True)]
    if all(len(short) == 1 and long.startswith(short) for short, long in pairs):
        return Hint(CLOSE, "initial fits")
    if field_type in NICKNAME_FIELD_TYPES and all(frozenset(pair) in _load_nickname_pairs() for pair in pairs):
        return Hint(CLOSE, "nickname")
    if all(len(long) > len(short) + 1 and _is_abbreviation(short, long) for short, long in pairs):
        return Hint(CLOSE, "one is a shortened form")
    return None


def _describe_letter_difference(left: list[str], right: list[str], field_type: str) -> Hint:
    left_text, right_text = "".join(left), "".join(right)
    edit_distance = OSA.distance(left_text, right_text)
    combined_text = left_text + right_text
    unit = "digit" if combined_text.isdigit() else "letter" if combined_text.isalpha() else "character"
    if edit_distance == 1 and sorted(left_text) == sorted(right_text):
        return Hint(CLOSE, f"two {unit}s swapped")
    if edit_distance <= min(3, min(len(left_text), len(right_text)) // 3):
        return Hint(CLOSE, f"{_format_count(edit_distance, unit)} {'differs' if edit_distance == 1 else 'differ'}")
    if (
        field_type in PHONETIC_FIELD_TYPES
        and unit == "letter"
        and len(metaphone(left_text)) > 1
        and metaphone(left_text) == metaphone(right_text)
    ):
        return Hint(CLOSE, "sounds alike")
    shared_count, word_count = len(set(left) & set(right)), max(len(set(left)), len(set(right)))
    if shared_count and word_count > 1:
        return Hint(
            CLOSE if 2 * shared_count >= word_count > 2 else DIFFERENT, f"{shared_count} of {word_count} words shared"
        )
    return Hint(DIFFERENT, "different")


def _is_abbreviation(short: str, long: str) -> bool:
    """Detect a prefix (Chris, Christopher) or a contraction (Rd, Road)."""
    letters = iter(long)
    is_contraction = (
        len(short) <= 4 and (short[0], short[-1]) == (long[0], long[-1]) and not set(short[1:-1]) & set("aeiou")
    )
    return long.startswith(short) or (is_contraction and all(letter in letters for letter in short))


def _format_count(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


@cache
def _load_nickname_pairs() -> set[frozenset[str]]:
    return {frozenset(row) for row in load_nicknames().select("name", "short").iter_rows()}
