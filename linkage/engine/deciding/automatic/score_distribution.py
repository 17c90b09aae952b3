"""The distribution of a table's pair scores. Matches form a mode of their own, and non-matches a falling tail."""

import numpy as np

from linkage.engine.arrays import BoolArray, FloatArray, IntArray, sigmoid
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Pairs
from linkage.engine.deciding.automatic.competitors import MAX_LOG_ODDS, MIN_LOG_ODDS, PairEnds
from linkage.engine.registry import Settings

# A score is described by the density at these distances from it, relative to its own.
DENSITY_OFFSETS = (-3, -1.5, 1.5, 3)
SCORE_GRID = np.arange(MIN_LOG_ODDS - 4, MAX_LOG_ODDS + 5)
# Added to each density, so that the features of a large table vary no more than those of a small one.
MIN_DENSITY = 0.001


class ScoreDistribution(Settings):
    """The scores between the records of one source and those of another, or the same."""

    source: int
    other_source: int
    log_size_ratio: float
    record_count: int
    """The number of sampled records of `source`."""
    best_counts: list[float]
    """For each point of SCORE_GRID, the number of sampled records whose best score is nearest to it."""
    other_counts: list[float]
    """The same for their other scores, each weighted by the inverse of its rank."""

    def describe_scores(self, scores: FloatArray) -> FloatArray:
        """Return a row per feature: first those that vary with the score, and then those of the whole distribution."""
        features = []
        for counts in (self.best_counts, self.other_counts):
            smoothed = (np.convolve(counts, [0.25, 0.5, 0.25], "same") + 1) / (self.record_count + 1)
            log_density = np.log(smoothed + MIN_DENSITY)
            log_tail = np.log((np.cumsum(counts[::-1])[::-1] + 1) / (self.record_count + 1) + MIN_DENSITY)
            shifted = (np.interp(SCORE_GRID + offset, SCORE_GRID, log_density) for offset in DENSITY_OFFSETS)
            features += [*((values - log_density) / 2 for values in shifted), log_density / 3 + 1, log_tail / 3 + 0.5]
        best_sum, other_sum = np.array([self.best_counts, self.other_counts]) @ sigmoid(SCORE_GRID)
        constants = best_sum / max(self.record_count, 1), np.log((other_sum + 1) / (best_sum + 2)) / 3
        table = np.array(np.broadcast_arrays(*features, *constants, self.log_size_ratio / 2), np.float32)
        indices, fractions = np.divmod((scores - SCORE_GRID[0]).astype(np.float32), 1)
        return table[:, indices.astype(int)] * (1 - fractions) + table[:, indices.astype(int) + 1] * fractions


def estimate_score_distributions(
    pair_space: PairSpace, pairs: Pairs, log_odds: FloatArray, is_sampled_record: BoolArray
) -> list[ScoreDistribution]:
    """`pairs` must hold every candidate of the sampled records."""
    ends = PairEnds.from_pairs(pair_space, pairs[log_odds > MIN_LOG_ODDS], log_odds[log_odds > MIN_LOG_ODDS])
    shape = pair_space.source_count, pair_space.source_count, 2, len(SCORE_GRID)
    bins = np.rint(ends.scores - SCORE_GRID[0]).astype(int)
    cells = np.ravel_multi_index((ends.sources, ends.other_sources, np.minimum(ends.ranks, 1), bins), shape)
    weights = is_sampled_record[ends.records] / np.maximum(ends.ranks, 1)
    counts = np.bincount(cells, weights, np.prod(shape)).reshape(shape).round(3)
    sampled_counts = [np.count_nonzero(part) for part in pair_space.split_by_source(is_sampled_record)]
    log_counts = np.log(pair_space.record_counts + 1)
    return [
        ScoreDistribution(
            source=source,
            other_source=other_source,
            log_size_ratio=log_counts[source] - log_counts[other_source],
            record_count=sampled_counts[source],
            best_counts=counts[source, other_source, 0].tolist(),
            other_counts=counts[source, other_source, 1].tolist(),
        )
        for source, other_source in np.argwhere(pair_space.is_comparable).tolist()
    ]


def describe_end_scores(distributions: list[ScoreDistribution], ends: PairEnds, indices: IntArray) -> FloatArray:
    """Return the features of each end in `indices`, by the distribution of its two sources."""
    features = np.zeros((len(distributions[0].describe_scores(np.empty(0))), len(indices)), np.float32)
    sources, other_sources = ends.sources[indices], ends.other_sources[indices]
    for distribution in distributions:
        columns = np.flatnonzero((sources == distribution.source) & (other_sources == distribution.other_source))
        features[:, columns] = distribution.describe_scores(ends.scores[indices[columns]])
    return features
