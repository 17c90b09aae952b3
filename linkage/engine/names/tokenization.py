"""Splits a name into tokens: words, numbers, spans of one East Asian script, commas and parentheses."""

import re
import unicodedata

from linkage.engine.names.config import EntityType
from linkage.engine.names.han import simplify_han
from linkage.engine.names.scripts import HAN, HANGUL, Script, detect_script, fold_word

UNSPACED_SCRIPTS = (HAN, Script.KANA, HANGUL, Script.THAI)
MAX_CHARACTERS = 1000

_HAN = "々\u3400-\u9fff\U00020000-\U0003ffff"
_KANA = "ぁ-ゖ", "ァ-ヺー"
# Python's \w excludes combining marks, which Indic and Thai words contain.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f\u0670\u0900-\u0eff\u1000-\u103f\u1780-\u17d3"
_LETTER = rf"[^\W\d_{_HAN}가-힣{''.join(_KANA)}]"
_WORD = rf"{_LETTER}+(?:[{_MARKS}']+{_LETTER}*)*|[{_HAN}]+|[가-힣]+|[{_KANA[0]}][{_KANA[0]}ー]*|[{_KANA[1]}]+"
_NUMBER, _CODE = r"\d+(?:(?:st|nd|rd|th)\b)?", r"[a-z]{0,2}\d[a-z\d]*"
_TOKEN = re.compile(rf"{_WORD}|{_NUMBER}|[,()]")
_ADDRESS_TOKEN = re.compile(rf"{_CODE}|\d+|{_WORD}|[,()]")
_APOSTROPHE, _INVISIBLE = re.compile("[’‘ʼʻʿʾʹ´׳]"), re.compile("[\u00ad\u200c\u200d״]")
_APOSTROPHE_OR_INVISIBLE = re.compile(_APOSTROPHE.pattern[:-1] + _INVISIBLE.pattern[1:])
# Letters below this one are of scripts with spaces between words.
_FIRST_INDIC = "\u0900"
_NUMBER_KEY = re.compile(r"(\d+)(?:st|nd|rd|th)?")
_ASCII_TOKEN = re.compile(rf"[a-z][a-z']*|{_NUMBER}|[,()]")
_DOTTED = re.compile(r"\b[^\W\d](?:\. ?[^\W\d]\b)+")
_ELISION = re.compile(r"\b([ld])'")
_COMPOUND_STREET = re.compile(r"(?<=[^\W\d]{3})(strasse|str|straat|gasse|weg|platz|allee|gatan|gade|vej)\b")
_UNIT_FIRST = re.compile(r"^(\d+[a-z]?) ?/ ?(?=\d+ [a-z])")


def tokenize_name(name: str, entity_type: EntityType) -> list[str]:
    text = name[:MAX_CHARACTERS]
    if not text.isascii():
        if _APOSTROPHE_OR_INVISIBLE.search(text):
            text = _INVISIBLE.sub("", _APOSTROPHE.sub("'", text))
        text = unicodedata.normalize("NFKC", text).replace("İ", "i")
    text = text.casefold()
    if text.replace(" ", "").isalpha() and entity_type != "ADDRESS" and (text.isascii() or max(text) < _FIRST_INDIC):
        return text.split()
    text = text.replace("`", "'").replace("&", " and ")
    if entity_type == "ADDRESS":
        text = _COMPOUND_STREET.sub(r" \1", _UNIT_FIRST.sub(r"unit \1, ", text)).replace("#", " unit ")
        return _ADDRESS_TOKEN.findall(text)
    if entity_type != "PERSON":
        if "." in text:
            text = _DOTTED.sub(lambda dotted: dotted[0].replace(".", "").replace(" ", ""), text)
        if "'" in text:
            text = _ELISION.sub(r"\1 ", text)
    return (_ASCII_TOKEN if text.isascii() else _TOKEN).findall(text)


def normalize_token(token: str) -> str:
    """Return the lookup key of `token`. Tokens with equal keys are the same word."""
    if token[0].isdecimal() and (number := _NUMBER_KEY.fullmatch(token)):
        return str(int(number[1]))
    script = detect_script(token)
    return simplify_han(token) if script is HAN else fold_word(token, script)
