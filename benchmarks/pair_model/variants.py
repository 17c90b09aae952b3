"""Altered copies of a labelled dataset. They show real values under other schemas, sizes and duplicate rates."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from benchmarks.datasets import build_labelled_sources
from linkage.engine.data.graph import find_connected_components
from linkage.engine.data.pair_space import Cardinality


@dataclass(frozen=True)
class LabelledTables:
    frames: list[pl.DataFrame]
    """Each has an `id` column."""
    true_id_pairs: pl.DataFrame
    cardinality: Cardinality


def create_variant(tables: LabelledTables, index: int, rng: np.random.Generator) -> LabelledTables:
    """Sample entities. By `index`, also thin out the duplicates, drop columns, and merge the files or the columns."""
    tables = _sample_entities(tables, rng, thin_duplicates=index % 2 == 1)
    frames = tables.frames
    names = [name for name in frames[0].columns[1:] if all(name in frame.columns for frame in frames)]
    # The most distinctive column stays.
    names = sorted(names, key=lambda name: frames[0][name].n_unique())[:-1]
    if index and len(names) > 1:
        dropped_count = max(1, len(names) // (3 if index < 4 else 2))
        dropped_names = rng.choice(names, dropped_count, replace=False).tolist()
        frames = [frame.drop(dropped_names) for frame in frames]
    if index == 3:
        text = pl.concat_str(pl.exclude("id").str.head(120), separator=" ", ignore_nulls=True)
        frames = [frame.select("id", text=text) for frame in frames]
    tables = replace(tables, frames=frames)
    return concatenate_sources(tables) if index in (2, 5) else tables


def concatenate_sources(tables: LabelledTables) -> LabelledTables:
    """Return one table to deduplicate. Records that match one record of another source match each other."""
    frame = pl.concat(tables.frames, how="diagonal")
    sources, ground_truth = build_labelled_sources([frame], tables.true_id_pairs)
    members = frame.select("id", entity=find_connected_components(sources.record_count, ground_truth))
    true_id_pairs = members.join(members, on="entity").filter(pl.col("id") < pl.col("id_right")).drop("entity")
    return LabelledTables([frame], true_id_pairs, "many-to-many")


def _sample_entities(tables: LabelledTables, rng: np.random.Generator, thin_duplicates: bool) -> LabelledTables:
    sources, ground_truth = build_labelled_sources(tables.frames, tables.true_id_pairs)
    record_count = sources.record_count
    entity_ids = find_connected_components(record_count, ground_truth)
    has_duplicates = np.bincount(entity_ids, minlength=record_count) > 1
    rate = rng.choice([800, 1500, 2500]) / record_count
    is_selected = rng.random(record_count) < np.where(has_duplicates, max(rate, 150 / has_duplicates.sum()), rate)
    is_selected = is_selected[entity_ids]
    if thin_duplicates and has_duplicates[entity_ids].mean() > 0.3:
        is_first = (entity_ids == np.arange(record_count)) & (rng.random(record_count) < 1 / len(tables.frames))
        is_selected &= is_first | (rng.random(record_count) < rng.choice([0.15, 0.4]))
    masks = sources.get_pair_space().split_by_source(is_selected)
    return LabelledTables(
        [frame.filter(mask) for frame, mask in zip(tables.frames, masks, strict=True)],
        sources.get_pair_ids(ground_truth[is_selected[ground_truth.left] & is_selected[ground_truth.right]]),
        tables.cardinality,
    )
