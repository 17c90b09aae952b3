"""Helpers for complete runs on small sources."""

import io
from functools import cache

import numpy as np
import polars as pl

from linkage.engine.config import Config
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.data.sources import Source, SourceCollection
from linkage.engine.pipeline import compute_comparisons, link_sources, prepare_records
from linkage.engine.progress import StageTracker
from linkage.engine.synthetic import GeneratorSettings, generate_records


def build_sources(*frames):
    """Build sources from frames or CSV text. Without an `id` column, ids are row indices."""
    sources = []
    for name, frame in zip("abc", frames, strict=False):
        if isinstance(frame, str):
            frame = pl.read_csv(io.StringIO(frame), infer_schema=False)
        record_ids = frame.get_column("id", default=pl.int_range(len(frame), eager=True).cast(pl.String))
        sources.append(Source(f"{name}.csv", frame.drop("id", strict=False), record_ids))
    return SourceCollection(tuple(sources))


@cache
def generate_cached_records(**settings):
    return generate_records(GeneratorSettings(**{"records": 800, "seed": 7} | settings))


def generate_sources(**settings):
    data = generate_cached_records(**settings)
    sources = build_sources(*(frame for frame in (data.a, data.b) if frame is not None))
    return sources, Pairs.union([sources.find_pairs(*data.truth)])


def link_without_review(sources, labels=Labels(), **config):  # noqa: B008
    return link_sources(sources, Config(review=False, **config), labels)


def compare_sources(sources, config):
    """Return the completed configuration, the encoded records and the comparison data."""
    config, records = prepare_records(sources, config, StageTracker())
    return config, records, compute_comparisons(records, config, StageTracker())


def compute_cluster_f1(result, ground_truth):
    cluster_ids = result.clustering.cluster_ids
    sizes = np.bincount(cluster_ids)
    true_positive_count = (cluster_ids[ground_truth.left] == cluster_ids[ground_truth.right]).sum()
    return 2 * true_positive_count / ((sizes * (sizes - 1) // 2).sum() + len(ground_truth))


def build_labels(*rows):
    """Each row is (left record index, right record index, is_match)."""
    left, right, match = np.array(sorted(rows), int).reshape(-1, 3).T
    return Labels(Pairs.from_unordered(left, right), match.astype(bool))
