"""A project's review pairs as a graph, whose nodes are records."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress, count
from typing import NamedTuple, Protocol, Self

from linkage.models import Dataset, PairKey, Project
from linkage.models.source import SOURCE_KEYS


class Node(NamedTuple):
    source_index: int
    record_id: str

    @property
    def record_key(self) -> tuple[str, str]:
        return SOURCE_KEYS[self.source_index], self.record_id


@lru_cache(maxsize=4096)
def _create_nodes(source_a: str, key_a: str, source_b: str, key_b: str) -> tuple[Node, Node]:
    """Selecting one task asks for the nodes of the same pairs hundreds of times."""
    return Node(SOURCE_KEYS.index(source_a), key_a), Node(SOURCE_KEYS.index(source_b), key_b)


class Edge(Protocol):
    @property
    def source_a(self) -> str: ...
    @property
    def key_a(self) -> str: ...
    @property
    def source_b(self) -> str: ...
    @property
    def key_b(self) -> str: ...


@dataclass(frozen=True)
class PairGraph:
    project_id: int
    duplicate_free_sources: tuple[int, ...]
    deduplicated_sources: tuple[int, ...]
    """The indices of the sources whose records are compared with each other."""

    @classmethod
    def from_datasets(cls, project: Project, datasets: Sequence[Dataset]) -> Self:
        if not datasets:
            return cls(project.pk, (), ())
        pair_space = project.build_pair_space(datasets)
        flags = pair_space.is_duplicate_free, pair_space.is_comparable.diagonal()
        return cls(project.pk, *(tuple(compress(count(), is_selected)) for is_selected in flags))

    def get_nodes(self, pair: Edge) -> tuple[Node, Node]:
        return _create_nodes(pair.source_a, pair.key_a, pair.source_b, pair.key_b)

    def get_pair_key(self, left: Node, right: Node) -> PairKey:
        return PairKey.from_record_keys(left.record_key, right.record_key)

    def collect_nodes(self, pairs: Iterable[Edge]) -> set[Node]:
        return {node for pair in pairs for node in self.get_nodes(pair)}

    def is_duplicate_free(self, node: Node) -> bool:
        """Return whether an entity has at most one record of the source of `node`."""
        return node.source_index in self.duplicate_free_sources

    def is_comparable(self, left: Node, right: Node) -> bool:
        is_across_sources = left.source_index != right.source_index
        return is_across_sources or (left != right and left.source_index in self.deduplicated_sources)

    def can_be_one_entity(self, nodes: Iterable[Node]) -> bool:
        source_indices = [node.source_index for node in nodes if self.is_duplicate_free(node)]
        return len(source_indices) == len(set(source_indices))

    def is_list(self, pairs: Sequence[Edge]) -> bool:
        """Return whether all `pairs` have the same two sources, and no two of them share a record."""
        source_pairs = {(pair.source_a, pair.source_b) for pair in pairs}
        return len(source_pairs) == 1 and len(self.collect_nodes(pairs)) == 2 * len(pairs)

    def find_shared_node(self, pairs: Sequence[Edge]) -> Node | None:
        """Return the record that two or more `pairs` all compete for: the others are in one duplicate-free source."""
        nodes = self.collect_nodes(pairs)
        for shared in nodes.intersection(*map(self.get_nodes, pairs)) if len(nodes) > 2 else ():
            first, *others = nodes - {shared}
            if self.is_duplicate_free(first) and all(other.source_index == first.source_index for other in others):
                return shared
        return None
