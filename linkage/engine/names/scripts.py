"""Converts a word of any script to a phonetic form in one alphabet, for comparison by edit distance.

The alphabet is a to z, with a capital for each sound that takes several Latin letters or has none:
C ch, S sh, Z zh, X kh, G gh, T th, F ph, D ts; E and U for the Korean vowels eo and eu; and A, W, Y, H and Q for
letters that may stand for several vowels or for none, such as alef, waw, yod, final he and ayin.
A colon repeats the letter before it.
"""

import re
import unicodedata
from bisect import bisect
from collections.abc import Callable, Iterable
from enum import IntEnum
from functools import partial

import numpy as np
from anyascii import anyascii


class Script(IntEnum):
    """Families of scripts that lose the same things in transliteration."""

    LATIN = 0
    ALPHABET = 1
    INDIC = 2
    THAI = 3
    KANA = 4
    HANGUL = 5
    HAN = 6
    HEBREW = 7
    ARABIC = 8


# Enum attribute access would dominate the cost of code that runs once per word.
LATIN, ALPHABET, HAN, HANGUL = Script.LATIN, Script.ALPHABET, Script.HAN, Script.HANGUL

_BLOCKS = {
    0x0000: Script.LATIN,
    0x0370: Script.ALPHABET,  # Greek, Cyrillic and Armenian
    0x0590: Script.HEBREW,
    0x0600: Script.ARABIC,
    0x0900: Script.INDIC,
    0x0E00: Script.THAI,  # With Lao, Tibetan and Burmese
    0x10A0: Script.ALPHABET,  # Georgian, and all up to Khmer
    0x1780: Script.THAI,
    0x1800: Script.ALPHABET,
    0x1E00: Script.LATIN,
    0x1F00: Script.ALPHABET,
    0x2000: Script.LATIN,
    0x3005: Script.HAN,
    0x3040: Script.KANA,
    0x3400: Script.HAN,
    0xA000: Script.LATIN,
    0xAC00: Script.HANGUL,
    0xD7A4: Script.ALPHABET,
    0x20000: Script.HAN,
}
_STARTS, _SCRIPTS = list(_BLOCKS), list(_BLOCKS.values())


def _parse_translation_table(entries: str) -> dict[int, str]:
    """Parse entries such as "ж=zh". Every letter before the equals sign gets the same spelling."""
    return {
        ord(letter): spelling
        for letters, spelling in (entry.split("=") for entry in entries.split())
        for letter in letters
    }


def _build_jamo_table(first: int, spellings: str) -> dict[int, str]:
    return dict(enumerate(spellings.split(","), first))


_LETTERS = (
    _parse_translation_table("šşșś=sh čć=ch žż=zh đ=dj ğ=gh ţț=t ñ=n ə=a þ=th")
    | _parse_translation_table("ё=yo йј=y ы=i ъь= х=kh ц=ts щ=shch ю=yu я=ya є=ye ї=yi ћ=ch ђџ=j ў=w ғ=gh ҳһ=h җҷ=j")
    | _parse_translation_table("η=i υ=i χ=kh β=v φ=f θ=th ξ=x")
    | _parse_translation_table("א=A ב=b ה=H ו=W ח=kh ט=t י=Y כך=k ע=Q פף=f צץ=ts ק=q ש=sh ת=t")
    | _parse_translation_table(
        "اأآٱ=A إ=i ءعئؤ=Q ةۀ=H وۆۇ=W يیىےېێ=Y ث=th ج=j حهھہ=h خ=kh ذ=dh ش=sh صس=s ض=d ط=t ظز=z غ=gh ق=q"
    )
    | _parse_translation_table("چ=ch ژ=zh گ=g ڤ=v ـ= ە=e")
    | _parse_translation_table(
        "ー=: ッっ= ャゃ=~ya ュゅ=~yu ョょ=~yo ァぁ=~a ィぃ=~i ゥぅ=~u ェぇ=~e ォぉ=~o ヴ=vu ヅづ=zu ヂぢ=ji"
    )
    | _build_jamo_table(0x1100, "g,kk,n,d,tt,r,m,b,pp,s,ss,,j,jj,ch,k,t,p,h")
    | _build_jamo_table(0x1161, "a,ae,ya,yae,E,e,yE,ye,o,wa,wae,oe,yo,u,wE,we,wi,yu,U,Ui,i")
    | _build_jamo_table(0x11A8, "k,k,k,n,n,n,t,l,k,m,l,l,l,p,l,m,p,p,t,t,ng,t,t,k,t,p,")
)
_BY_LANGUAGE = {
    "ukr": _parse_translation_table("г=h и=y"),
    "bel": _parse_translation_table("г=h"),
    "bul": _parse_translation_table("щ=sht ъ=a"),
}

# Letter groups with their own pronunciation, which are rewritten before single letters.
_GROUPS = {
    **{"ου": "u", "αυ": "av", "ευ": "ev", "ει": "i", "οι": "i", "αι": "e", "γγ": "ng", "γκ": "g", "μπ": "b", "ντ": "d"},
    **{"ג'": "j", "ז'": "zh", "צ'": "ch", "ץ'": "ch", "ת'": "th", "וו": "w", "ու": "u"},
}
_GROUP = re.compile("|".join(_GROUPS))
_INDIC_BLOCKS = range(0x0900, 0x0D80, 0x80)
_CONSONANTS, _SIGNS = (
    "".join(f"{chr(block + first)}-{chr(block + last)}" for block in _INDIC_BLOCKS)
    for first, last in ((0x15, 0x39), (0x3C, 0x4D))
)
_BARE_CONSONANT = re.compile(f"(?<=[{_CONSONANTS}])(?![{_SIGNS}]|$)")
_LEADING_VOWEL = re.compile("([เ-ไ])(.[รล]?)")
_SMALL_KANA = re.compile(r"(?:(?<=[sc]h)|(?<=j))i~y|(?<![a-z])(u)~|(?<=[kg])(u)~|[aeiou]?~")
_DIGRAPHS = {
    **{"tsch": "C", "sch": "S", "tch": "C", "dzh": "j", "dj": "j", "cz": "C", "sz": "S", "ck": "k:"},
    **{"ch": "C", "sh": "S", "zh": "Z", "kh": "X", "gh": "G", "th": "T", "ph": "F", "ts": "D", "tz": "D", "ks": "x"},
}
_MARKS = re.compile("[\u0300-\u036f\u0591-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670']")
_SAME_LETTER = _parse_translation_table("ىی=ي ک=ك ةۀہ=ه ς=σ")
_CONSONANT_CLASSES = str.maketrans("bfvFcgqxXGdTjzCSZDlm", "ppppkkkkkkttssssssrn", "aeiouyhwAEHQUWY:")


def detect_script(word: str) -> Script:
    return _SCRIPTS[bisect(_STARTS, ord(word[0])) - 1] if word else Script.LATIN


def fold_word(word: str, script: Script) -> str:
    """Remove accents, vowel points and apostrophes from a lower-case word, without changing its script."""
    if not script:
        return word.translate(_FOLDED_LATIN)
    return word.translate(_FOLDED) if script in _POINTED else word


def romanize_word(word: str, script: Script, language: str = "") -> str:
    if script in _REWRITES:
        word = _REWRITES[script](word.translate(_BY_LANGUAGE[language]) if language in _BY_LANGUAGE else word)
    latin = word.translate(_ROMAN)
    return _SMALL_KANA.sub(lambda small: "w" if small.lastindex else "", latin) if "~" in latin else latin


def encode_phonetic_forms(romanized_words: Iterable[str]) -> list[str]:
    """Encode all words as one joined string, which is much faster than encoding each separately."""
    text = " ".join(romanized_words)
    for digraph, letter in _DIGRAPHS.items():
        text = text.replace(digraph, letter)
    letters = np.frombuffer(text.encode(), np.uint8).copy()
    letters[1:][(letters[1:] == letters[:-1]) & (letters[1:] >= ord("Y"))] = ord(":")
    return letters.tobytes().decode().split(" ")


def extract_consonant_skeletons(phonetic_forms: Iterable[str]) -> list[str]:
    """Return the consonant classes of each form: a coarse key that is stable under transliteration."""
    return " ".join(phonetic_forms).translate(_CONSONANT_CLASSES).split(" ")


class _LazyTranslationTable(dict[int, str]):
    """A table for `str.translate` that computes and caches each character on first use."""

    def __init__(self, spell: Callable[[str], str]) -> None:
        self.spell = spell

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, self.spell(chr(code)))


def _transliterate_to_ascii(character: str) -> str:
    return re.sub("[^a-z0-9]", "", anyascii(character).lower())


def _romanize_character(character: str) -> str:
    if character == "A" or ord(character) in _LETTERS:
        return character.translate(_LETTERS)
    script = detect_script(character)
    if script is Script.HANGUL:
        return unicodedata.normalize("NFD", character).translate(_LETTERS)
    letters = _transliterate_to_ascii(character)
    return "ch" if script is Script.INDIC and letters == "c" else letters


def _rewrite_letter_groups(word: str) -> str:
    is_greek = word[0] < "Ѐ"
    return _GROUP.sub(lambda group: _GROUPS[group[0]], word.translate(_FOLDED) if is_greek else word)


_ROMAN, _FOLDED_LATIN = _LazyTranslationTable(_romanize_character), _LazyTranslationTable(_transliterate_to_ascii)
_FOLDED = _LazyTranslationTable(
    lambda character: _MARKS.sub("", unicodedata.normalize("NFD", character)).translate(_SAME_LETTER)
)
_POINTED = (Script.ALPHABET, Script.HEBREW, Script.ARABIC)
_REWRITES: dict[Script, Callable[[str], str]] = {
    Script.ALPHABET: _rewrite_letter_groups,
    Script.HEBREW: _rewrite_letter_groups,
    Script.INDIC: partial(_BARE_CONSONANT.sub, "A"),
    Script.THAI: partial(_LEADING_VOWEL.sub, r"\2\1"),
}
