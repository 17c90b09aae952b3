"""Splits name pairs for cross-validation."""

import numpy as np
import polars as pl
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from linkage.engine.arrays import IntArray, factorize_series


def assign_name_folds(pairs: pl.DataFrame, fold_count: int) -> IntArray:
    """Return a fold per pair. Pairs connected by shared names get one fold, unless they exceed a fold's size."""
    codes, names = factorize_series(pl.concat([pairs["name1"], pairs["name2"]]).str.to_lowercase())
    left, right = codes.reshape(2, -1)
    graph = coo_matrix((np.ones(len(left)), (left, right)), shape=(len(names), len(names)))
    group = connected_components(graph, directed=False)[1][left]
    is_too_large = np.bincount(group)[group] > len(group) / fold_count
    group = np.where(
        is_too_large,
        len(names) + np.minimum(left, right).astype(np.int64) * len(names) + np.maximum(left, right),
        group,
    )
    # Round-robin assignment in this order stratifies the folds by group size and match count.
    _, group, sizes = np.unique(group, return_inverse=True, return_counts=True)
    match_counts = np.bincount(group, pairs["match"].to_numpy())
    group_order = np.lexsort((np.random.default_rng(0).random(len(sizes)), match_counts, sizes))
    return np.argsort(group_order)[group] % fold_count
