import gc

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linkage.engine.names.config import EntityType
from linkage.engine.names.matcher import DIFFERENCE_TYPES, Matcher
from tests.engine.names.helpers import score_pair, score_pairs

MATCHES = {
    "PERSON": {
        "misspelling": ("Margaret Whitfield", "Margret Whitfeild"),
        "phonetic variant": ("Philip Kowalski", "Filip Kovalsky"),
        "nickname": ("William Okafor", "Bill Okafor"),
        "cognate": ("Pierre Castellan", "Peter Castellan"),
        "initial": ("Zbigniew Malinowski", "Z. Malinowski"),
        "initials run together": ("JP Delacroix", "Jean-Paul Delacroix"),
        "order": ("Helen Vasquez", "Vasquez Helen"),
        "missing middle name": ("Ivan Belov", "Ivan Sergeyevich Belov"),
        "run together": ("Abdul Rahman Haddad", "Abdulrahman Haddad"),
        "titles and a comma": ("Dr. Anna Lindqvist PhD", "Lindqvist, Anna"),
        "suffix on one side": ("Carl Whitfield Jr.", "Carl Whitfield"),
        "umlaut": ("Jürgen Köhler", "Juergen Koehler"),
        "Cyrillic": ("Юлия Щербакова", "Yulia Shcherbakova"),
        "Greek": ("Δημήτρης Παπαδόπουλος", "Dimitris Papadopoulos"),
        "Arabic": ("خالد منصور", "Khaled Mansour"),
        "Hebrew": ("רחל גולדברג", "Rachel Goldberg"),
        "Chinese": ("王小明", "Xiaoming Wang"),
        "Cantonese": ("陳大文", "Chan Tai Man"),
        "traditional characters": ("張偉", "张伟"),
        "Hangul": ("박영수", "Young-soo Park"),
        "Hanja": ("金大中", "김대중"),
        "kanji": ("山田太郎", "Taro Yamada"),
        "hiragana": ("やまだ たろう", "Yamada Tarou"),
        "katakana": ("マイケル・ハリソン", "Michael Harrison"),
        "two other scripts": ("Иванов", "Ιβάνοφ"),
    },
    "ORGANIZATION": {
        "legal form": ("Norland Timber Ltd.", "Norland Timber Limited"),
        "no legal form": ("Norland Timber G.m.b.H.", "The Norland Timber"),
        "acronym": ("NTRI", "Northern Timber Research Institute"),
        "abbreviations": ("Natl Assn of Beekeepers", "National Association of Beekeepers"),
        "Russian": ("ООО Ромашка", "Romashka LLC"),
        "translated": ("北京农业大学", "Beijing Agricultural University"),
    },
    "LOCATION": {
        "abbreviation": ("St. Albans", "Saint Albans"),
        "generic word": ("Mount Kenya", "Mt Kenya"),
        "exonym": ("München", "Munich"),
        "translated generic word": ("Lake Geneva", "Lac de Genève"),
        "kanji": ("横浜市", "Yokohama"),
    },
    "ADDRESS": {
        "abbreviations": ("45 North Orchard Avenue", "45 N. Orchard Ave"),
        "misspelling": ("77 Willow Road", "77 Wilow Rd"),
        "unit": ("12 Elm St Apt 4", "12 Elm Street #4"),
        "unit first": ("5/12 Elm St", "Unit 5, 12 Elm Street"),
        "ordinal and state": ("1 Fifth Avenue, Albany, NY 12207", "1 5th Ave Albany New York"),
        "compound street": ("Hauptstraße 5, 10115 Berlin", "Hauptstr. 5 Berlin"),
    },
}
NON_MATCHES = {
    "PERSON": {
        "strangers": ("John Smith", "Mary Brown"),
        "relatives": ("John Whitfield", "Jane Whitfield"),
        "two known names": ("Mark Taylor", "Mary Taylor"),
        "given name alone": ("John Whitfield", "John"),
        "generations": ("Carl Whitfield Jr", "Carl Whitfield Sr"),
        "spouses": ("Mr Carl Whitfield", "Mrs Carl Whitfield"),
        "middle initials": ("John A. Whitfield", "John B. Whitfield"),
        "other script": ("Юлия Щербакова", "Olga Kuznetsova"),
        "kanji": ("山田太郎", "Hanako Suzuki"),
    },
    "ORGANIZATION": {
        "only generic words shared": ("Norland Trading Ltd", "Brightwater Trading Ltd"),
        "country": ("Bank of Ireland", "Bank of Iceland"),
        "acronym": ("WHO", "Northern Timber Research Institute"),
        "other script": ("東京大学", "Kyoto University"),
    },
    "LOCATION": {"direction": ("North Dakota", "South Dakota"), "two known places": ("Austria", "Australia")},
    "ADDRESS": {
        "house number": ("12 Elm St", "14 Elm St"),
        "state": ("9 Elm Street Salem OR", "9 Elm St Salem MA"),
        "state that is also a court": ("9 Elm St Salem CT", "9 Elm St Salem MA"),
        "street": ("12 Elm St", "12 Harbour St"),
        "unit": ("12 Elm St Apt 4", "12 Elm St Apt 5"),
        "house and unit exchanged": ("12 Elm St Apt 5", "5 Elm St Apt 12"),
        "direction": ("12 N Elm St", "12 S Elm St"),
    },
}
WORDS = ["John", "J.", "Smith", "de", "al", ",", "(", ")", "12", "Apt", "St", "Ltd", "JS", "É", "'", "-", "&", "1985"]
WORDS += ["March", "Иван", "محمد", "山田", "株式会社", "김", "민수", "ジョン", "ß", "ๆ", "\u0301"]
TEXT = st.one_of(st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join), st.text(max_size=12))


def flatten_cases(cases):
    return [
        pytest.param(case_type, pair, id=f"{case_type} {name}")
        for case_type in cases
        for name, pair in cases[case_type].items()
    ]


@pytest.mark.parametrize(("entity_type", "pair"), flatten_cases(MATCHES))
def test_name_variants_match(entity_type, pair):
    assert score_pair(entity_type, *pair) >= 0.5


@pytest.mark.parametrize(("entity_type", "pair"), flatten_cases(NON_MATCHES))
def test_different_names_do_not_match(entity_type, pair):
    assert score_pair(entity_type, *pair) < 0.5


def test_certain_variants_outscore_uncertain_ones():
    high_scores = score_pairs(
        "PERSON", [("Steven Mercer", other) for other in ("Steve Mercer", "Mercer Steven", "Steve Paul Mercer")]
    )
    low_scores = score_pairs(
        "PERSON", [("Steven Mercer", other) for other in ("S. P. Mercer", "Stan Mercer", "Stefano Merce")]
    )
    assert min(high_scores) > max(low_scores)


@pytest.mark.parametrize("stem", ["Norland Fund", "Norland Brightwater Global Infrastructure Partners"])
@pytest.mark.parametrize(("left", "right"), [("II", "III"), ("IV", "V"), ("X", "XI"), ("2019", "2021"), ("One", "2")])
def test_organisations_with_different_numbers_do_not_match(stem, left, right):
    assert score_pair("ORGANIZATION", f"{stem} {left} LP", f"{stem} {right}, L.P.") < 0.1


@pytest.mark.parametrize(("left", "right"), [("II", "2"), ("V", "5"), ("Forty-Two", "42")])
def test_notations_of_one_number_are_identical(left, right):
    assert score_pair("ORGANIZATION", f"Norland Fund {left} LP", f"Norland Fund {right} LP") == 1


def test_zero_conflict_weight_matches_a_numbered_series():
    assert score_pair("ORGANIZATION", "Norland Fund II", "Norland Fund III", weights={"conflict": 0}) > 0.5


def test_rare_name_agreement_outscores_common_name_agreement():
    assert score_pair("PERSON", "J. Wolstenholme", "John Wolstenholme") > score_pair("PERSON", "J. Smith", "John Smith")


def test_only_identical_tokens_score_one():
    assert score_pair("PERSON", "José ÁLVAREZ", "jose alvarez") == 1 > score_pair("PERSON", "Ann Lee", "Anne Lee")


def test_name_without_tokens_scores_zero():
    assert score_pairs("PERSON", [("?", "?"), ("", "Ann"), (None, "Ann")]) == [0, 0, 0]


def test_language_selects_han_pronunciation():
    matcher = Matcher("PERSON")
    assert matcher.explain("高山", "Takayama", "jpn").match and matcher.explain("高山", "Gao Shan", "zho").match
    assert not matcher.explain("高山", "Takayama", "zho").match


def test_each_difference_type_is_flagged():
    others = {
        "nickname": "Bill Okafor",
        "initials": "W. Okafor",
        "order": "Okafor William",
        "spelling": "William Okaffor",
        "script": "Уильям Окафор",
        "missing": "William Tunde Okafor",
        "conflict": "Gregory Okafor",
    }
    scored = Matcher("PERSON").score(pl.DataFrame({"name1": "William Okafor", "name2": list(others.values())}))
    assert [[name for name in DIFFERENCE_TYPES if row[name]] for row in scored.to_dicts()] == [
        [name] for name in others
    ]


@pytest.mark.parametrize("entity_type", EntityType)
@settings(max_examples=8, derandomize=True, deadline=None)
@given(pairs=st.lists(st.tuples(TEXT, TEXT), min_size=12, max_size=12))
def test_score_is_independent_of_argument_order_and_batch(entity_type, pairs):
    scores = score_pairs(entity_type, pairs)
    assert all(0 <= value <= 1 for value in scores)
    assert score_pairs(entity_type, [pair[::-1] for pair in reversed(pairs)]) == scores[::-1]
    assert Matcher(entity_type).explain(*pairs[0]).score == scores[0]


@pytest.mark.parametrize("entity_type", EntityType)
def test_empty_frame_has_no_scores(entity_type):
    assert score_pairs(entity_type, []) == []


@pytest.mark.parametrize("entity_type", EntityType)
def test_very_long_names_have_bounded_scores(entity_type):
    scores = score_pairs(entity_type, [("ab " * 9000, "山" * 9000), ("9" * 9000, "x" * 9000)])
    assert all(0 <= score <= 1 for score in scores)


@pytest.mark.parametrize("is_enabled", [True, False])
def test_scoring_leaves_garbage_collector_as_it_was(is_enabled):
    gc.enable() if is_enabled else gc.disable()
    try:
        Matcher("PERSON").score(pl.DataFrame({"name1": ["Ann Lee"], "name2": ["Anne Lee"]}))
        assert gc.isenabled() == is_enabled
    finally:
        gc.enable()
