"""Picks and groups. Record rN is in row N."""

from datetime import timedelta
from itertools import combinations, pairwise

import pytest
from django.utils import timezone

from annotations.models import Lease, Purpose, Status
from annotations.services.review import calibration, masking, source_search, task_votes, votes
from annotations.services.review.context import load_review_context
from annotations.services.review.tasks import TaskAnswer, load_task
from annotations.services.statistics.team import compute_team_statistics
from linkage.engine.errors import InputError
from tests.annotations.helpers import (
    add_rulings,
    add_to_queue,
    answer_next_task,
    get_labels,
    lease_pair,
    make_columns,
    make_task_queue,
    vote_on_next_pair,
)
from tests.support.factories import add_dataset, get_admin

pytestmark = pytest.mark.django_db

CANDIDATES = ("r3", "r0"), ("r1", "r0"), ("r2", "r0")
CHAIN = ("r0", "r1"), ("r1", "r2"), ("r2", "r3")
UNRELATED = ("r0", "r1"), ("r2", "r3"), ("r4", "r5")


def make_pick(**options):
    return make_task_queue(*CANDIDATES, cardinality="one-to-many", **options)


def load_next_task(project, user):
    return load_task(load_review_context(project), lease_pair(project, user))


def get_record_ids(task):
    return [node.record_id for node in task.records]


def get_matches(project):
    return {pair: match for pair, (match, _) in get_labels(project).items()}


def search_source(project, user, query):
    return source_search.search_task_source(load_review_context(project), user, lease_pair(project, user).token, query)


def test_pick_lists_candidates_in_file_order():
    project, (ann, _) = make_pick()
    task = load_next_task(project, ann)
    assert (task.is_pick, get_record_ids(task)) == (True, ["r0", "r1", "r2", "r3"])


def test_pick_offers_records_of_second_source_if_it_is_duplicate_free():
    project, (ann, _) = make_task_queue(("r0", "r1"), ("r0", "r2"), cardinality="one-to-one", votes_per_pair=1)
    answer_next_task(project, ann, picked_row=2)
    assert get_matches(project) == {("r0", "r1"): False, ("r0", "r2"): True}


def test_pick_offers_at_most_nine_candidates():
    project, (ann, _) = make_task_queue(*((f"r{n}", "r0") for n in range(12)), cardinality="one-to-many")
    assert len(lease_pair(project, ann).pairs) == 9


def test_pick_needs_every_vote():
    project, (ann, bob) = make_pick()
    answer_next_task(project, ann, picked_row=2)
    assert get_matches(project) == {}
    assert lease_pair(project, ann) is None
    answer_next_task(project, bob, picked_row=2)
    assert get_matches(project) == {("r1", "r0"): False, ("r2", "r0"): True, ("r3", "r0"): False}


def test_different_picks_dispute_only_the_picked_pairs():
    project, (ann, bob) = make_pick()
    answer_next_task(project, ann, picked_row=1)
    answer_next_task(project, bob, picked_row=2)
    assert {pair.key_a for pair in project.queued_pairs.filter(status=Status.DISPUTED)} == {"r1", "r2"}
    agreement = compute_team_statistics(load_review_context(project)).agreement
    assert (agreement.pair_count, agreement.unanimous_count) == (3, 1)


@pytest.mark.parametrize("answer", ["non_match", "unsure", "skip"])
def test_other_answers_apply_to_every_candidate(answer):
    project, (ann, _) = make_pick()
    assert [vote.answer for vote in answer_next_task(project, ann, answer).votes] == [answer] * 3


@pytest.mark.parametrize("picked_row", [7, None])
def test_record_that_was_not_offered_cannot_be_picked(picked_row):
    project, (ann, _) = make_pick()
    with pytest.raises(InputError, match="not among the candidates"):
        answer_next_task(project, ann, picked_row=picked_row)
    assert not project.votes.exists()


def test_lease_occupies_a_slot_of_every_pair_until_it_expires():
    project, (ann, bob) = make_pick(votes_per_pair=1)
    lease_pair(project, ann)
    assert lease_pair(project, bob) is None
    Lease.objects.update(expires_at=timezone.now())
    assert len(lease_pair(project, bob).pairs) == 3


def test_repeated_answer_is_stored_once_and_a_different_one_is_rejected():
    project, (ann, _) = make_pick()
    context, token = load_review_context(project), lease_pair(project, ann).token
    for _ in range(2):
        assert len(task_votes.answer_task(context, ann, token, TaskAnswer("match", 1)).votes) == 3
    with pytest.raises(InputError, match="already answered"):
        task_votes.answer_task(context, ann, token, TaskAnswer("match", 2))
    assert project.votes.count() == 3


def test_pair_that_was_finished_meanwhile_is_reported():
    project, (ann, _) = make_pick()
    lease_pair(project, ann)
    add_rulings(project, ("r3", "r0", False))
    saved = answer_next_task(project, ann, picked_row=1)
    assert (len(saved.votes), saved.refused_count) == (2, 1)


def test_answer_on_replaced_data_is_rejected():
    project, (ann, _) = make_pick()
    token = lease_pair(project, ann).token
    add_dataset(project, make_columns(13))
    with pytest.raises(InputError, match="have changed"):
        task_votes.answer_task(load_review_context(project), ann, token, TaskAnswer("non_match"))


def test_found_record_is_offered_to_the_next_voter():
    project, (ann, bob) = make_pick()
    assert search_source(project, ann, "NAME7") == 1
    answer_next_task(project, ann, picked_row=7)
    assert get_record_ids(load_next_task(project, bob)) == ["r0", "r1", "r2", "r3", "r7"]
    answer_next_task(project, bob, picked_row=7)
    assert [pair for pair, match in get_matches(project).items() if match] == [("r7", "r0")]


def test_search_omits_offered_records_and_limits_the_rest():
    project, (ann, _) = make_pick()
    assert search_source(project, ann, "name") == 9
    assert len(load_next_task(project, ann).found_nodes) == source_search.MAX_FOUND_RECORDS


@pytest.mark.parametrize("visibility", ["masked", "hidden"])
def test_search_ignores_restricted_columns(visibility):
    project, (ann, _) = make_pick()
    assert search_source(project, ann, "secret7") == 1
    columns = {"id": "shown", "name": "shown", "ssn": visibility}
    masking.save_column_visibility(load_review_context(project), get_admin(project), columns)
    assert search_source(project, ann, "secret7") == 0


def test_split_votes_on_every_pair_of_the_group():
    project, (ann, bob) = make_task_queue(*CHAIN)
    for user in ann, bob:
        answer_next_task(project, user, entities="ABAB")
    all_pairs = combinations(["r0", "r1", "r2", "r3"], 2)
    assert get_matches(project) == {pair: pair in [("r0", "r2"), ("r1", "r3")] for pair in all_pairs}


def test_records_that_are_alone_do_not_match_each_other():
    project, (ann, _) = make_task_queue(*CHAIN, votes_per_pair=1)
    answer_next_task(project, ann, entities="AA--")
    assert [pair for pair, match in get_matches(project).items() if match] == [("r0", "r1")]


def test_split_must_place_every_record():
    project, (ann, _) = make_task_queue(*CHAIN)
    with pytest.raises(InputError, match="has 4 records"):
        answer_next_task(project, ann, entities="AA")


def test_linkage_group_has_one_duplicate_free_record_and_no_pair_within_a_source():
    project, (ann, _) = make_task_queue(("r0", "r1"), ("r0", "r2"), ("r5", "r2"), cardinality="one-to-many")
    saved = answer_next_task(project, ann, entities="AA-")
    assert {(vote.pair.key_b, vote.answer) for vote in saved.votes} == {("r1", "match"), ("r2", "non_match")}


def test_voters_get_the_same_groups_of_a_large_cluster():
    record_ids = sorted(make_columns()["id"])
    project, users = make_task_queue(*pairwise(record_ids))
    groups = {user: [] for user in users}
    for user in users:
        while lease_pair(project, user):
            groups[user].append(get_record_ids(load_next_task(project, user)))
            answer_next_task(project, user, "non_match")
    ann_groups, bob_groups = map(sorted, groups.values())
    assert ann_groups == bob_groups
    assert sorted(map(len, ann_groups)) == [4, 9]


def test_undo_withdraws_the_whole_answer_and_shows_the_task_again():
    project, (ann, _) = make_task_queue(*CHAIN, votes_per_pair=1)
    saved = answer_next_task(project, ann, entities="AAAA")
    votes.undo_vote(load_review_context(project), saved.votes[-1])
    assert not project.votes.effective().exists()
    assert {(pair.key_a, pair.key_b) for pair in lease_pair(project, ann).pairs} == set(CHAIN)
    assert len(answer_next_task(project, ann, "non_match").votes) == 6


def test_undo_retains_a_vote_that_was_ruled_on():
    project, (ann, _) = make_pick()
    saved = answer_next_task(project, ann, "non_match")
    add_rulings(project, ("r3", "r0", False))
    votes.undo_vote(load_review_context(project), saved.votes[-1])
    assert [vote.pair.key_a for vote in project.votes.effective()] == ["r3"]


def test_time_on_screen_is_divided_among_the_votes():
    project, (ann, _) = make_pick()
    lease = lease_pair(project, ann)
    Lease.objects.update(started_at=timezone.now() - timedelta(hours=3))
    saved = task_votes.answer_task(load_review_context(project), ann, lease.token, TaskAnswer("non_match"))
    assert [round(vote.seconds / 3600) for vote in saved.votes] == [1, 1, 1]


def test_audit_pairs_are_shown_alone():
    project, (ann, _) = make_task_queue()
    add_to_queue(project, *CHAIN, purpose=Purpose.AUDIT)
    assert len(lease_pair(project, ann).pairs) == 1


def test_task_answer_leaves_audit_pairs_unanswered():
    project, (ann, _) = make_task_queue(*CHAIN)
    lease_pair(project, ann)
    add_to_queue(project, *CHAIN, purpose=Purpose.AUDIT)
    answer_next_task(project, ann, "non_match")
    assert not project.votes.filter(pair__purpose=Purpose.AUDIT).exists()


def test_calibration_pairs_are_shown_alone():
    project, (ann, _) = make_task_queue(*CHAIN)
    calibration.start_calibration_round(load_review_context(project), get_admin(project), 1)
    assert len(lease_pair(project, ann).pairs) == 1
    vote_on_next_pair(project, ann, "match")
    assert len(lease_pair(project, ann).pairs) == 2


def test_setting_shows_every_pair_alone():
    project, (ann, _) = make_pick(combine_pairs=False)
    assert len(lease_pair(project, ann).pairs) == 1


def make_list(**options):
    project, users = make_task_queue(*UNRELATED, list_pairs=True, **options)
    return project, users, list(project.queued_pairs.order_by("key_a").values_list("pk", flat=True))


@pytest.mark.parametrize(
    ("answer", "ticked_indices", "expected"),
    [
        ("match", [], [True, True, True]),
        ("non_match", [], [False, False, False]),
        ("match", [1], [False, True, False]),
        ("non_match", [0, 2], [False, True, False]),
    ],
)
def test_unticked_pairs_of_a_list_get_the_opposite_answer(answer, ticked_indices, expected):
    project, users, pair_ids = make_list()
    for user in users:
        answer_next_task(project, user, answer, ticked_pair_ids=[pair_ids[index] for index in ticked_indices])
    assert get_matches(project) == dict(zip(UNRELATED, expected, strict=True))


@pytest.mark.parametrize("answer", ["unsure", "skip"])
def test_list_offers_its_other_pairs_again_after_an_answer_without_an_opposite(answer):
    project, (ann, _), pair_ids = make_list()
    assert len(answer_next_task(project, ann, answer, ticked_pair_ids=pair_ids[:1]).votes) == 1
    assert {pair.pk for pair in lease_pair(project, ann).pairs} == set(pair_ids[1:])


def test_pair_outside_the_list_cannot_be_ticked():
    project, (ann, _), pair_ids = make_list()
    with pytest.raises(InputError, match="not in the list"):
        answer_next_task(project, ann, ticked_pair_ids=[max(pair_ids) + 1])
    assert not project.votes.exists()


def test_list_omits_audit_pairs_and_pairs_that_share_a_record():
    project, (ann, _), pair_ids = make_list()
    add_to_queue(project, ("r6", "r7"), purpose=Purpose.AUDIT)
    add_to_queue(project, ("r6", "r8"), ("r6", "r9"))
    project.queued_pairs.filter(pk=pair_ids[0]).update(status=Status.STARTED)
    pairs = lease_pair(project, ann).pairs
    assert (len(pairs), {pair.purpose for pair in pairs}) == (4, {Purpose.REVIEW})


def test_pick_of_three_candidates_is_not_put_in_a_list():
    project, (ann, _) = make_task_queue(*CANDIDATES, ("r5", "r5"), cardinality="one-to-many", list_pairs=True)
    assert load_next_task(project, ann).is_pick
