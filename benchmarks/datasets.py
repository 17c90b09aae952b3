"""Labelled datasets for the engine's benchmarks."""

from collections.abc import Iterable
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import polars as pl

from linkage.engine.comparing.comparison_data import ComparisonData
from linkage.engine.config import Config
from linkage.engine.data.pairs import Pairs
from linkage.engine.data.records import EncodedRecords
from linkage.engine.data.sources import Source, SourceCollection
from linkage.engine.io.readers import read_id_pairs, read_table
from linkage.engine.pipeline import compute_comparisons, prepare_records
from linkage.engine.progress import StageTracker
from linkage.engine.synthetic import GeneratorSettings, generate_records

type LabelledSources = tuple[SourceCollection, Pairs]


def build_labelled_sources(frames: Iterable[pl.DataFrame], true_id_pairs: pl.DataFrame) -> LabelledSources:
    named_frames = zip(ascii_lowercase, frames, strict=False)
    sources = SourceCollection(tuple(Source(name, frame.drop("id"), frame["id"]) for name, frame in named_frames))
    return sources, Pairs.union([sources.find_pairs(*true_id_pairs)])


def load_labelled_sources(directory: Path) -> LabelledSources:
    """Read a.csv, b.csv and so on, each with an `id` column, and the ground truth in truth.csv."""
    frames = [read_table(path, path.name).frame for path in sorted(directory.glob("?.csv"))]
    return build_labelled_sources(frames, read_id_pairs(directory / "truth.csv", "truth.csv", labelled=False))


def generate_labelled_sources(**settings: Any) -> LabelledSources:
    generated = generate_records(GeneratorSettings(**settings))
    return build_labelled_sources([frame for frame in (generated.a, generated.b) if frame is not None], generated.truth)


def compare_sources(sources: SourceCollection, config: Config) -> tuple[Config, EncodedRecords, ComparisonData]:
    """Run the stages before deciding, whose output several models or rounds of labels can share."""
    config, records = prepare_records(sources, config, StageTracker())
    return config, records, compute_comparisons(records, config, StageTracker())
