from itertools import combinations

from linkage.engine.data.pair_space import PairSpace
from linkage.engine.entities.edits import MAX_COMPLETE_EDIT_SIZE, Assertion, derive_labels

ONE_SOURCE, TWO_SOURCES = PairSpace.from_record_counts([3000]), PairSpace.from_record_counts([5, 5])


def test_every_pair_of_an_entity_is_a_match():
    indices = range(MAX_COMPLETE_EDIT_SIZE)
    assert derive_labels(Assertion(indices), ONE_SOURCE) == dict.fromkeys(combinations(indices, 2), True)


def test_split_says_nothing_about_the_remaining_records():
    expected = {(2, 3): True} | dict.fromkeys([(0, 2), (0, 3), (1, 2), (1, 3)], False)
    assert derive_labels(Assertion([2, 3], [0, 1]), ONE_SOURCE) == expected


def test_split_can_confirm_the_remaining_records():
    labels = derive_labels(Assertion([2], [0, 1], is_excluded_entity=True), ONE_SOURCE)
    assert labels == {(0, 1): True, (0, 2): False, (1, 2): False}


def test_only_comparable_pairs_are_labelled():
    assert set(derive_labels(Assertion([0, 1, 5, 6]), TWO_SOURCES)) == {(0, 5), (0, 6), (1, 5), (1, 6)}
    assert derive_labels(Assertion([6], [0, 5]), TWO_SOURCES) == {(0, 6): False}
    assert derive_labels(Assertion([0, 1]), TWO_SOURCES) == {}


def test_very_large_entity_takes_one_label_per_record():
    assert set(derive_labels(Assertion(range(2000)), ONE_SOURCE)) == {(0, index) for index in range(1, 2000)}


def test_large_edit_reverses_the_previous_labels_that_it_covers():
    previous_labels = {(10, 1500): True, (10, 11): False, (1500, 1501): False, (10, 2500): True}
    labels = derive_labels(Assertion(range(1000), range(1000, 2000)), ONE_SOURCE, previous_labels)
    assert [labels.get(pair) for pair in previous_labels] == [False, True, None, None]
