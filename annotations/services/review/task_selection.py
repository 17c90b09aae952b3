"""Extends the next pair of the queue to a task: the pairs that one screen shows and one answer decides."""

from collections import Counter
from collections.abc import Iterable

from django.contrib.auth.models import User

from annotations.models import Purpose, Status
from annotations.services.review import queries
from annotations.services.review.context import ReviewContext
from annotations.services.review.pair_graph import Node
from annotations.services.review.queries import AvailablePair

# The candidates of a pick, the records of a group, or the pairs of a list. Each has a digit key.
MAX_TASK_RECORDS = 9
# Bounds the work for a record that is in very many pairs.
MAX_ADJACENT_PAIRS = 100
# A list is filled from this many pairs at the front of the queue.
MAX_LIST_CANDIDATES = 60
# With fewer pairs, a pick or a group takes more key presses per pair than a list does.
MIN_PICK_PAIRS, MIN_GROUP_PAIRS = 3, 12


def select_task_pairs(context: ReviewContext, user: User, seed: AvailablePair) -> list[int]:
    """Return the ids of `seed` and of the pairs to show with it. They are not locked.

    Audit, control, name and calibration pairs are shown alone, so that each answer is about that pair only.
    """
    settings = context.settings
    has_tasks = settings.combine_pairs or settings.list_pairs
    if seed.purpose != Purpose.REVIEW or not has_tasks or _is_calibration_pair(context, seed):
        return [seed.pair_id]
    # If each voter got other groups, the pairs that fall between two of them would take additional answers.
    pairs = queries.find_previous_task(context.project.pk, user.pk, seed.pair_id)
    if len(pairs) < 2 or not _is_valid_task(context, pairs):
        pairs = _select_related_pairs(context, user, seed) if settings.combine_pairs else [seed]
        min_pair_count = MIN_PICK_PAIRS if context.graph.find_shared_node(pairs) else MIN_GROUP_PAIRS
        if settings.list_pairs and len(pairs) < min_pair_count:
            pairs = max(_fill_list(context, user, seed), pairs, key=len)
    return [pair.pair_id for pair in pairs]


def _select_related_pairs(context: ReviewContext, user: User, seed: AvailablePair) -> list[AvailablePair]:
    adjacent_pairs = _find_adjacent_pairs(context, user, context.graph.get_nodes(seed)) | {seed}
    pairs = _select_competing_pairs(context, seed, adjacent_pairs)
    return pairs if len(pairs) > 1 else _grow_group(context, user, seed, adjacent_pairs)


def _fill_list(context: ReviewContext, user: User, seed: AvailablePair) -> list[AvailablePair]:
    """Add the next pairs of the queue that have the sources of `seed`, and no record of another pair of the list."""
    pairs, slot_count = [seed], context.rules.votes_per_pair
    for pair in queries.find_waiting_pairs(context.project.pk, user.pk, slot_count, MAX_LIST_CANDIDATES):
        if len(pairs) < MAX_TASK_RECORDS and context.graph.is_list([*pairs, pair]):
            pairs.append(pair)
    return pairs


def _is_calibration_pair(context: ReviewContext, seed: AvailablePair) -> bool:
    open_round = context.open_round
    return open_round is not None and open_round.pairs.filter(pk=seed.pair_id).exists()


def _find_adjacent_pairs(context: ReviewContext, user: User, nodes: Iterable[Node]) -> set[AvailablePair]:
    record_keys, slot_count = [node.record_key for node in nodes], context.rules.votes_per_pair
    limit = MAX_ADJACENT_PAIRS * len(record_keys)
    return set(queries.find_adjacent_pairs(context.project.pk, user.pk, record_keys, slot_count, limit))


def _is_valid_task(context: ReviewContext, pairs: list[AvailablePair]) -> bool:
    """Earlier tasks may be too large together, or with a record from a search."""
    graph = context.graph
    nodes = graph.collect_nodes(pairs)
    if graph.is_list(pairs):
        return context.settings.list_pairs and len(pairs) <= MAX_TASK_RECORDS
    if not context.settings.combine_pairs:
        return False
    if graph.find_shared_node(pairs):
        return len(pairs) <= MAX_TASK_RECORDS
    return len(nodes) <= MAX_TASK_RECORDS and graph.can_be_one_entity(nodes)


def _select_competing_pairs(
    context: ReviewContext, seed: AvailablePair, adjacent_pairs: set[AvailablePair]
) -> list[AvailablePair]:
    """Return `seed` and its competitors for whichever of its records has more of them, started pairs first."""
    graph = context.graph
    left, right = graph.get_nodes(seed)
    other_pairs = sorted(adjacent_pairs - {seed}, key=lambda pair: (pair.status != Status.STARTED, pair.pair_id))
    competitor_lists = [
        [pair for pair in other_pairs if graph.find_shared_node([seed, pair]) == shared] for shared in (right, left)
    ]
    return [seed, *max(competitor_lists, key=len)][:MAX_TASK_RECORDS]


def _grow_group(
    context: ReviewContext, user: User, seed: AvailablePair, adjacent_pairs: set[AvailablePair]
) -> list[AvailablePair]:
    """Repeatedly add the record that has most available pairs with the group, and return the group's pairs.

    It gets at most one record of each duplicate-free source, so that it can be one entity.
    """
    graph = context.graph
    nodes = set(graph.get_nodes(seed))
    loaded_nodes = set(nodes)
    while len(nodes) < MAX_TASK_RECORDS:
        pair_counts = Counter(
            node
            for pair in sorted(adjacent_pairs)
            if not nodes.isdisjoint(pair_nodes := graph.get_nodes(pair))
            for node in pair_nodes
            if node not in nodes
        )
        candidates = [node for node, _ in pair_counts.most_common() if graph.can_be_one_entity([*nodes, node])]
        if not candidates:
            break
        nodes.add(candidates[0])
        if len(nodes) < MAX_TASK_RECORDS and candidates[0] not in loaded_nodes:
            # The next candidates are likely to be added too, so one query serves several steps.
            new_nodes = set(candidates[: MAX_TASK_RECORDS - len(nodes)]) - loaded_nodes
            adjacent_pairs = adjacent_pairs | _find_adjacent_pairs(context, user, new_nodes)
            loaded_nodes |= new_nodes
    return [pair for pair in adjacent_pairs if nodes.issuperset(graph.get_nodes(pair))]
