"""How far the two records of a pair agree about third records. It matters wherever an entity may have three records."""

import numpy as np
from numpy.typing import NDArray

# SciPy is slow to import, and linking two sources does not need it here.
lazy from scipy.sparse import csr_matrix

from linkage.engine.arrays import FloatArray, sigmoid
from linkage.engine.data.graph import find_connected_components
from linkage.engine.data.pairs import Pairs

MIN_NEIGHBOUR_LOG_ODDS, MAX_LOG_ODDS = -4.0, 8.0
SUM_COUNT = 6
MAX_BATCH_ELEMENTS = 10_000_000


def sum_over_neighbours(record_count: int, pairs: Pairs, log_odds: FloatArray, queries: Pairs) -> FloatArray:
    """Return SUM_COUNT rows, with a column for the left record of each query and then one for each right record.

    Each is a sum over the record's neighbours that were compared with the query's other record. The first three weight
    a neighbour by its match probability, and sum 1, its probability with the other record, and those log odds. The
    last three weight it by the cube of its match probability.
    """

    def build_adjacency(edges: Pairs, values: NDArray[np.inexact]) -> csr_matrix:
        coordinates = np.append(edges.left, edges.right), np.append(edges.right, edges.left)
        return csr_matrix((values, coordinates), (record_count, record_count))

    is_neighbour = log_odds > MIN_NEIGHBOUR_LOG_ODDS
    edges, probability = pairs[is_neighbour], np.tile(sigmoid(log_odds[is_neighbour]), 2)
    ends = np.append(edges.left, edges.right)
    end_degrees = 1 + np.bincount(ends, probability)[ends]
    # A record with few values resembles many entities. Its much higher degree discounts it as a neighbour.
    discounts = np.minimum(end_degrees / np.roll(end_degrees, len(edges)), 1) ** 2
    # A complex product multiplies two sparse matrices once, and keeps both factors: (1 + iw) s has s and ws.
    neighbours = build_adjacency(edges, (1 + 1j * probability * discounts).astype(np.complex64))
    component_ids = find_connected_components(record_count, edges)
    is_inner = component_ids[pairs.left] == component_ids[pairs.right]
    shifted_log_odds = log_odds[is_inner].clip(-MAX_LOG_ODDS, MAX_LOG_ODDS) + MAX_LOG_ODDS + 1
    compared = build_adjacency(pairs[is_inner], np.tile(shifted_log_odds, 2).astype(np.float32))
    records, others = np.append(queries.left, queries.right), np.append(queries.right, queries.left)
    sums = np.empty((SUM_COUNT, len(records)), np.float32)
    # A batch gathers the rows of its records, which are long in a large entity.
    batch_size = max(1, MAX_BATCH_ELEMENTS // int(np.diff(compared.indptr).max(initial=100)))
    for start in range(0, len(records), batch_size):
        batch = slice(start, start + batch_size)
        products = neighbours[records[batch]].multiply(compared[others[batch]])
        rows = np.repeat(np.arange(products.shape[0]), np.diff(products.indptr))
        weights, scores = products.data.imag / products.data.real, products.data.real - MAX_LOG_ODDS - 1
        factors = 1, sigmoid(scores), scores
        sums[:, batch] = [
            np.bincount(rows, row_weights * factor, products.shape[0])
            for row_weights in (weights, weights**3)
            for factor in factors
        ]
    return sums
