import pytest

from linkage.engine.errors import InputError
from linkage.engine.names.gold import GoldError, read_gold
from tests.engine.names.helpers import build_gold_csv, build_gold_pairs


def test_parsing_ignores_letter_case_and_column_order():
    text = (
        "match;Name2;name2_lang;name1;name1_lang;entity_type;note\ny;Анна;RUS;Anna;;person;x\nn;NA;ger;Null;eng;Person;"
    )
    gold = read_gold(text.encode(), "gold.csv")
    assert gold.entity_type == "PERSON"
    assert gold.pairs.rows() == [(2, "Anna", "", "Анна", "rus", True), (3, "Null", "eng", "NA", "deu", False)]


def test_ambiguous_dates_produce_a_notice():
    gold = read_gold(b"13/04/1985,,1985-04-13,,DATE,Y\n03/04/1985,,1985-03-09,,DATE,N\n", "gold.csv")
    assert ["could be in another order: 1, the first on line 2" in notice for notice in gold.notices] == [True]


def test_excel_serial_dates_are_converted():
    gold = read_gold(b"9737,,1926-08-28,,DATE,Y\n45322,,1926-08-28,,DATE,N\n", "gold.csv")
    assert gold.pairs["name1"].to_list() == ["1926-08-28", "2024-01-31"]


def test_boolean_labels_are_accepted():
    assert build_gold_pairs([("a", "b", "TRUE"), ("a", "c", "0")]).pairs["match"].to_list() == [True, False]


def test_six_columns_need_no_header():
    gold = read_gold(b"1 Elm St,,1 Elm Street,,ADDRESS,Y\n1 Elm St,,2 Elm St,,ADDRESS,N\n", "gold.csv")
    assert gold.pairs.select("line", "match").rows() == [(1, True), (2, False)]


def test_every_invalid_row_is_reported():
    rows = ["a,,b,,LOCATION,Y", "a,english,b,,PERSON,Y", "a,,b,,PERSON,maybe", ",,b,,PERSON,N", "a,,b,,SHIP,N"]
    with pytest.raises(GoldError) as raised:
        read_gold(build_gold_csv([("a", "b", "Y")]) + "".join(f"\n{row}" for row in rows).encode(), "gold.csv")
    causes = ["one entity type, here PERSON", "unknown language code", "Y or N", "NAME1 is blank", "one of PERSON"]
    assert [row_error.line for row_error in raised.value.row_errors] == [3, 4, 5, 6, 7]
    assert all(cause in row_error.cause for cause, row_error in zip(causes, raised.value.row_errors, strict=True))
    assert str(raised.value).startswith("gold.csv, line 3: ")


def test_missing_column_is_rejected():
    with pytest.raises(InputError, match="NAME2_LANG"):
        read_gold(b"NAME1,NAME1_LANG,NAME2,ENTITY_TYPE,MATCH\na,,b,PERSON,Y\n", "gold.csv")


def test_file_without_pairs_is_rejected():
    with pytest.raises(InputError, match="no name pairs"):
        build_gold_pairs([])


def test_blank_label_requires_allow_blank():
    assert build_gold_pairs([("a", "b", "")], allow_blank=True).pairs["match"].to_list() == [None]
    with pytest.raises(GoldError, match="MATCH is blank"):
        build_gold_pairs([("a", "b", "")])


def test_consistent_labels_produce_no_notice():
    assert build_gold_pairs([("Ann", "Anne", "Y"), ("Ann", "Bo", "N")]).notices == []


def test_label_conflict_produces_a_notice():
    assert "Y on line 2 and N on line 3" in build_gold_pairs([("Ann", "Anne", "Y"), ("ANNE", "Ann", "N")]).notices[0]


def test_single_class_produces_a_notice():
    assert "Every pair is marked Y" in build_gold_pairs([("Ann", "Anne", "Y")]).notices[0]
