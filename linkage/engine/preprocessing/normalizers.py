"""Normalizes the distinct values of a field, so that formatting variants compare equal."""

from collections.abc import Callable
from functools import cache

import polars as pl

from linkage.engine.data.schema import FieldType
from linkage.engine.text.coordinates import parse_coordinates
from linkage.engine.text.countries import parse_countries
from linkage.engine.text.dates import expand_digit_dates, parse_dates
from linkage.engine.text.folding import fold_to_ascii
from linkage.engine.text.name_parts import extract_generation, strip_legal_forms
from linkage.engine.text.numbers import parse_numbers
from linkage.engine.text.organisations import standardize_words, strip_notes
from linkage.engine.text.partial_dates import format_partial_dates
from linkage.engine.text.word_lists import read_word_list
from linkage.engine.text.words import normalize_script_variants, normalize_words, replace_words

# A long run of one- and two-character words is text in a wrong encoding or a bare numbering, and counts as missing.
MIN_GARBLED_WORD_COUNT, MAX_GARBLED_WORD_LENGTH = 8, 2.2


def normalize_text(values: pl.Series) -> pl.Series:
    """Words without a legal form. A code such as KX-TG93 or 7.0 stays one token, but 64GB is two."""
    folded = fold_to_ascii(normalize_script_variants(values))
    joined = folded.str.replace_all(r"([a-z0-9])[-/.]([a-z]*[0-9])", "$1$2")
    words = strip_legal_forms(joined.str.replace_all(r"([0-9][a-z]*)[-/]([a-z0-9])", "$1$2"))
    word_counts = words.str.count_matches(" ", literal=True) + 1
    is_garbled = (word_counts >= MIN_GARBLED_WORD_COUNT) & (
        words.str.len_bytes() < (MAX_GARBLED_WORD_LENGTH + 1) * word_counts
    )
    return words.set(is_garbled.fill_null(False), None).str.replace_all(r"\b([0-9]+)([a-z]{2,})\b", "$1 $2")


def normalize_organisation(values: pl.Series) -> pl.Series:
    return standardize_words(normalize_text(strip_notes(values)))


def normalize_coordinates(values: pl.Series) -> pl.Series:
    """Latitude and longitude in decimal degrees, with a space between them."""
    return parse_coordinates(values).select(pl.concat_str(pl.all(), separator=" ")).to_series()


def normalize_code(values: pl.Series) -> pl.Series:
    """Letters and digits alone, without the “.0” that some exports add to whole numbers."""
    return fold_to_ascii(values).str.replace_all(r"\.0$|[^a-z0-9]", "")


def normalize_postcode(values: pl.Series) -> pl.Series:
    """Without leading zeros, which a spreadsheet may have dropped in one of two files."""
    return normalize_code(values).str.strip_chars_start("0")


def normalize_address(values: pl.Series) -> pl.Series:
    return replace_words(normalize_words(values), _load_address_abbreviations())


@cache
def _load_address_abbreviations() -> dict[str, str]:
    """Map each one-word street type, direction and unit type to the abbreviation that is second on its line."""
    groups = [group for name in ("streets", "directions", "units") for group in read_word_list(name)]
    forms, abbreviations = zip(*((form, group[1]) for group in groups for form in group), strict=True)
    entries = zip(normalize_words(pl.Series(forms)), abbreviations, strict=True)
    return {word: abbreviation for word, abbreviation in entries if " " not in word}


def normalize_phone(values: pl.Series) -> pl.Series:
    """The last nine digits, which leaves out country codes and trunk zeros. A label and an extension are dropped."""
    return normalize_code(values).str.extract("([0-9]+)").str.tail(9)


def normalize_sex(values: pl.Series) -> pl.Series:
    """The first letter, so that M equals Male, and Woman or weiblich equals F."""
    return normalize_words(values).str.head(1).replace("w", "f")


def normalize_date(values: pl.Series) -> pl.Series:
    return complete_dates(parse_dates(expand_digit_dates(values)), values)


def complete_dates(dates: pl.Series, raw_values: pl.Series) -> pl.Series:
    """Return YYYYMMDD from `dates`, else YYYYMM or YYYY for a partial date, else the value normalized as a code."""
    rows = dates.is_null().arg_true()
    remaining_values = raw_values[rows]
    partial_dates = format_partial_dates(remaining_values).fill_null(normalize_code(remaining_values))
    return dates.str.replace(r"^([0-9]{4})00[0-9]{2}$|^([0-9]{6})00$", "${1}${2}").scatter(rows, partial_dates)


def normalize_number(values: pl.Series) -> pl.Series:
    return parse_numbers(values).cast(pl.String)


NORMALIZERS: dict[FieldType, Callable[[pl.Series], pl.Series]] = {
    "date": normalize_date,
    "year": lambda values: values.str.extract(r"(\d{4})").fill_null(normalize_code(values)),
    "address": normalize_address,
    "postcode": normalize_postcode,
    "phone": normalize_phone,
    "email": lambda values: fold_to_ascii(values).str.replace_all(r"\s{2,}", " ").str.strip_chars(),
    "organisation": normalize_organisation,
    "country": lambda values: parse_countries(values).fill_null(normalize_words(values)),
    "coordinates": normalize_coordinates,
    "code": normalize_code,
    "number": normalize_number,
    "sex": normalize_sex,
    "name_suffix": lambda values: extract_generation(values).fill_null(normalize_words(values)),
    "name": strip_legal_forms,
    "text": normalize_text,
}


def normalize_values(values: pl.Series, field_type: FieldType) -> pl.Series:
    return NORMALIZERS.get(field_type, normalize_words)(values)
