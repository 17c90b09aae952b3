"""How the sources overlap. `entity_ids` has any non-negative id per record, in record order."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from linkage.engine.arrays import IntArray
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.sources import SourceCollection

MASK_BIT_COUNT = 63


def build_crosswalk(sources: SourceCollection, entity_ids: IntArray) -> pl.DataFrame:
    """Return the source, id and entity_id of every record."""
    source_names = sources.get_source_names(np.arange(sources.record_count))
    return pl.DataFrame({"source": source_names, "id": sources.record_ids, "entity_id": entity_ids})


def compute_source_overlap(pair_space: PairSpace, entity_ids: IntArray, source_names: Sequence[str]) -> pl.DataFrame:
    """Return `entity_count` and `record_count` for each combination of `sources` that has entities, largest first."""
    record_counts = np.bincount(entity_ids)
    # Each entity has a bit per source, in as many words as that takes.
    masks = np.zeros((pair_space.source_count // MASK_BIT_COUNT + 1, len(record_counts)), np.int64)
    for index, source_entity_ids in enumerate(pair_space.split_by_source(entity_ids)):
        masks[index // MASK_BIT_COUNT][source_entity_ids] |= 1 << index % MASK_BIT_COUNT
    words = {f"word_{index}": word for index, word in enumerate(masks)}
    counts = (
        pl.DataFrame(words | {"record_count": record_counts})
        .group_by(list(words))
        .agg(entity_count=pl.len(), record_count=pl.col("record_count").sum())
        .filter(pl.col("record_count") > 0)
    )
    source_indices = [
        [index for index in range(len(source_names)) if mask[index // MASK_BIT_COUNT] >> index % MASK_BIT_COUNT & 1]
        for mask in counts.select(list(words)).rows()
    ]
    names = pl.element().replace_strict(range(len(source_names)), list(source_names), return_dtype=pl.String)
    return (
        counts.select(pl.Series("sources", source_indices, pl.List(pl.Int64)), "entity_count", "record_count")
        .sort("entity_count", "sources", descending=[True, False])
        .with_columns(pl.col("sources").list.eval(names))
    )


def count_shared_entities(pair_space: PairSpace, entity_ids: IntArray) -> IntArray:
    """Return, for each two sources, the number of entities with records of both. The diagonal counts each source's."""
    has_record = np.zeros((pair_space.source_count, entity_ids.max(initial=0) + 1), bool)
    for row, source_entity_ids in zip(has_record, pair_space.split_by_source(entity_ids), strict=True):
        row[source_entity_ids] = True
    return np.array([np.count_nonzero(has_record & row, axis=1) for row in has_record])
