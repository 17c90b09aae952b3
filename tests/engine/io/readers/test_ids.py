import pytest

from linkage.engine.errors import InputError
from linkage.engine.io.readers import extract_record_ids, read_id_pairs, read_table


def parse_ids(content, column=None):
    return extract_record_ids(read_table(content.encode(), "a.csv"), column).to_list()


def parse_pairs(content, labelled=True):
    return read_id_pairs(content.encode(), "labels.csv", labelled).rows()


def test_id_column_name_is_normalized():
    assert parse_ids("Rec ID,name\n007,a\n7,b\n", "rec_id") == ["007", "7"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,name\n1,a\n\n,b\n", "line 4: the id in “id” is blank"),
        ("id,name\n1,a\n2,b\n1,c\n", "line 4: the id “1” is already used on line 2"),
        ("key,name\n1,a\n", "no column “id”. Its columns are key, name"),
    ],
)
def test_unusable_ids_are_reported(content, message):
    with pytest.raises(InputError, match=message):
        parse_ids(content, "id")


def test_content_hash_ids_survive_reordering():
    ann, bo, ann_again = parse_ids("name,city\nAnn,Ely\nBo,\nAnn,Ely\n")
    assert len({ann, bo, ann_again}) == 3
    assert parse_ids("City;Name;new\n;Bo;\nEly;Ann;\nEly;Ann;\n") == [bo, ann, ann_again]
    assert parse_ids("name,city\n,Bo\n") != [bo]


@pytest.mark.parametrize(
    "content",
    [
        "id_a,id_b,match\n1,2,Y\n3,4,N\n",
        "Exported,by,admin\nMATCH;ID B;ID A;note\nyes;2;1;\n;6;5;later\n0;4;3;\n",
        "id_a,id_b,match\n1,2,Y\n3,4,N\n5,6\n7,8\n9,10\n11,12\n",
        "1,2,y\n3,4,n\n",
    ],
)
def test_labels_are_read_in_any_layout(content):
    assert parse_pairs(content) == [("1", "2", True), ("3", "4", False)]


def test_label_file_may_have_no_rows():
    assert parse_pairs("id_a,id_b,match\n") == []


def test_pairs_marked_as_non_matches_are_not_true_pairs():
    assert parse_pairs("id_a,id_b,match\n1,2,Y\n3,4,N\n", labelled=False) == [("1", "2")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id_a,id_b\n1,2\n", "no column “match”"),
        ("id_a,id_b,match\n1,2,Y\n3,4,maybe\n", "line 3: match is “maybe”"),
        ("id_a,id_b,match\n1,,Y\n", "line 2: id_b is blank"),
    ],
)
def test_invalid_label_is_reported(content, message):
    with pytest.raises(InputError, match=message):
        parse_pairs(content)
