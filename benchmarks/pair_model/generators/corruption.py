"""Errors and format differences between records of one entity."""

import re
import string
from collections.abc import Sequence
from datetime import date, timedelta
from random import Random

from anyascii import anyascii

KEYBOARD_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
OCR_CONFUSIONS = [
    ("m", "rn"), ("l", "1"), ("O", "0"), ("S", "5"), ("e", "c"), ("B", "8"), ("d", "cl"), ("i", "l"), ("h", "b"),
    ("u", "v"),
]  # fmt: skip
SPELLING_VARIANTS = [
    ("ph", "f"), ("ck", "k"), ("c", "k"), ("y", "i"), ("ie", "y"), ("ou", "u"), ("ee", "i"), ("kh", "h"), ("v", "w"),
    ("sh", "sch"), ("ov", "off"), ("ks", "x"), ("ll", "l"), ("nn", "n"), ("tt", "t"), ("z", "s"), ("ei", "ey"),
    ("ü", "ue"), ("ö", "oe"), ("ä", "ae"), ("son", "sen"), ("Mc", "Mac"), ("q", "k"), ("zh", "j"), ("ya", "ia"),
]  # fmt: skip
ABBREVIATIONS = {
    "street": "St", "road": "Rd", "avenue": "Ave", "drive": "Dr", "lane": "Ln", "court": "Ct", "square": "Sq",
    "north": "N", "south": "S", "east": "E", "west": "W", "saint": "St", "mount": "Mt", "and": "&", "apartment": "Apt",
    "international": "Intl", "national": "Natl", "services": "Svcs", "management": "Mgmt", "university": "Univ",
    "journal": "J", "proceedings": "Proc", "conference": "Conf", "transactions": "Trans", "center": "Ctr",
    "manufacturing": "Mfg", "associates": "Assoc", "brothers": "Bros", "with": "w/", "black": "Blk", "white": "Wht",
    "group": "Grp", "technologies": "Tech", "rue": "r", "calle": "C/", "volume": "Vol", "part": "Pt",
}  # fmt: skip
DATE_FORMATS = ["%Y-%m-%d"] * 4 + ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y%m%d", "%d %b %Y", "%B %d, %Y", "%d-%b-%y"]
PHONE_FORMATS = ["{}{}{}", "{}-{}-{}", "({}) {}-{}", "+1 {} {} {}", "0{} {}{}", "{}.{}.{}", "{}/{}-{}", "{1}-{2}"]


def insert_typo(text: str, rng: Random) -> str:
    """Delete, double, transpose or replace one letter. Digits are preserved."""
    indices = [index for index, character in enumerate(text) if character.isalpha()]
    if len(indices) < 4:
        return text
    index = rng.choice(indices)
    letter, suffix = text[index], text[index + 1 :]
    row = next((row for row in KEYBOARD_ROWS if letter in row), None)
    adjacent = row[abs(row.index(letter) - 1)] if row else text[rng.choice(indices)]
    endings = [suffix, letter * 2 + suffix, suffix[:1] + letter + suffix[1:], adjacent + suffix]
    return text[:index] + rng.choice(endings)


def insert_digit_error(text: str, rng: Random) -> str:
    """Replace one digit, or transpose it with the next."""
    indices = [index for index, character in enumerate(text) if character.isdigit()]
    if len(indices) < 4:
        return text
    index = rng.choice(indices)
    if index + 1 in indices and rng.random() < 0.4:
        return text[:index] + text[index + 1] + text[index] + text[index + 2 :]
    return text[:index] + rng.choice(string.digits) + text[index + 1 :]


def substitute_variant(text: str, variants: Sequence[tuple[str, str]], rng: Random) -> str:
    """Apply one of the substitutions in `variants`, in either direction."""
    applicable = [(old, new) for pair in variants for old, new in (pair, pair[::-1]) if old in text]
    applicable = [(old, new) for old, new in applicable if not old.isdigit()]
    return text.replace(*rng.choice(applicable), 1) if applicable else text


def abbreviate_words(text: str) -> str:
    return re.sub(r"\w+", lambda match: ABBREVIATIONS.get(match[0].lower(), match[0]), text)


def edit_tokens(text: str, rng: Random) -> str:
    """Drop, shorten, join or reorder tokens, or truncate the text."""
    tokens = text.split()
    if len(tokens) < 2:
        return text
    index = rng.randrange(1, len(tokens))
    match rng.choice(["drop", "drop", "shorten", "join", "rotate", "truncate"]):
        case "drop" if len(tokens) > 2:
            del tokens[index]
        case "shorten" if tokens[index].isalpha() and len(tokens[index]) > 5:
            tokens[index] = tokens[index][: rng.randint(3, 4)] + "."
        case "join":
            tokens[index - 1 : index + 1] = [rng.choice(["", "-"]).join(tokens[index - 1 : index + 1])]
        case "rotate":
            tokens = tokens[index:] + tokens[:index]
        case "truncate":
            return text[: max(18, int(len(text) * rng.uniform(0.6, 0.9)))]
    return " ".join(tokens)


class SourceStyle:
    """The conventions and error rates of one source."""

    def __init__(self, rng: Random, corruption_rate: float, convention_seed: int) -> None:
        self.rng, self.corruption_rate, self.convention_seed = rng, corruption_rate, convention_seed
        self.deviation_rate = min(0.8, corruption_rate * rng.choice([0, 0.5, 1.5, 3]))
        self.date_shift_scale = rng.choice([0, 0.2, 0.8])
        self.partial_date_rate = rng.choice([0] * 9 + [0.3])
        self.is_scanned = rng.random() < 0.15
        self.conventions: dict[str, float] = {}

    def choose[T](self, convention: str, options: Sequence[T]) -> T:
        """Return this source's usual option for `convention`, or a random one with probability `deviation_rate`."""
        if self.rng.random() < self.deviation_rate:
            return self.rng.choice(options)
        if convention not in self.conventions:
            self.conventions[convention] = Random(f"{self.convention_seed} {convention}").random()
        return options[int(self.conventions[convention] * len(options))]

    def sample_error(self, scale: float = 1.0) -> bool:
        return self.rng.random() < scale * self.corruption_rate

    def corrupt_value(self, value: str, kind: str, is_discriminating: bool) -> str:
        """Format and corrupt `value`. If it `is_discriminating`, its tokens and digits are preserved."""
        if not value:
            return value
        has_digit_error = not is_discriminating and self.sample_error(0.35)
        match kind:
            case "name" | "text":
                return self.corrupt_text(value, kind, is_discriminating)
            case "date":
                value = self.format_date(value, is_discriminating)
            case "phone":
                value = self.choose("phone", PHONE_FORMATS).format(value[:3], value[3:6], value[6:])
            case "code":
                value = value.replace("-", self.choose("code separator", ["-", "-", "-", "", " "]))
            case "email":
                return insert_typo(value, self.rng) if self.sample_error(0.6) else value
            case "amount":
                formats = ["{:.2f}", "{:.2f}", "{:.2f}", "${:,.2f}", "{:.2f} EUR", "{:g}"]
                return self.choose("amount", formats).format(float(value))
            case _:
                return value
        return insert_digit_error(value, self.rng) if has_digit_error else value

    def format_date(self, iso_date: str, is_discriminating: bool) -> str:
        if not is_discriminating and self.rng.random() < self.partial_date_rate:
            return iso_date[: self.rng.choice([4, 4, 7])]
        value = date.fromisoformat(iso_date)
        if not is_discriminating and self.sample_error(0.2):
            is_swappable = value.day <= 12
            value = date(value.year, value.day, value.month) if is_swappable else date(value.year, 1, 1)
        elif not is_discriminating and self.sample_error(self.date_shift_scale):
            value += timedelta(days=self.rng.choice([-1, 1]) * self.rng.choice([1, 3, 30, 31, 365, 365, 3652]))
        return value.strftime(self.choose("date", DATE_FORMATS))

    def corrupt_text(self, text: str, kind: str, is_discriminating: bool) -> str:
        if self.choose("transliterate", [False, False, True]):
            text = anyascii(text)
        if kind == "text" and self.choose("abbreviate", [False, False, True]):
            text = abbreviate_words(text)
        if not is_discriminating and self.sample_error(0.7):
            text = edit_tokens(text, self.rng)
        if self.sample_error(0.5 if kind == "name" else 0.15):
            text = substitute_variant(text, SPELLING_VARIANTS, self.rng)
        for _ in range(1 + len(text) // 25):
            if self.sample_error(0.6):
                is_ocr_error = self.is_scanned and self.rng.random() < 0.8
                text = (
                    substitute_variant(text, OCR_CONFUSIONS, self.rng) if is_ocr_error else insert_typo(text, self.rng)
                )
        if self.choose("strip punctuation", [False, False, False, True]):
            text = re.sub(r"[.,:()']", "", text)
        return self.choose("case", [str, str, str, str.upper, str.lower])(text)
