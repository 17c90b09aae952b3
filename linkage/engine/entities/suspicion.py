"""Summarizes entities, and ranks them by how likely they are to be wrong."""

import numpy as np
import polars as pl

from linkage.engine.arrays import FloatArray, IntArray
from linkage.engine.data.graph import find_connected_components
from linkage.engine.data.pairs import Pairs

# A pair below the first probability is no link at all, and one below the second is a weak one.
MIN_LINK_PROBABILITY, MIN_STRONG_PROBABILITY = 0.01, 0.98
# A match label outranks any probability.
LABELLED_STRENGTH = 2
MIN_LARGE_SIZE = 10
# Where large entities are common, only those this many times the median size are flagged.
MIN_LARGE_SIZE_RATIO = 4


def summarize_entities(members: pl.DataFrame, links: pl.DataFrame, conflicting_records: pl.Series) -> pl.DataFrame:
    """Return a row per entity that has several records or a label conflict.

    `members` has record (sorted) and entity_id. `links` has left, right, probability and match (a label, or null) for
    pairs of members. The result has the stored columns entity_id, size, contradicted (it holds one of
    `conflicting_records`), confirmed (match labels alone connect it) and weakest: the weakest edge of its maximum
    spanning tree, or 0 if its links do not connect it.
    """
    links, entity_ids = links.filter(pl.col("match").fill_null(True)), members["entity_id"].to_numpy()
    row_indices = np.zeros(members["record"][-1] + 1 if len(members) else 0, np.int32)
    row_indices[members["record"].to_numpy()] = np.arange(len(members))
    pairs = Pairs(row_indices[links["left"].to_numpy()], row_indices[links["right"].to_numpy()])
    weights = links.select(pl.when("match").then(LABELLED_STRENGTH).otherwise("probability")).to_series().to_numpy()
    is_internal = entity_ids[pairs.left] == entity_ids[pairs.right]
    trees, min_weights = _compute_maximum_spanning_forest(len(members), pairs[is_internal], weights[is_internal])
    weakest = pl.when(pl.col("tree").min() == pl.col("tree").max()).then(pl.col("min_weights").min()).otherwise(0)
    return (
        members.with_columns(
            tree=trees, min_weights=min_weights, contradicted=pl.col("record").is_in(conflicting_records.implode())
        )
        .filter(pl.col("entity_id").is_duplicated() | pl.col("contradicted"))
        .group_by("entity_id")
        .agg(pl.col("contradicted").any(), size=pl.len(), weakest=weakest)
        .with_columns(pl.col("weakest").clip(0, 1), confirmed=pl.col("weakest") == LABELLED_STRENGTH)
    )


def rank_suspicious_entities(entities: pl.DataFrame) -> pl.DataFrame:
    """Add large, weak and suspicious to rows of `summarize_entities`, and sort the most suspicious first."""
    size = pl.col("size")
    is_large = (size >= MIN_LARGE_SIZE) & (size >= MIN_LARGE_SIZE_RATIO * size.median()) & ~pl.col("confirmed")
    return (
        entities.with_columns(large=is_large, weak=pl.col("weakest") < MIN_STRONG_PROBABILITY)
        .with_columns(suspicious=pl.any_horizontal("contradicted", "large", "weak"))
        .sort(
            "contradicted",
            "large",
            "weak",
            # A wrong link in a larger entity affects more records.
            (1 - pl.col("weakest")) * size,
            "size",
            -pl.col("entity_id"),
            descending=True,
        )
    )


def _compute_maximum_spanning_forest(
    record_count: int, pairs: Pairs, weights: FloatArray
) -> tuple[IntArray, FloatArray]:
    """Borůvka's algorithm. Return each record's tree, and weights whose minimum over a tree is its weakest edge."""
    trees: IntArray = np.arange(record_count, dtype=np.int32)
    min_weights = np.full(record_count, np.inf, weights.dtype)
    while len(pairs):
        max_weights = np.full(record_count, -1, weights.dtype)
        for endpoints in pairs.left, pairs.right:
            np.maximum.at(max_weights, endpoints, weights)
        np.minimum(min_weights, max_weights, out=min_weights, where=max_weights >= 0)
        components = find_connected_components(
            record_count, pairs[(weights == max_weights[pairs.left]) | (weights == max_weights[pairs.right])]
        )
        trees, pairs = components[trees], Pairs.from_unordered(components[pairs.left], components[pairs.right])
        is_crossing = pairs.left != pairs.right
        pairs, weights = pairs[is_crossing], weights[is_crossing]
    return trees, min_weights
