import random
from itertools import combinations, product

import pytest

from annotations.models import Purpose, RulingOrigin, Status
from annotations.services.labels.conflicts import find_conflicting_labels
from annotations.services.labels.queries import load_gold_labels
from annotations.services.review import rulings, votes
from annotations.services.review.context import load_review_context
from annotations.services.review.implications import find_cause_ids
from tests.annotations.helpers import (
    add_rulings,
    add_to_queue,
    adjudicate_as_admin,
    answer_next_task,
    configure_review,
    get_labels,
    lease_pair,
    make_columns,
    make_task_queue,
    vote_on_next_pair,
)
from tests.support.factories import add_dataset, get_admin, make_project, run_project

# Labels are implied after a commit.
pytestmark = pytest.mark.django_db(transaction=True)

TRIANGLE = ("r0", "r1"), ("r1", "r2"), ("r0", "r2")


def get_implied_labels(project):
    return {pair: match for pair, (match, origin) in get_labels(project).items() if origin == RulingOrigin.IMPLIED}


def make_triangle(**settings):
    return make_task_queue(*TRIANGLE, combine_pairs=False, votes_per_pair=1, **settings)


@pytest.mark.parametrize(
    ("answers", "expected"),
    [(("match", "match"), True), (("match", "non_match"), False), (("non_match", "non_match"), None)],
)
def test_transitivity_closes_the_third_pair(answers, expected):
    project, (ann, _) = make_triangle()
    for answer in answers:
        vote_on_next_pair(project, ann, answer)
    assert get_implied_labels(project).get(("r0", "r2")) is expected
    assert (lease_pair(project, ann) is None) == (expected is not None)


@pytest.mark.parametrize(
    ("cardinality", "expected"),
    [("many-to-many", []), ("one-to-many", [("r1", "r0")]), ("one-to-one", [("r0", "r1"), ("r1", "r0")])],
)
def test_cardinality_rejects_competing_pairs(cardinality, expected):
    project, _ = make_task_queue(("r0", "r1"), ("r1", "r0"), cardinality=cardinality)
    add_rulings(project, ("r0", "r0", True))
    assert get_implied_labels(project) == dict.fromkeys(expected, False)


def test_undoing_a_cause_queues_the_pair_again():
    project, (ann, bob) = make_triangle()
    vote_on_next_pair(project, ann, "match")
    votes.undo_vote(load_review_context(project), vote_on_next_pair(project, ann, "match"))
    assert get_implied_labels(project) == {}
    assert lease_pair(project, bob).pair.key_b == "r2"


def test_revising_a_cause_inverts_the_label():
    project, (ann, _) = make_triangle()
    vote_on_next_pair(project, ann, "match")
    votes.revise_vote(load_review_context(project), vote_on_next_pair(project, ann, "match"), "non_match", "")
    assert get_implied_labels(project) == {("r0", "r2"): False}


def test_stale_cause_withdraws_the_label():
    project, _ = make_triangle()
    add_rulings(project, ("r0", "r1", True), ("r1", "r2", True))
    columns = make_columns()
    columns["name"][1] = "changed"
    add_dataset(project, columns)
    assert get_labels(project) == {}


def test_implied_label_is_not_gold_data():
    project, _ = make_triangle()
    add_rulings(project, ("r0", "r1", True), ("r1", "r2", True))
    assert (len(get_labels(project)), len(load_gold_labels(project))) == (3, 2)


def test_pattern_rulings_imply_nothing():
    project, _ = make_triangle()
    add_rulings(project, ("r0", "r1", True), ("r1", "r2", True), source=RulingOrigin.PATTERN)
    assert get_implied_labels(project) == {}


@pytest.mark.parametrize("purpose", [Purpose.AUDIT, Purpose.REVIEW])
def test_audit_and_requested_pairs_are_still_asked(purpose):
    project, (ann, _) = make_triangle()
    add_rulings(project, ("r0", "r1", True), ("r1", "r2", True))
    (pair,) = add_to_queue(project, ("r0", "r2"), purpose=purpose)
    assert lease_pair(project, ann).pair == pair


def test_vote_on_pair_that_was_implied_while_on_screen_is_stored_and_decides():
    project, (ann, _) = make_triangle()
    token = lease_pair(project, ann).token
    add_rulings(project, ("r0", "r2", True), ("r1", "r2", True))
    votes.cast_vote(load_review_context(project), ann, token, "non_match")
    assert get_labels(project)["r0", "r1"] == (False, "votes")
    assert len(find_conflicting_labels([project])) == 1


def test_one_ruling_resolves_different_picks():
    project, users = make_task_queue(("r1", "r0"), ("r2", "r0"), cardinality="one-to-many")
    for row, user in enumerate(users, 1):
        answer_next_task(project, user, picked_row=row)
    adjudicate_as_admin(project, project.queued_pairs.get(key_a="r1"), True)
    assert get_implied_labels(project) == {("r2", "r0"): False}
    assert not project.queued_pairs.filter(status=Status.DISPUTED).exists()


def test_setting_withdraws_and_restores_the_labels():
    project, _ = make_triangle()
    add_rulings(project, ("r0", "r1", True), ("r1", "r2", True))
    configure_review(project, imply_labels=False)
    assert get_implied_labels(project) == {}
    configure_review(project, imply_labels=True)
    assert get_implied_labels(project) == {("r0", "r2"): True}


def test_run_implies_the_pairs_that_it_queues():
    project = make_project(data=[{"id": ["r0", "r1", "r2", "r3"], "name": ["Ann Lee"] * 3 + ["Bo Ek"]}], run=False)
    configure_review(project, retrain=False)
    add_rulings(project, ("r0", "r1", True), ("r1", "r2", False))
    run_project(project, searching=[{"method": "all_pairs"}], cut={"method": "probability", "lower": 0, "upper": 1})
    assert get_implied_labels(project) == {("r0", "r2"): False}


def test_causes_are_the_chain_between_the_records():
    project, _ = make_task_queue(("r0", "r3"))
    add_rulings(project, ("r0", "r1", True), ("r1", "r2", False), ("r2", "r3", True), ("r0", "r4", True))
    cause_ids = find_cause_ids(load_review_context(project).graph, project.queued_pairs.get(key_a="r0", key_b="r3"))
    assert [project.queued_pairs.get(pk=pk).key_b for pk in cause_ids] == ["r1", "r2", "r3"]


def test_contradictory_labels_imply_nothing():
    project, _ = make_task_queue(("r0", "r3"))
    add_rulings(project, ("r0", "r1", True), ("r1", "r2", True), ("r2", "r3", True))
    assert get_implied_labels(project) == {("r0", "r3"): True}
    add_rulings(project, ("r0", "r2", False))
    assert get_implied_labels(project) == {}


def enumerate_partitions(size):
    """Yield each partition of `size` records once, as their entity numbers."""
    if not size:
        yield ()
        return
    for entities in enumerate_partitions(size - 1):
        yield from ((*entities, entity) for entity in range(max(entities, default=-1) + 2))


@pytest.mark.parametrize("cardinality", [None, "many-to-many", "one-to-many", "one-to-one"])
def test_implied_labels_are_those_that_all_consistent_partitions_share(cardinality):
    rng = random.Random(0)
    index_pairs = list(product(range(3), range(3, 6)) if cardinality else combinations(range(6), 2))
    id_pairs = {(f"r{left}", f"r{right}"): (left, right) for left, right in index_pairs}
    distinct_slices = {"one-to-many": [slice(3)], "one-to-one": [slice(3), slice(3, 6)]}.get(cardinality, [])
    partitions = [p for p in enumerate_partitions(6) if all(len(set(p[part])) == 3 for part in distinct_slices)]
    outcomes = [{pair: p[left] == p[right] for pair, (left, right) in id_pairs.items()} for p in partitions]
    truth = rng.choice([outcome for outcome in outcomes if 3 <= sum(outcome.values()) <= 5])
    project, _ = make_task_queue(*id_pairs, cardinality=cardinality, annotators=0)
    batches, implied_count = {}, 0
    for pair in rng.choices(list(id_pairs), k=25):
        if pair in batches:
            rulings.undo_rulings(batches.pop(pair), get_admin(project))
        else:
            batches[pair] = add_rulings(project, (*pair, truth[pair]))
        consistent = [outcome for outcome in outcomes if all(outcome[pair] == truth[pair] for pair in batches)]
        known_pairs = [pair for pair in id_pairs if all(outcome[pair] == truth[pair] for outcome in consistent)]
        expected = {pair: truth[pair] for pair in known_pairs if pair not in batches}
        assert get_implied_labels(project) == expected
        implied_count += len(expected)
    assert implied_count
