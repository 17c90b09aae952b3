"""How the sources overlap in the current entities."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from annotations.services.results.entities import CurrentResult
from linkage.engine.overlap import compute_source_overlap, count_shared_entities
from linkage.models import Dataset
from linkage.services.entities import snapshots


@dataclass(frozen=True)
class SourceOverlap:
    dataset: Dataset
    shared_counts: list[int]
    """For each source, the entities that have a record of it and one of this source."""
    exclusive_count: int
    """The entities that have records of this source only."""

    @property
    def entity_count(self) -> int:
        return self.shared_counts[self.dataset.source_index]

    @property
    def duplicate_count(self) -> int:
        return self.dataset.record_count - self.entity_count

    @property
    def shares(self) -> list[tuple[int, float]]:
        """Each of `shared_counts`, and its fraction of `entity_count`."""
        return [(count, count / max(1, self.entity_count)) for count in self.shared_counts]


@dataclass(frozen=True)
class Overlap:
    sources: list[SourceOverlap]
    combinations: list[dict[str, Any]]
    """The rows of `compute_source_overlap`, with source keys."""


def compute_overlap(result: CurrentResult) -> Overlap:
    datasets, pair_space = result.run.datasets, result.run.pair_space
    entity_ids = snapshots.read_snapshot_table(result.snapshot, "members")["entity_id"].to_numpy()
    combinations = compute_source_overlap(pair_space, entity_ids, [dataset.side for dataset in datasets])
    exclusive = combinations.filter(pl.col("sources").list.len() == 1)
    exclusive_counts = dict(exclusive.select(pl.col("sources").list.first(), "entity_count").rows())
    sources = [
        SourceOverlap(dataset, shared_counts, exclusive_counts.get(dataset.side, 0))
        for dataset, shared_counts in zip(datasets, count_shared_entities(pair_space, entity_ids).tolist(), strict=True)
    ]
    return Overlap(sources, combinations.to_dicts())
