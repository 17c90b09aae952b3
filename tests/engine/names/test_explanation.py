import pytest

from linkage.engine.names.matcher import Matcher


def get_links(entity_type, *names):
    return [(link.left, link.right, link.reason.name) for link in Matcher(entity_type).explain(*names).links]


def test_every_token_is_aligned_with_a_reason():
    assert get_links("PERSON", "Dr William T. Okafor", "Okaffor, Bill Tunde Femi") == [
        ("dr", "", "IGNORED"),
        ("william", "bill", "NICKNAME"),
        ("", "femi", "MISSING"),
        ("t", "tunde", "INITIAL"),
        ("okafor", "okaffor", "SPELLING"),
    ]


def test_conflicting_tokens_share_a_row():
    assert get_links("PERSON", "Zoe Quist", "Adam Quist") == [("zoe", "adam", "CONFLICT"), ("quist", "quist", "SAME")]


def test_sides_follow_argument_order():
    assert get_links("PERSON", "Adam Quist", "Zoe Quist")[0] == ("adam", "zoe", "CONFLICT")


def test_concatenation_links_several_tokens_to_one():
    assert get_links("PERSON", "Mary Ann Quist", "Maryann Quist")[0] == ("mary ann", "maryann", "JOINED")


def test_acronym_links_to_all_its_words():
    assert get_links("ORGANIZATION", "Norland Timber Group", "NTG") == [("norland timber group", "ntg", "ACRONYM")]


def test_han_name_is_segmented_by_pronunciation():
    assert get_links("PERSON", "山田太郎", "Taro Yamada") == [
        ("山田", "yamada", "TRANSLITERATION"),
        ("太郎", "taro", "TRANSLITERATION"),
    ]


@pytest.mark.parametrize(
    ("entity_type", "pair", "expected"),
    [
        ("ADDRESS", ("12 Elm St", "14 Elm St"), "The house number differs."),
        ("PERSON", ("Zoe Quist", "Quist Zoe"), "The parts are in another order."),
        ("DATE", ("soon", "1985"), "“soon” is not a date that can be read."),
    ],
)
def test_notes_describe_the_whole_pair(entity_type, pair, expected):
    assert Matcher(entity_type).explain(*pair).notes == [expected]


def test_dates_are_explained_part_by_part():
    assert get_links("DATE", "1985-03-04", "3 April 1985") == [
        ("year 1985", "year 1985", "SAME"),
        ("month 03", "month 04", "SWAPPED"),
        ("day 04", "day 03", "SWAPPED"),
    ]
