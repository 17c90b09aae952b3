"""Finds labels that cannot all be true."""

from collections import defaultdict, deque
from collections.abc import Iterator

import numpy as np

from linkage.engine.arrays import BoolArray, find_first_occurrences
from linkage.engine.data.graph import find_connected_components
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Labels, Pairs


def find_label_conflicts(pair_space: PairSpace, labels: Labels) -> Pairs:
    """Return the non-match labels that a chain of match labels contradicts, and the match labels that join two
    records of a duplicate-free source.
    """
    must_link, cannot_link = labels.must_link, labels.cannot_link
    component_ids = find_connected_components(pair_space.record_count, must_link)
    contradicted = cannot_link[component_ids[cannot_link.left] == component_ids[cannot_link.right]]
    groupings = pair_space.group_competing_pairs(must_link)
    competing = [must_link[np.bincount(group_ids)[group_ids] > 1] for group_ids in groupings]
    chains = [must_link[np.array(chain)] for chain in _find_duplicate_chains(pair_space, must_link)]
    return Pairs.union([contradicted, *competing, *chains])


def explain_label_conflicts(pair_space: PairSpace, labels: Labels) -> Iterator[list[int]]:
    """Yield groups of label indices, each with at least one wrong label. `labels.pairs` must be sorted.

    A group is the shortest chain of matches followed by the non-match that it contradicts, the matches that compete
    for one record, or a chain between two records of a duplicate-free source. The groups cover all of
    `find_label_conflicts`.
    """
    pairs = labels.pairs
    conflict_indices = pairs.find_indices(find_label_conflicts(pair_space, labels))
    if not len(conflict_indices):
        return
    match_indices = conflict_indices[labels.is_match[conflict_indices]]
    for group_ids in pair_space.group_competing_pairs(pairs[match_indices]):
        for group_id in np.flatnonzero(np.bincount(group_ids) > 1):
            yield match_indices[group_ids == group_id].tolist()
    for chain in _find_duplicate_chains(pair_space, labels.must_link):
        yield np.flatnonzero(labels.is_match)[chain].tolist()

    non_match_indices = conflict_indices[~labels.is_match[conflict_indices]]
    component_ids = find_connected_components(pair_space.record_count, labels.must_link)[pairs.left]
    edges = _list_edges(pairs, labels.is_match & np.isin(component_ids, component_ids[non_match_indices]))
    for index in non_match_indices.tolist():
        yield [*_find_shortest_path(edges, pairs.left[index], pairs.right[index]), index]


def mark_consistent_pairs(pair_space: PairSpace, labels: Labels, pairs: Pairs, is_match: bool) -> BoolArray:
    """Mark those of `pairs` that can all be labelled `is_match` without taking part in a conflict with `labels`.

    A match is unmarked if the match labels would connect it to any conflict, since any of them could be the wrong one.
    """
    if not is_match:
        component_ids = find_connected_components(pair_space.record_count, labels.must_link)
        return component_ids[pairs.left] != component_ids[pairs.right]
    combined = Labels(Pairs.concatenate([labels.pairs, pairs]), np.append(labels.is_match, np.ones(len(pairs), bool)))
    component_ids = find_connected_components(pair_space.record_count, combined.must_link)
    return ~np.isin(component_ids[pairs.left], component_ids[find_label_conflicts(pair_space, combined).left])


def _find_duplicate_chains(pair_space: PairSpace, must_link: Pairs) -> Iterator[list[int]]:
    """Yield the indices of each chain between two records of a duplicate-free source, except two competing pairs."""
    if pair_space.is_bipartite or not pair_space.has_duplicate_free_source:
        return
    component_ids = find_connected_components(pair_space.record_count, must_link)
    record_indices = np.unique([must_link.left, must_link.right])
    source_indices = pair_space.get_source_indices(record_indices)
    keys = component_ids[record_indices].astype(np.uint64) * pair_space.source_count + source_indices.astype(np.uint64)
    duplicates = Pairs(record_indices[find_first_occurrences(keys)], record_indices)
    duplicates = duplicates[(duplicates.left != duplicates.right) & pair_space.is_duplicate_free[source_indices]]
    edges = _list_edges(must_link, np.isin(component_ids[must_link.left], component_ids[duplicates.left]))
    for start, end in zip(duplicates.left.tolist(), duplicates.right.tolist(), strict=True):
        if len(chain := _find_shortest_path(edges, start, end)) != 2:
            yield chain


def _list_edges(pairs: Pairs, is_selected: BoolArray) -> dict[int, list[tuple[int, int]]]:
    edges = defaultdict(list)
    for index in np.flatnonzero(is_selected).tolist():
        edges[pairs.left[index]].append((pairs.right[index], index))
        edges[pairs.right[index]].append((pairs.left[index], index))
    return edges


def _find_shortest_path(edges: dict[int, list[tuple[int, int]]], start: int, end: int) -> list[int]:
    """Return the edge ids from `start` to `end`, which must be connected. `edges` lists (node, edge id) by node."""
    paths: dict[int, list[int]] = {start: []}
    frontier = deque([start])
    while end not in paths:
        node = frontier.popleft()
        for neighbour, edge_id in edges[node]:
            if neighbour not in paths:
                paths[neighbour] = [*paths[node], edge_id]
                frontier.append(neighbour)
    return paths[end]
