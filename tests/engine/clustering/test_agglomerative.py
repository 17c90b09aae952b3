from itertools import combinations

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from linkage.engine.clustering.agglomerative import cluster_records
from linkage.engine.clustering.label_conflicts import find_label_conflicts
from linkage.engine.data.graph import find_connected_components
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Pairs
from tests.engine.linking import build_labels
from tests.engine.stage_inputs import convert_to_set

TWO_GROUPS = dict.fromkeys([*combinations(range(4), 2), *combinations(range(4, 8), 2)], 0.99)


SINGLE_SOURCE = PairSpace.from_record_counts([8])
ALL_PAIRS = st.sampled_from(list(combinations(range(8), 2)))
SCORES = st.dictionaries(ALL_PAIRS, st.sampled_from([0.3, 0.6, 0.97, 1.0]))
LABELS = st.dictionaries(ALL_PAIRS, st.booleans(), max_size=6)
seeded = settings(max_examples=150, derandomize=True, deadline=None)


def convert_to_labels(labels):
    return build_labels(*((*pair, is_match) for pair, is_match in labels.items()))


def compute_cluster_ids(scores, labels, pair_space=SINGLE_SOURCE):
    scores = dict(sorted((scores | {pair: float(is_match) for pair, is_match in labels.items()}).items()))
    pairs = Pairs.from_unordered(*np.array(list(scores), int).reshape(-1, 2).T)
    return cluster_records(pair_space, pairs, np.array(list(scores.values())), convert_to_labels(labels))[0].tolist()


def test_one_false_match_does_not_chain_two_entities():
    assert compute_cluster_ids(TWO_GROUPS | {(3, 4): 0.999}, {}) in ([0] * 4 + [4] * 4, [0] * 5 + [5] * 3)


def test_match_label_merges_whole_entities():
    pairs, labels = Pairs(*np.transpose(list(TWO_GROUPS))), convert_to_labels({(3, 4): True})
    assert cluster_records(SINGLE_SOURCE, pairs, np.full(len(pairs), 0.99), labels)[0].tolist() == [0] * 8


def test_one_record_links_to_many_of_another_source():
    scores = {(0, right): 0.8 for right in range(1, 8)}
    assert compute_cluster_ids(scores, {}, PairSpace.from_record_counts([1, 7])) == [0] * 8


def test_contradicted_non_match_is_label_conflict():
    labels = convert_to_labels({(0, 1): True, (1, 2): True, (0, 2): False})
    assert convert_to_set(find_label_conflicts(SINGLE_SOURCE, labels)) == {(0, 2)}


def test_competing_matches_are_label_conflicts():
    labels = convert_to_labels({(0, 4): True, (1, 4): True, (2, 5): True, (2, 6): True})
    conflicts = find_label_conflicts(PairSpace.from_record_counts([4, 4], "one-to-many"), labels)
    assert convert_to_set(conflicts) == {(0, 4), (1, 4)}


@seeded
@given(SCORES, LABELS)
def test_every_label_holds_unless_other_labels_contradict_it(scores, labels):
    cluster_ids = compute_cluster_ids(scores, labels)
    component_ids = find_connected_components(8, convert_to_labels(labels).must_link)
    for (left, right), is_match in labels.items():
        assert (cluster_ids[left] == cluster_ids[right]) == (is_match or component_ids[left] == component_ids[right])


@seeded
@given(SCORES, LABELS)
def test_label_conflicts_are_the_violated_labels(scores, labels):
    ids = compute_cluster_ids(scores, labels)
    violated = {(left, right) for (left, right), is_match in labels.items() if (ids[left] == ids[right]) != is_match}
    assert convert_to_set(find_label_conflicts(SINGLE_SOURCE, convert_to_labels(labels))) == violated


@seeded
@given(SCORES, LABELS)
def test_cluster_id_is_lowest_record_index(scores, labels):
    cluster_ids = compute_cluster_ids(scores, labels)
    assert cluster_ids == [cluster_ids.index(cluster_id) for cluster_id in cluster_ids]


def test_thin_record_does_not_bridge_two_entities():
    cluster_ids = compute_cluster_ids({(0, 2): 0.9, (1, 2): 0.8, (0, 1): 0.001}, {})
    assert cluster_ids[:3] == [0, 1, 0]
