import pytest

from linkage.engine.errors import InputError
from linkage.services.runs import ground_truth
from tests.support.factories import add_ground_truth, generate_people, make_project


def test_ground_truth_may_list_the_second_source_first(db):
    project, true_pairs = make_project("link", run=False), generate_people("link").truth
    saved = add_ground_truth(project, true_pairs.select(id_a="id_b", id_b="id_a"))
    assert ground_truth.scan_ground_truth(saved).select("key_a", "key_b").collect().rows() == true_pairs.rows()


def test_file_without_pairs_does_not_replace_the_ground_truth(db):
    project, true_pairs = make_project(run=False), generate_people().truth
    add_ground_truth(project, true_pairs)
    with pytest.raises(InputError, match="names no pair"):
        add_ground_truth(project, true_pairs.clear())
    assert ground_truth.scan_ground_truth(project.truth).collect().height == len(true_pairs)
