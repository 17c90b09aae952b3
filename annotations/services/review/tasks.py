"""The records of a lease of several pairs, and what an answer says about each pair of them.

A task is a pick if its pairs compete for one record, a list if they share no record, and otherwise a group.
"""

from dataclasses import dataclass, field
from itertools import permutations
from typing import NamedTuple

from annotations.models import Answer, Lease
from annotations.services.review.context import ReviewContext
from annotations.services.review.pair_content import load_pair_records
from annotations.services.review.pair_graph import Node, PairGraph
from linkage.engine.errors import InputError
from linkage.services.datasets.records import Record, load_records_by_row

ALONE = "alone"
# Nine records form at most four entities of two or more.
ENTITY_NAMES = ("A", ALONE, "B", "C", "D")
OPPOSITE_ANSWERS: dict[str, str] = {Answer.MATCH: Answer.NON_MATCH.value, Answer.NON_MATCH: Answer.MATCH.value}


class TaskAnswer(NamedTuple):
    answer: str
    """`Answer.MATCH` is qualified by `picked_row` or `entities`, and any answer on a list by `ticked_pair_ids`."""
    picked_row: int | None = None
    entities: tuple[str, ...] = ()
    """One of `ENTITY_NAMES` for each record of a group."""
    ticked_pair_ids: tuple[int, ...] = ()


@dataclass(frozen=True)
class Task:
    graph: PairGraph
    is_pick: bool
    records: dict[Node, Record]
    """In display order, which does not depend on scores. A pick starts with the record that its pairs share."""
    leased_pairs: list[tuple[Node, Node]]
    found_nodes: list[Node]
    """The last of `records`, which a search added."""
    listed_pair_ids: list[int] = field(default_factory=list)
    """The id of each of `leased_pairs` if the task is a list."""

    @property
    def is_list(self) -> bool:
        return bool(self.listed_pair_ids)

    @property
    def has_several_sources(self) -> bool:
        return len({node.source_index for node in self.records}) > 1

    def expand_answer(self, answer: TaskAnswer) -> dict[tuple[Node, Node], str]:
        """Return the vote that `answer` gives on each pair, including pairs that were not queued."""
        if self.is_list:
            return self._expand_list(answer)
        if answer.answer in (Answer.SKIP, Answer.UNSURE) or (self.is_pick and answer.answer == Answer.NON_MATCH):
            return dict.fromkeys(self.leased_pairs, answer.answer)
        return self._expand_pick(answer) if self.is_pick else self._expand_split(answer)

    def _expand_list(self, answer: TaskAnswer) -> dict[tuple[Node, Node], str]:
        """The ticked pairs get the answer, and the others its opposite, if it has one. No tick stands for all."""
        ticked_ids = set(answer.ticked_pair_ids or self.listed_pair_ids)
        if not ticked_ids.issubset(self.listed_pair_ids):
            raise InputError("A ticked pair is not in the list, so the answer was not saved.")
        return {
            pair: pair_answer
            for pair_id, pair in zip(self.listed_pair_ids, self.leased_pairs, strict=True)
            if (pair_answer := answer.answer if pair_id in ticked_ids else OPPOSITE_ANSWERS.get(answer.answer))
        }

    def _expand_pick(self, answer: TaskAnswer) -> dict[tuple[Node, Node], str]:
        shared, *candidates = self.records
        picked = next((node for node in candidates if self.records[node].row == answer.picked_row), None)
        if picked is None:
            raise InputError("That record is not among the candidates, so the answer was not saved.")
        picked_pair = min(shared, picked), max(shared, picked)
        return dict.fromkeys(self.leased_pairs, Answer.NON_MATCH.value) | {picked_pair: Answer.MATCH.value}

    def _expand_split(self, answer: TaskAnswer) -> dict[tuple[Node, Node], str]:
        """Every pair gets a vote, since the model may have matched or separated two records that no pair queued."""
        names = answer.entities if answer.answer == Answer.MATCH else [ALONE] * len(self.records)
        if len(names) != len(self.records):
            raise InputError(f"The group has {len(self.records)} records, and the answer places {len(names)}.")
        entities = dict(zip(self.records, names, strict=True))
        return {
            (left, right): Answer.MATCH.value if entities[left] == entities[right] != ALONE else Answer.NON_MATCH.value
            for left, right in permutations(self.records, 2)
            if left < right and self.graph.is_comparable(left, right)
        }


def load_task(context: ReviewContext, lease: Lease) -> Task:
    """A record that the current datasets lack is omitted, with its pairs."""
    graph = context.graph
    nodes, shared = graph.collect_nodes(lease.pairs), graph.find_shared_node(lease.pairs)
    pair_records = load_pair_records(context.datasets, lease.pairs)
    records = {Node(record.dataset.source_index, record.key): record for record in pair_records}
    pairs = [pair for pair in lease.pairs if records.keys() >= set(graph.get_nodes(pair))]
    leased_pairs = list(map(graph.get_nodes, pairs))
    if graph.is_list(lease.pairs):
        return Task(graph, False, records, leased_pairs, [], [pair.pk for pair in pairs])
    if shared is None or shared not in records:
        return Task(graph, False, records, leased_pairs, [])
    source_index = max(nodes - {shared}).source_index
    found = load_records_by_row(context.datasets[source_index], lease.found_rows) if lease.found_rows else {}
    found_records = {Node(source_index, found[row].key): found[row] for row in lease.found_rows}
    return Task(graph, True, {shared: records[shared]} | records | found_records, leased_pairs, list(found_records))
