import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from linkage.engine.data.graph import find_connected_components
from linkage.engine.data.pairs import Pairs


def test_components_agree_with_scipy():
    rng, node_count = np.random.default_rng(0), 2000
    chain = rng.permutation(node_count)
    random_graphs = (rng.integers(node_count, size=(2, edge_count)) for edge_count in (0, 500, 1000, 3000))
    for nodes in (chain[:-1], chain[1:]), *random_graphs:
        edges = Pairs.from_unordered(*nodes)
        adjacency = coo_matrix((np.ones(len(edges)), (edges.left, edges.right)), (node_count, node_count))
        _, component_ids = connected_components(adjacency)
        lowest_nodes = np.unique(component_ids, return_index=True)[1]
        assert find_connected_components(node_count, edges).tolist() == lowest_nodes[component_ids].tolist()
