"""Derives which labels follow from others, by transitivity and by cardinality. This module only reads.

Matches join records into components. Two records of one component match. Two components do not if a non-match lies
between them, or if both have a record of one duplicate-free source. A contradictory component implies nothing.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import batched

from annotations.models import INFERRED_ORIGINS, OPEN_STATUSES, QueuedPair, RequestedBy, Status
from annotations.services.db.throttling import BATCH_SIZE
from annotations.services.review import queries
from annotations.services.review.pair_graph import Node, PairGraph
from annotations.services.review.queries import PairEvidence


class LabelGraph:
    """The components of the labels that people gave. It must hold every label of each component that is queried."""

    def __init__(self, graph: PairGraph, pairs: Iterable[PairEvidence]) -> None:
        self.graph = graph
        labels = sorted(pair for pair in pairs if is_cause(pair))
        self.matches: defaultdict[Node, dict[Node, int]] = defaultdict(dict)
        for label in labels:
            if label.match:
                left, right = graph.get_nodes(label)
                self.matches[left][right] = self.matches[right][left] = label.pair_id
        self.roots: dict[Node, Node] = {}
        self.members: dict[Node, list[Node]] = {}
        for node in list(self.matches):
            if node not in self.roots:
                self.members[node] = list(self._find_predecessors(node))
                self.roots |= dict.fromkeys(self.members[node], node)
        self.non_matches = {self._get_roots(*graph.get_nodes(label)): label for label in labels if not label.match}
        self.contradictory_roots = {
            root
            for root, members in self.members.items()
            if frozenset([root]) in self.non_matches
            or sum(map(graph.is_duplicate_free, members)) > len(self._get_duplicate_free_members(root))
        }

    def infer_match(self, left: Node, right: Node) -> bool | None:
        roots = self._get_roots(left, right)
        if roots & self.contradictory_roots:
            return None
        return True if len(roots) == 1 else False if self._find_separated_nodes(left, right) else None

    def find_causes(self, left: Node, right: Node) -> list[int]:
        """Return the pair ids of labels that suffice for `infer_match`."""
        roots = self._get_roots(left, right)
        if len(roots) == 1:
            return self._find_path(left, right)
        if not (separated := self._find_separated_nodes(left, right)):
            return []
        non_match_ids = [self.non_matches[roots].pair_id] if roots in self.non_matches else []
        return [*self._find_path(left, separated[0]), *non_match_ids, *self._find_path(right, separated[1])]

    def _get_roots(self, *nodes: Node) -> frozenset[Node]:
        return frozenset(self.roots.get(node, node) for node in nodes)

    def _get_duplicate_free_members(self, node: Node) -> dict[int, Node]:
        if not self.graph.duplicate_free_sources:
            return {}
        members = self.members[self.roots[node]] if node in self.roots else [node]
        return {member.source_index: member for member in members if self.graph.is_duplicate_free(member)}

    def _find_separated_nodes(self, left: Node, right: Node) -> tuple[Node, Node] | None:
        """Return a record of the component of `left` and one of that of `right` that are known not to match."""
        if label := self.non_matches.get(self._get_roots(left, right)):
            first, second = self.graph.get_nodes(label)
            return (first, second) if len(self._get_roots(first, left)) == 1 else (second, first)
        left_members, right_members = map(self._get_duplicate_free_members, (left, right))
        return next(((node, right_members[key]) for key, node in left_members.items() if key in right_members), None)

    def _find_predecessors(self, start: Node) -> dict[Node, Node]:
        """Search the matches breadth-first, and return the predecessor of each node of the component."""
        predecessors, pending = {start: start}, [start]
        for node in pending:
            neighbors = [neighbor for neighbor in self.matches.get(node, ()) if neighbor not in predecessors]
            predecessors |= dict.fromkeys(neighbors, node)
            pending.extend(neighbors)
        return predecessors

    def _find_path(self, start: Node, end: Node) -> list[int]:
        predecessors, pair_ids = self._find_predecessors(start), []
        while end != start:
            pair_ids.append(self.matches[end][predecessors[end]])
            end = predecessors[end]
        return pair_ids


def is_cause(pair: PairEvidence) -> bool:
    """Only labels that people gave imply others."""
    return pair.match is not None and pair.implied_match is None and pair.ruling_origin not in INFERRED_ORIGINS


def can_be_implied(pair: PairEvidence) -> bool:
    """A pair that a person requested is asked in any case."""
    is_unlabelled = pair.implied_match is not None or pair.status in (*OPEN_STATUSES, Status.DISPUTED)
    return is_unlabelled and pair.ruling_origin is None and pair.asked_by != RequestedBy.REQUEST


def find_outdated_pairs(graph: PairGraph, nodes: Iterable[Node]) -> dict[PairEvidence, bool | None]:
    """Return the right implied label of each pair that lacks it, among the pairs of the components of `nodes`."""
    pairs = _load_components(graph, nodes)
    targets = [pair for pair in pairs if pair.implied_match is not None or can_be_implied(pair)]
    # Every implication rests on a match, and one elsewhere was applied to these pairs when it was given.
    if not targets or not any(pair.match or pair.implied_match is not None for pair in pairs):
        return {}
    # The other record of a pair may be in a component that was not loaded.
    matches = _load_components(graph, graph.collect_nodes(targets), matches_only=True)
    unloaded_nodes = graph.collect_nodes(matches - pairs)
    labels = LabelGraph(graph, pairs | _load_components(graph, unloaded_nodes))
    inferred = {pair: labels.infer_match(*graph.get_nodes(pair)) if can_be_implied(pair) else None for pair in targets}
    return {pair: match for pair, match in inferred.items() if match != pair.implied_match}


def find_cause_ids(graph: PairGraph, pair: QueuedPair) -> list[int]:
    """Return the ids of the labelled pairs that imply the label of `pair`."""
    nodes = graph.get_nodes(pair)
    return LabelGraph(graph, _load_components(graph, nodes)).find_causes(*nodes)


def _load_components(graph: PairGraph, nodes: Iterable[Node], *, matches_only: bool = False) -> set[PairEvidence]:
    """Return the pairs of `nodes`, and of every record that a chain of matches joins to one of them."""
    pairs: set[PairEvidence] = set()
    visited, frontier = set[Node](), set(nodes)
    while frontier:
        visited |= frontier
        new_pairs = [
            pair
            for batch in batched(frontier, BATCH_SIZE, strict=False)
            for pair in queries.find_pair_evidence(
                graph.project_id, [node.record_key for node in batch], matches_only=matches_only
            )
        ]
        pairs.update(new_pairs)
        frontier = graph.collect_nodes(pair for pair in new_pairs if pair.match and is_cause(pair)) - visited
    return pairs
