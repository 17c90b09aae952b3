"""Converts between record pairs and the rows of label, ground truth and result files."""

import numpy as np
import polars as pl

from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.data.sources import SourceCollection
from linkage.engine.errors import InputError


def parse_labels(sources: SourceCollection, pair_space: PairSpace, rows: pl.DataFrame) -> Labels:
    """`rows` has id_a, id_b, match, source_a and source_b."""
    labels = sources.build_labels(*rows)
    _check_across_sources(sources, pair_space, labels.pairs)
    return labels


def parse_ground_truth(sources: SourceCollection, pair_space: PairSpace, rows: pl.DataFrame) -> Pairs:
    """`rows` has id_a, id_b, source_a and source_b. Pairs within a source that is not deduplicated are dropped."""
    pairs = Pairs.union([sources.find_pairs(*rows)])
    _check_across_sources(sources, pair_space, pairs)
    return pair_space.filter_pairs(pairs)


def format_pairs(sources: SourceCollection, pair_space: PairSpace, pairs: Pairs) -> pl.DataFrame:
    """Return id_a and id_b, and also source_a and source_b unless all pairs have the same two sources."""
    rows = sources.get_pair_ids(pairs)
    if len(pair_space.source_pairs) == 1:
        return rows
    return rows.with_columns(
        source_a=sources.get_source_names(pairs.left), source_b=sources.get_source_names(pairs.right)
    )


def _check_across_sources(sources: SourceCollection, pair_space: PairSpace, pairs: Pairs) -> None:
    source_indices = pair_space.get_source_indices(pairs.left)
    invalid_indices = np.flatnonzero(source_indices == pair_space.get_source_indices(pairs.right))
    if pair_space.is_bipartite and len(invalid_indices):
        id_a, id_b = sources.get_pair_ids(pairs[invalid_indices]).row(0)
        name = sources.sources[source_indices[invalid_indices[0]]].name
        raise InputError(f"The pair {id_a}, {id_b} has two records of {name}, which is linked but not deduplicated.")
