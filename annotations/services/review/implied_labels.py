"""Stores implied labels as rulings without a user, and withdraws them. Each has its own batch, to be undone alone."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import batched

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from annotations.models import Purpose, QueuedPair, Ruling, RulingBatch, RulingOrigin, Status
from annotations.services.db.throttling import BATCH_SIZE, throttle_batches, throttle_id_batches
from annotations.services.review import queries, staleness, status
from annotations.services.review.consensus import ConsensusRules
from annotations.services.review.context import ReviewContext, load_review_context
from annotations.services.review.implications import find_outdated_pairs
from annotations.services.review.pair_content import load_pair_contents
from annotations.services.review.pair_graph import Node, PairGraph
from annotations.services.review.queries import PairEvidence
from linkage.models import PairKey, Project


def update_implied_labels(graph: PairGraph, nodes: Iterable[Node]) -> None:
    """Give and withdraw implied labels after a change of the labels on `nodes`.

    Labels are read without a lock. They are read again after each write, which corrects it if a concurrent request
    changed a cause in between.
    """
    nodes = set(nodes)
    while outdated_pairs := find_outdated_pairs(graph, nodes):
        context = load_review_context(Project.objects.get(pk=graph.project_id))
        if not context.settings.imply_labels:
            return
        batches = throttle_batches(batched(sorted(outdated_pairs), BATCH_SIZE, strict=False))
        if not sum(_store_labels(context, {pair: outdated_pairs[pair] for pair in batch}) for batch in batches):
            return
        nodes |= graph.collect_nodes(outdated_pairs)


def update_all_implied_labels(project: Project) -> None:
    """Call after pairs were queued in bulk, or the settings changed. It also completes an interrupted update."""
    context = load_review_context(project)
    implied_rulings = Ruling.objects.filter(batch__project=project, batch__source=RulingOrigin.IMPLIED).effective()
    if not context.settings.imply_labels:
        for pair_ids in throttle_id_batches(implied_rulings.values_list("pair", flat=True)):
            with transaction.atomic():
                withdraw_implied_labels(queries.lock_pairs(pair_ids), context.rules)
        return
    # Every implication rests on a match.
    pairs = project.queued_pairs.filter(
        Q(match=True) | Q(pk__in=implied_rulings.values("pair")), purpose=Purpose.REVIEW, fingerprint__gt=""
    )
    nodes = context.graph.collect_nodes(pairs.values_list(*PairKey._fields, named=True))
    for batch in batched(sorted(nodes), BATCH_SIZE, strict=False):
        update_implied_labels(context.graph, batch)


def withdraw_implied_labels(pairs: Sequence[QueuedPair], rules: ConsensusRules) -> int:
    """Withdraw any implied labels of the locked `pairs`, and return their number.

    Call it before adding a vote. The label is implied again after the commit, unless the votes settle the pair.
    """
    pairs = [pair for pair in pairs if pair.status in (Status.SETTLED, Status.UNDECIDED)]
    if not pairs:
        return 0
    batch_ids = Ruling.objects.filter(pair__in=pairs).values("batch")
    batches = RulingBatch.objects.filter(pk__in=batch_ids, source=RulingOrigin.IMPLIED, undone_at=None)
    if withdrawn_count := batches.update(undone_at=timezone.now()):
        status.update_pair_status(pairs, rules)
    return withdrawn_count


@transaction.atomic
def _store_labels(context: ReviewContext, labels: Mapping[PairEvidence, bool | None]) -> int:
    """Return the number of changes. A label that is to be inverted is only withdrawn, and given in the next pass."""
    # These updates must not schedule another one.
    rules = replace(context.rules, implication_graph=None)
    pairs = {pair.pk: pair for pair in queries.lock_pairs(evidence.pair_id for evidence in labels)}
    implied_pairs = [pairs[evidence.pair_id] for evidence in labels if evidence.implied_match is not None]
    # A pair that was answered or requested since it was read is omitted.
    matches = {
        pair: match
        for evidence, match in labels.items()
        if (pair := pairs[evidence.pair_id]).status <= Status.DISPUTED
        and (evidence.implied_match, evidence.asked_by) == (None, pair.asked_by)
    }
    contents = load_pair_contents(context.datasets, list(matches))
    new_pairs = [pair for pair in matches if pair.pk in contents]
    for pair in new_pairs:
        staleness.set_pair_fingerprint(pair, contents[pair.pk].fingerprint)
    batches = RulingBatch.objects.bulk_create(
        RulingBatch(project=context.project, source=RulingOrigin.IMPLIED) for _ in new_pairs
    )
    Ruling.objects.bulk_create(
        Ruling(batch=batch, pair=pair, match=matches[pair], values={"a": {}, "b": {}}, fingerprint=pair.fingerprint)
        for batch, pair in zip(batches, new_pairs, strict=True)
    )
    status.update_pair_status(new_pairs, rules)
    return len(new_pairs) + withdraw_implied_labels(implied_pairs, rules)
