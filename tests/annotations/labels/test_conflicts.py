import pytest

from annotations.services.labels.conflicts import find_conflicting_labels
from tests.annotations.helpers import add_rulings, make_columns, make_queue
from tests.support.factories import make_project, set_cardinality

pytestmark = pytest.mark.django_db


CHAIN = [("r0", "r1", True), ("r1", "r2", True)]


def get_conflict_rows(project):
    conflicts = find_conflicting_labels([project])
    return [[(pair.key_a, pair.key_b, pair.match) for pair in conflict] for conflict in conflicts]


def test_conflict_lists_shortest_chain():
    project, _, _ = make_queue(pairs=0)
    add_rulings(project, *CHAIN, ("r2", "r3", True), ("r0", "r2", False), ("r3", "r7", False))
    assert get_conflict_rows(project) == [[*CHAIN, ("r0", "r2", False)]]


def test_correcting_label_removes_conflict():
    project, _, _ = make_queue(pairs=0)
    add_rulings(project, *CHAIN, ("r0", "r2", False))
    add_rulings(project, ("r1", "r2", False))
    assert get_conflict_rows(project) == []


def test_same_id_in_two_sources_is_two_records():
    project = make_project("link", data=[make_columns(), make_columns()], run=False)
    add_rulings(project, *CHAIN, ("r0", "r2", False))
    assert get_conflict_rows(project) == []
    add_rulings(project, ("r1", "r1", True))
    assert get_conflict_rows(project) == [[CHAIN[0], ("r1", "r1", True), CHAIN[1], ("r0", "r2", False)]]


@pytest.mark.parametrize(
    ("cardinality", "expected_groups"),
    [("many-to-many", []), ("one-to-many", [[2, 3]]), ("one-to-one", [[0, 1], [2, 3]])],
)
def test_competing_matches_conflict_under_cardinality(cardinality, expected_groups):
    project = make_project("link", data=[make_columns(), make_columns()], run=False)
    set_cardinality(project, cardinality)
    labels = [("r0", "r1", True), ("r0", "r2", True), ("r3", "r5", True), ("r4", "r5", True), ("r6", "r5", False)]
    add_rulings(project, *labels)
    assert get_conflict_rows(project) == [[labels[index] for index in group] for group in expected_groups]


def test_labels_of_different_projects_do_not_conflict():
    (first, _, _), (second, _, _) = make_queue(pairs=0), make_queue(pairs=0)
    add_rulings(first, *CHAIN)
    add_rulings(second, ("r0", "r2", False))
    assert find_conflicting_labels([first, second]) == []
