import polars as pl
import pytest

from linkage.engine.text.name_parts import (
    extract_generation,
    extract_name_part,
    extract_numbers,
    strip_legal_forms,
    strip_titles,
)
from linkage.engine.text.transliteration import compute_consonant_keys
from linkage.engine.text.words import normalize_words

FUNCTIONS = [
    compute_consonant_keys,
    extract_generation,
    extract_numbers,
    normalize_words,
    strip_legal_forms,
    strip_titles,
]


def apply_to_value(function, value):
    return function(pl.Series([value])).item()


@pytest.mark.parametrize(
    "spellings",
    [
        ("أحمد إبراهيم", "احمد ابراهيم", "أَحْمَد إبراهيم"),
        ("فاطمة", "فاطمه"),
        ("عبد الرحمن", "عبدالرحمن"),
        ("مصطفى", "مصطفي"),
        ("株式会社北方木材", "(株)北方木材", "㈱北方木材", "（株）北方木材"),
    ],
)
def test_variant_spellings_normalize_equally(spellings):
    assert normalize_words(pl.Series(spellings)).n_unique() == 1


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("Prof. Dr. Anna Lindqvist, PhD", "anna lindqvist"),
        ("Mr Carl Whitfield Jr.", "carl whitfield"),
        ("Md Rahman", "md rahman"),
        ("Amartya Sen", "amartya sen"),
        ("Dr", "dr"),
    ],
)
def test_titles_are_stripped_only_at_their_end_of_a_name(value, expected):
    assert apply_to_value(strip_titles, value) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("Carl Whitfield Jnr", "jr"),
        ("Whitfield Sr., Carl", "sr"),
        ("Junior", "jr"),
        ("Carl Whitfield III", "3"),
        ("3rd", "3"),
        ("Иван Белов младший", "jr"),
        ("Junior Alvarez", None),
        ("Carl Whitfield", None),
    ],
)
def test_generational_suffix_is_extracted(value, expected):
    assert apply_to_value(extract_generation, value) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("Norland Timber Co., Ltd.", "norland timber"),
        ("Norland G.m.b.H. & Co. KG", "norland"),
        ("Norland and Company", "norland"),
        ("ООО Ромашка", "romashka"),
        ("㈱北方", "beifang"),
        ("北方有限公司", "beifang"),
        ("Spa Hotel", "spa hotel"),
        ("Limited", "limited"),
    ],
)
def test_legal_forms_are_stripped(value, expected):
    assert apply_to_value(strip_legal_forms, value) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("Norland Fund II, L.P.", "2"),
        ("Norland Fund V LP", "5"),
        ("Twenty-First Street School 07", "21 7"),
        ("2nd Norland Fund 2019", "2 2019"),
        ("X Factor", None),
        ("Norland B.V.", None),
        ("Stone Mill", None),
    ],
)
def test_numbers_are_extracted_in_canonical_form(value, expected):
    assert apply_to_value(extract_numbers, value) == expected


@pytest.mark.parametrize(
    "spellings",
    [
        ("محمد خالد", "Mohammed Khaled", "Muhammad Khalid"),
        ("عبد الرحمن الحسن", "Abdul Rahman al-Hassan", "Abdelrahman Hasan"),
        ("Юлия Жукова", "Yulia Zhukova"),
    ],
)
def test_romanizations_share_a_consonant_key(spellings):
    assert compute_consonant_keys(pl.Series(spellings)).n_unique() == 1


def test_different_names_have_different_consonant_keys():
    assert compute_consonant_keys(pl.Series(["محمد خالد", "Ahmed Khaled", "Mohammed Salem"])).n_unique() == 3


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("values", [[], [None]])
def test_missing_values_stay_missing(function, values):
    series = pl.Series(values, dtype=pl.String)
    assert function(series).equals(series, check_dtypes=True)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("Capt. Mary-Ann J. Lee, Ph.D.", ["mary-ann", "lee"]),
        ("Lee, Dr Ann", ["ann", "lee"]),
        ("Lee Jr., Carl", ["carl", "lee"]),
        ("Carl Lee, Jnr", ["carl", "lee"]),
        ("Mr Lee", [None, "lee"]),
        ("Ann Senior", ["ann", "senior"]),
    ],
)
def test_given_name_and_surname_exclude_titles(value, expected):
    assert [extract_name_part(pl.Series([value]), part).item() for part in ("given_name", "surname")] == expected
