import pytest

from annotations.presenters.hints import describe_difference


@pytest.mark.parametrize(
    ("left", "right", "field_type", "expected"),
    [
        ("Okonkwo", "Okonkwo", "", "same"),
        ("OKONKWO ", "okonkwo", "", "same, apart from capitals or spaces"),
        ("555-0134", "555 0134", "phone", "same, apart from punctuation"),
        ("1.5", "15", "number", "same digits"),
        ("Müller", "Muller", "", "alike apart from accents or script"),
        ("Иван", "Ivan", "", "alike apart from accents or script"),
        ("علي", "على", "given_name", "alike apart from accents or script"),
        ("آمنة", "امنه", "given_name", "alike apart from accents or script"),
        ("مُحَمَّد", "محمد", "given_name", "alike apart from accents or script"),
        ("דָּוִד", "דוד", "given_name", "alike apart from accents or script"),
        ("Jonathan", "Jonothan", "", "1 letter differs"),
        ("47905", "46901", "postcode", "different"),
        ("60614", "60641", "postcode", "two digits swapped"),
        ("1971-03-08", "1971-08-03", "", "day and month swapped"),
        ("8 March 1971", "1971-03-08", "date", "same date, written differently"),
        ("03/08/1971", "1971-03-08", "date", "same date, or day and month swapped"),
        ("1971-03-08", "1998-03-08", "date", "same day and month, 27 years apart"),
        ("1971-03-08", "1971-04-10", "date", "33 days apart"),
        ("J.", "Jonathan", "given_name", "initial fits"),
        ("Bill Gray", "William Gray", "person", "nickname"),
        ("Gray, Ann", "Ann Gray", "person", "same words in another order"),
        ("Ann Marie Gray", "Ann Gray", "person", "one has 1 more word"),
        ("12 Mill Rd", "12 Mill Road", "address", "one is a shortened form"),
        ("Fillip", "Philipp", "given_name", "sounds alike"),
        ("12 Mill Lane", "98 Canal Lane", "address", "1 of 3 words shared"),
        ("Ronald Howard", "Holenard, Ronald", "person", "1 of 2 words shared"),
        ("東京", "Tokyo", "place", "in different scripts"),
        ("Ann", "Tom", "given_name", "different"),
        ("F", "M", "category", "different"),
        ("?", "!", "", "different"),
    ],
)
def test_hint_describes_difference_in_either_order(left, right, field_type, expected):
    assert (
        describe_difference(left, right, field_type).text
        == describe_difference(right, left, field_type).text
        == expected
    )
