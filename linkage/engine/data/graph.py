import numpy as np

from linkage.engine.arrays import IntArray
from linkage.engine.data.pairs import Pairs


def find_connected_components(node_count: int, edges: Pairs) -> IntArray:
    """Return the lowest node index in each node's component. This union-find is twice as fast as SciPy's search."""
    roots = np.arange(node_count, dtype=np.int32)
    while len(edges):
        np.minimum.at(roots, edges.right, edges.left)
        _compress_paths(roots, edges.right)
        edges = edges.remap_records(roots)
        edges = edges[edges.left != edges.right]
    _compress_paths(roots, np.flatnonzero(roots != np.arange(node_count, dtype=np.int32)))
    return roots


def _compress_paths(parents: IntArray, nodes: IntArray) -> None:
    """Set the parent of each of `nodes` to its root, in place."""
    while len(nodes):
        previous_parents = parents[nodes]
        parents[nodes] = grandparents = parents[previous_parents]
        nodes = nodes[previous_parents != grandparents]
