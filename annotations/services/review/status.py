"""Stores the derived state of answered pairs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db import transaction

from annotations.models import Purpose, QueuedPair, RequestedBy, Status
from annotations.services.db.throttling import throttle_id_batches
from annotations.services.review import queries
from annotations.services.review.consensus import ConsensusRules, PairState, aggregate_votes

# That module stores its labels through this one.
lazy from annotations.services.review.implied_labels import update_implied_labels

# A pair that enters, leaves or keeps one of these statuses may change what is implied.
ANSWERED_STATUSES = {Status.DISPUTED, Status.SETTLED, Status.UNDECIDED}


def update_pair_status(pairs: Sequence[QueuedPair], rules: ConsensusRules) -> None:
    """Derive the state of `pairs`, which must be locked, from their votes and rulings, and store it."""
    pair_ids = [pair.pk for pair in pairs]
    answers, rulings = queries.load_effective_answers(pair_ids), queries.load_effective_rulings(pair_ids)
    changed_ids_by_state, answered_pairs = defaultdict(list), []
    for pair in pairs:
        state = aggregate_votes(pair, answers[pair.pk], rulings[pair.pk], rules)
        if pair.is_for_training and ANSWERED_STATUSES & {pair.status, state.status}:
            answered_pairs.append(pair)
        if state != tuple(getattr(pair, name) for name in PairState._fields):
            if pair.is_for_training and pair.match not in (None, state.match):
                _retire_outdated_control_pair(pair)
            vars(pair).update(state._asdict())
            changed_ids_by_state[state].append(pair.pk)
    for state, changed_ids in changed_ids_by_state.items():
        queries.update_pair_states(changed_ids, state._asdict())
    if answered_pairs and (graph := rules.implication_graph):
        # After the commit, since it locks further pairs, and its failure must not lose the answer.
        transaction.on_commit(lambda: update_implied_labels(graph, graph.collect_nodes(answered_pairs)), robust=True)


def lock_and_update_pairs(pair_ids: Iterable[int], rules: ConsensusRules) -> None:
    for batch in throttle_id_batches(pair_ids):
        with transaction.atomic():
            update_pair_status(queries.lock_pairs(batch), rules)


def _retire_outdated_control_pair(pair: QueuedPair) -> None:
    """Annotators must not be scored against a label that has changed."""
    QueuedPair.objects.filter(project=pair.project_id, purpose=Purpose.KNOWN, **pair.pair_key._asdict()).update(
        status=Status.RETIRED, asked_by=RequestedBy.NOBODY, expected=None
    )
