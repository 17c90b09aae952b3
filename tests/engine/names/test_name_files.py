import pytest

from linkage.engine.errors import InputError
from linkage.engine.names.config import EntityType
from linkage.engine.names.name_files import read_names


def read_name_list(text, entity_type="PERSON", column_spec=""):
    return read_names(text.encode(), "names.csv", EntityType(entity_type), column_spec).names["name"].to_list()


@pytest.mark.parametrize(
    ("text", "entity_type", "expected"),
    [
        ("id,first name,surname\n1,Maria,Lopez\n2,,Olsen\n", "PERSON", ["Maria Lopez", "Olsen"]),
        ("surname,first name\nLopez,Maria\n", "PERSON", ["Maria Lopez"]),
        ("username,first_name,last_name\nml7,Maria,Lopez\n", "PERSON", ["Maria Lopez"]),
        ("Full Name,first name,last name\nMaria J. Lopez,Maria,Lopez\n", "PERSON", ["Maria J. Lopez"]),
        ("company name,contact name\nOlsen AG,Maria Lopez\n", "PERSON", ["Maria Lopez"]),
        ("company name,contact name\nOlsen AG,Maria Lopez\n", "ORGANIZATION", ["Olsen AG"]),
        ("id;Firma\n1;Olsen AG\n", "ORGANIZATION", ["Olsen AG"]),
    ],
)
def test_name_columns_are_inferred_from_headers(text, entity_type, expected):
    assert read_name_list(text, entity_type) == expected


@pytest.mark.parametrize("header", ["", "Name\n", "Company\n", "Watch list\n\nCustomer name\n"])
@pytest.mark.parametrize(
    "names", [["Lopez, Maria", "Olsen, Henrik", "Cher"], ["Lopez,Maria", "Olsen,Henrik"], ["Cher"]]
)
def test_plain_list_has_a_name_per_line(header, names):
    assert read_name_list(header + "\n".join(names)) == names


def test_column_spec_overrides_inference():
    assert read_name_list("name,b,a\nx,Lopez,Maria\n", column_spec="A, B") == ["Maria Lopez"]


@pytest.mark.parametrize(
    "text",
    [
        "id,Kunde\n1,Olsen\n2,Lopez\n",
        "customer name,contact name\nOlsen,Lopez\n",
        "first name,last name,contact name\nMaria,Lopez,Henrik Olsen\n",
    ],
)
def test_ambiguous_headers_require_a_column(text):
    with pytest.raises(InputError, match="which column"):
        read_name_list(text)


def test_unknown_language_is_reported_with_its_line():
    with pytest.raises(InputError, match="line 3"):
        read_name_list("name,lang\nAl,eng\nBo,xx9\n")
