"""Lists the groups of review labels that cannot all be true, for adjudication."""

from collections.abc import Sequence
from itertools import islice

import polars as pl
from django.core.cache import cache

from annotations.models import Purpose, QueuedPair, Status
from annotations.services.review.queue import read_pair_frame
from linkage.engine.clustering.label_conflicts import explain_label_conflicts
from linkage.engine.data.pairs import Labels, Pairs
from linkage.models import Project, Source
from linkage.models.source import build_pair_space
from linkage.services.datasets.pair_keys import RECORD_KEY_COLUMNS

# Per project. One wrong match between two large entities contradicts many labels, and correcting it resolves them all.
MAX_CONFLICTS = 50
# With this many labels the search is too slow for a page, so a new conflict may take a minute to appear.
MIN_LABELS_TO_CACHE = 20_000
CONFLICT_CACHE_SECONDS = 60


def find_conflicting_labels(projects: Sequence[Project]) -> list[list[QueuedPair]]:
    """Return the groups of `explain_label_conflicts` for all `projects`, in a constant number of queries."""
    cache_key = f"label_conflicts:{','.join(str(project.pk) for project in projects)}"
    groups = cache.get(cache_key)
    if groups is None:
        settled_pairs = QueuedPair.objects.filter(project__in=projects, purpose=Purpose.REVIEW, status=Status.SETTLED)
        labels = read_pair_frame(settled_pairs, project=int, match=bool)
        all_sources = list(Source.objects.filter(project__in=projects))
        groups = []
        for project in projects:
            sources = [source for source in all_sources if source.project_id == project.pk]
            groups += _find_groups(project, sources, labels.filter(project=project.pk))
        if len(labels) >= MIN_LABELS_TO_CACHE:
            cache.set(cache_key, groups, CONFLICT_CACHE_SECONDS)
    pairs = QueuedPair.objects.in_bulk({pair_id for group in groups for pair_id in group})
    # A cached group is dropped as soon as one of its labels changes.
    return [
        [pairs[pair_id] for pair_id in group]
        for group in groups
        if all(pairs[pair_id].match == match for pair_id, match in group.items())
    ]


def _find_groups(project: Project, sources: list[Source], labels: pl.DataFrame) -> list[dict[int, bool]]:
    """Return each group as its labels by pair id. Only the labelled records are indexed, so no run is needed."""
    if labels.is_empty():
        return []
    record_keys = pl.concat(labels.select(side=side, key=key) for side, key in RECORD_KEY_COLUMNS)
    record_counts = [record_keys.filter(side=source.key)["key"].n_unique() for source in sources]
    pair_space = build_pair_space(project.get_source_settings(sources), record_counts)
    record_indices = record_keys.select((pl.col("side") + pl.col("key")).rank("dense").cast(pl.Int32) - 1).to_series()
    labels = labels.with_columns(left=record_indices[: len(labels)], right=record_indices[len(labels) :])
    labels = labels.sort("left", "right")
    groups = explain_label_conflicts(pair_space, Labels(Pairs.from_frame(labels), labels["match"].to_numpy()))
    return [dict(labels[indices].select("id", "match").rows()) for indices in islice(groups, MAX_CONFLICTS)]
