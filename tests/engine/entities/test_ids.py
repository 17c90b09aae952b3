import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from linkage.engine.entities.ids import ID_SCHEMA, assign_entity_ids


def assign_in_sequence(*clusterings):
    ids, next_id = pl.DataFrame(schema=ID_SCHEMA), 1
    for clusters in clusterings:
        assignment = assign_entity_ids(
            pl.Series(list(clusters.encode())), pl.concat([ids, ids.clear(len(clusters) - len(ids))]), next_id
        )
        ids, next_id = assignment.ids, assignment.next_id
    return ids["entity_id"].to_list(), assignment.events.rows()


def test_first_ids_count_up_in_the_order_of_the_records():
    assert assign_in_sequence("zzaz") == ([1, 1, 2, 1], [])


def test_a_new_record_takes_the_id_of_the_entity_that_it_joins():
    assert assign_in_sequence("aab", "xxyyz") == ([1, 1, 2, 2, 3], [])


def test_the_larger_part_of_a_split_keeps_the_id():
    assert assign_in_sequence("aaa", "abb") == ([2, 1, 1], [("split", 1, 2, 1)])


def test_a_merge_keeps_the_id_of_the_larger_entity_or_else_the_older():
    assert assign_in_sequence("abb", "aaa") == ([2, 2, 2], [("merge", 1, 2, 1)])
    assert assign_in_sequence("ab", "aa") == ([1, 1], [("merge", 2, 1, 1)])


def test_a_record_that_changes_entity_is_a_move():
    assert assign_in_sequence("aaabb", "aabbb") == ([1, 1, 2, 2, 2], [("move", 1, 2, 1)])


def test_undoing_a_merge_brings_the_old_id_back():
    assert assign_in_sequence("aabc", "aaac", "aabc")[0] == [1, 1, 2, 3]


def test_a_retired_id_is_not_given_to_other_records():
    assert assign_in_sequence("ab", "aa", "aac")[0] == [1, 1, 3]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.text("abcd", min_size=8, max_size=8), min_size=2, max_size=3))
def test_ids_are_a_stable_bijection_with_the_clusters(clusterings):
    ids, _ = assign_in_sequence(*clusterings)
    assert len(set(ids)) == len(set(clusterings[-1])) == len(set(zip(ids, clusterings[-1], strict=True)))
    assert assign_in_sequence(*clusterings, clusterings[-1].upper()) == (ids, [])
