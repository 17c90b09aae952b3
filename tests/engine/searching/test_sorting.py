import pytest

from linkage.engine.comparing.fields import Field
from linkage.engine.preprocessing.encoding import encode_records
from linkage.engine.searching.blocking import Hashing, Sorting
from linkage.engine.searching.sorted_neighbourhood import SortedNeighbourhood
from tests.engine.stage_inputs import build_records, convert_to_set, prepare_generated_people

FIELDS = [
    Field(name="first_name", swap_with="last_name"),
    Field(name="last_name"),
    Field(name="birth_date", type="date"),
    Field(name="postcode"),
]


@pytest.mark.parametrize("source_count", [1, 2])
@pytest.mark.parametrize(
    "key",
    [
        ["postcode"],
        ["first_name", "last_name"],
        [{"field": "last_name", "part": "soundex"}, {"field": "birth_date", "part": "year"}, "postcode"],
    ],
)
def test_sorting_and_hashing_give_the_same_pairs(key, source_count):
    records = encode_records(prepare_generated_people(source_count)[0], FIELDS)
    sorted_pairs = convert_to_set(Sorting(key=key).pairs(records))
    assert sorted_pairs == convert_to_set(Hashing(key=key).pairs(records))
    assert len(sorted_pairs) == Sorting(key=key).count(records) > 0


@pytest.mark.parametrize(("n", "w"), [(10, 2), (10, 3), (7, 4), (6, 6)])
def test_one_pass_gives_the_number_of_pairs_in_the_formula(n, w):
    records, searcher = (
        build_records(name=[f"n{i % 4}" for i in range(n)]),
        SortedNeighbourhood(keys=[["name"]], window=w),
    )
    assert len(searcher.pairs(records)) == searcher.count(records) == (w - 1) * (n - w / 2)


def test_a_window_wider_than_the_table_gives_every_pair():
    assert len(SortedNeighbourhood(keys=[["name"]], window=99).pairs(build_records(name=list("abcd")))) == 6


def test_numbers_sort_numerically():
    records = build_records(age=["10", "9", "100", None])
    assert convert_to_set(SortedNeighbourhood(keys=[["age"]], window=2).pairs(records)) == {(0, 1), (0, 2)}


def test_passes_are_united():
    records = build_records(name=["b", "d", "a", "c"], age=["10", "9", "100", None])
    by_name, by_age = {(0, 2), (0, 3), (1, 3)}, {(0, 1), (0, 2)}
    assert convert_to_set(SortedNeighbourhood(keys=[["name"], ["age"]], window=2).pairs(records)) == by_name | by_age


def test_two_tables_meet_within_a_long_run_of_equal_keys():
    pairs = SortedNeighbourhood(keys=[["name"]], window=2).pairs(build_records([5, 5], name=["smith"] * 10))
    assert {*pairs.left.tolist(), *pairs.right.tolist()} == set(range(10))
