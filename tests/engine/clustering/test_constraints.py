"""Properties of entities under duplicate-free sources, rules and labels, on random graphs."""

from functools import cache
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest

from linkage.engine.clustering.label_conflicts import explain_label_conflicts, find_label_conflicts
from linkage.engine.clustering.resolution import decide_pairs, resolve_entities
from linkage.engine.clustering.rule_conflicts import find_rule_conflicts
from linkage.engine.data.decisions import Decision, Thresholds
from linkage.engine.data.encoded_rules import NO_RULES, EncodedRule, EncodedRules
from linkage.engine.data.graph import find_connected_components
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.data.rules import Rule
from tests.engine.linking import build_labels
from tests.engine.stage_inputs import convert_to_set

CASE_COUNT, THRESHOLDS = 250, Thresholds(0.1, 0.9)


def encode_rule(kind, *value_sets_by_field):
    codes = [np.array([[*values, -1, -1][:2] for values in value_sets]).T for value_sets in value_sets_by_field]
    return EncodedRule(Rule(**{kind: [f"field {index}" for index in range(len(codes))]}), codes)


def resolve(pair_space, scores, labels=Labels(), rules=NO_RULES):  # noqa: B008
    pairs = Pairs.union([Pairs(*np.array(list(scores)).T), labels.pairs, rules.generate_match_pairs(pair_space)])
    probability = np.array([scores.get(pair, 0.0) for pair in pairs.to_frame().rows()])
    return resolve_entities(pair_space, pairs, probability, probability, labels, THRESHOLDS, True, rules=rules)


def build_case(seed):
    rng = np.random.default_rng(seed)
    record_counts = [[14], [7, 7], [5, 5, 4], [4, 4, 3, 3]][seed % 4]
    free_indices = np.flatnonzero(rng.random(len(record_counts)) < 0.4 * (len(record_counts) > 1))
    pair_space = PairSpace.from_record_counts(record_counts, "many-to-many", free_indices, rng.choice([None, True]))
    all_pairs = sorted(convert_to_set(pair_space.filter_pairs(Pairs(*np.triu_indices(14, 1)))))
    density = rng.choice([0.15, 0.9])
    scores = {
        pair: rng.choice([0.01, 0.5, 0.93, 0.99, 1]) for pair in all_pairs[:1] + all_pairs if rng.random() < density
    }
    labelled_indices = rng.choice(len(all_pairs), rng.choice([0, 0, 2, 5]), replace=False)
    labels = build_labels(*((*all_pairs[index], rng.random() < 0.6) for index in labelled_indices))

    def draw_values(value_count):
        return [set(rng.integers(value_count, size=rng.choice([0, 0, 1, 1, 1, 2]))) for _ in range(14)]

    match_values, distinct_values = draw_values(9), [draw_values(3) for _ in range(rng.integers(1, 3))]
    rules = EncodedRules(
        [encode_rule("match_if_equal", match_values), encode_rule("distinct_if_different", *distinct_values)]
    )
    scored, clustering = resolve(pair_space, scores | {all_pairs[0]: 0.5}, labels, rules)
    ids, label_ids = clustering.cluster_ids, find_connected_components(14, labels.must_link)
    source_indices = pair_space.get_source_indices(np.arange(14))
    return SimpleNamespace(
        pair_space=pair_space,
        labels=labels,
        rules=rules,
        scored=scored,
        ids=ids,
        label_ids=label_ids,
        distinct_values=list(zip(*distinct_values, strict=True)),
        joined_pairs={(left, right) for left, right in combinations(range(14), 2) if ids[left] == ids[right]},
        equal_pairs={(left, right) for left, right in all_pairs if match_values[left] & match_values[right]},
        distinct_pairs={
            (left, right)
            for left, right in combinations(range(14), 2)
            if all(values[left] and values[right] and not values[left] & values[right] for values in distinct_values)
        },
        duplicate_pairs={
            (left, right)
            for left, right in combinations(range(14), 2)
            if source_indices[left] == source_indices[right] and source_indices[left] in free_indices
        },
    )


@cache
def build_cases():
    return [build_case(seed) for seed in range(CASE_COUNT)]


@pytest.fixture
def cases():
    return build_cases()


def test_only_labels_join_two_records_of_a_duplicate_free_source(cases):
    joined = [(case, *pair) for case in cases for pair in case.joined_pairs & case.duplicate_pairs]
    assert joined and all(case.label_ids[left] == case.label_ids[right] for case, left, right in joined)


def test_only_labels_join_values_that_a_distinct_rule_separates(cases):
    joined = [(case, *pair) for case in cases for pair in case.joined_pairs & case.distinct_pairs]
    assert joined
    for case, left, right in joined:
        values = case.distinct_values
        assert any(
            case.label_ids[first] == case.label_ids[second]
            and (values[first], values[second]) == (values[left], values[right])
            for first, second in np.ndindex(14, 14)
        )


def test_equal_records_are_apart_only_where_a_merge_would_violate_a_constraint(cases):
    for case in cases:
        forbidden = case.distinct_pairs | case.duplicate_pairs | convert_to_set(case.labels.cannot_link)
        blocked = {frozenset(case.ids[list(pair)]) for pair in forbidden}
        assert all(frozenset(case.ids[list(pair)]) in blocked for pair in case.equal_pairs - case.joined_pairs)


def test_labels_hold_whatever_the_rules(cases):
    for case in cases:
        for (left, right), is_match in zip(case.labels.pairs.to_frame().rows(), case.labels.is_match, strict=True):
            assert (case.ids[left] == case.ids[right]) == (is_match or case.label_ids[left] == case.label_ids[right])


def test_unlabelled_pairs_are_decided_by_the_rules(cases):
    for case in cases:
        scored = case.scored[~case.scored.is_labelled]
        for pair, decision in zip(scored.pairs.to_frame().rows(), scored.decision, strict=True):
            if pair in case.distinct_pairs:
                assert decision == Decision.UNMATCHED
            elif pair in case.equal_pairs:
                assert (decision == Decision.MATCHED) == (pair in case.joined_pairs)


def test_conflicts_list_every_rule_that_does_not_hold(cases):
    for case in cases:
        conflicts = find_rule_conflicts(case.rules, case.pair_space, case.labels, case.ids)
        separated, joined = (set(conflicts.filter(rule_index=index).select("left", "right").rows()) for index in (0, 1))
        violations = case.joined_pairs & case.distinct_pairs
        assert separated == case.equal_pairs - case.joined_pairs
        assert joined <= violations
        assert {case.ids[left] for left, _ in joined} == {case.ids[left] for left, _ in violations}


def test_decisions_without_entities_equal_those_of_a_run(cases):
    for case in cases[:40]:
        pairs, probability = case.scored.pairs, case.scored.match_probability
        decision, _ = decide_pairs(case.pair_space, pairs, probability, case.labels, THRESHOLDS, True, case.rules)
        assert decision.tolist() == case.scored.decision.tolist()


def test_chain_through_other_sources_does_not_join_two_duplicate_free_records():
    pair_space = PairSpace.from_record_counts([2, 1, 1], duplicate_free_indices=[0])
    scored, clustering = resolve(pair_space, {(0, 2): 0.99, (2, 3): 0.999, (1, 3): 0.97})
    assert clustering.cluster_ids.tolist() == [0, 1, 0, 0]
    assert scored.decision.tolist() == [Decision.MATCHED, Decision.POSSIBLE, Decision.MATCHED]


def test_chain_of_labels_between_duplicate_free_records_is_a_label_conflict():
    pair_space = PairSpace.from_record_counts([3, 2, 1], duplicate_free_indices=[0])
    labels = build_labels((0, 3, True), (1, 5, True), (2, 4, True), (3, 5, True))
    assert convert_to_set(find_label_conflicts(pair_space, labels)) == {(0, 3), (1, 5), (3, 5)}
    assert list(explain_label_conflicts(pair_space, labels)) == [[0, 3, 1]]


def test_large_cluster_absorbs_only_one_of_two_distinct_records():
    scores = dict.fromkeys(combinations(range(12), 2), 0.99) | {
        (left, right): 0.93 for left in range(12) for right in (12, 13)
    }
    rules = EncodedRules([encode_rule("distinct_if_different", [set()] * 12 + [{0}, {1}])])
    assert sorted(np.bincount(resolve(PairSpace.from_record_counts([14]), scores, rules=rules)[1].cluster_ids))[
        -2:
    ] == [1, 13]


def test_large_group_of_equal_records_is_split_only_by_the_distinct_rule():
    values = [{0}] * 100 + [{1}] * 100
    rules = EncodedRules([encode_rule("match_if_equal", [{0}] * 200), encode_rule("distinct_if_different", values)])
    scored, clustering = resolve(PairSpace.from_record_counts([200]), {(0, 1): 0.5}, rules=rules)
    assert clustering.cluster_ids.tolist() == [0] * 100 + [100] * 100
    assert len(scored) < 1000
