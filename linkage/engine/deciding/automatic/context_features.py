"""The features of a pair among the other candidates: its competitors, its neighbours and the table's scores."""

from dataclasses import replace

import numpy as np

from linkage.engine.arrays import BoolArray, FloatArray, IntArray, logit, sigmoid
from linkage.engine.assignment import compute_assignment_marginals, sum_competing_odds
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Pairs
from linkage.engine.deciding.automatic.competitors import MAX_LOG_ODDS, MIN_LOG_ODDS, PairEnds
from linkage.engine.deciding.automatic.neighbourhoods import SUM_COUNT, sum_over_neighbours
from linkage.engine.deciding.automatic.score_distribution import ScoreDistribution, describe_end_scores
from linkage.engine.deciding.automatic.set_features import FeatureRows, SetFeatures

# The pairs of a record need no rescoring if each is outside these bounds, and none competes with another.
REJECTED_LOG_ODDS, CERTAIN_LOG_ODDS = -7.0, 5.0
# The groups of an end's features, in order.
RECORD_FEATURES = slice(0, 18)
CARDINALITY_FEATURES = slice(RECORD_FEATURES.stop, RECORD_FEATURES.stop + 2)
DISTRIBUTION_FEATURES = slice(CARDINALITY_FEATURES.stop, CARDINALITY_FEATURES.stop + 15)


def build_context_features(
    pair_space: PairSpace, pairs: Pairs, log_odds: FloatArray, distributions: list[ScoreDistribution]
) -> tuple[IntArray, SetFeatures]:
    """Return the indices of the pairs that their context may change, and features with an element for each end."""
    indices, is_rescored = _select_context(pair_space, pairs, log_odds)
    pairs, log_odds = pairs[indices], log_odds[indices]
    is_edge = log_odds > MIN_LOG_ODDS
    ends = PairEnds.from_pairs(pair_space, pairs[is_edge], log_odds[is_edge])
    rescored_ends = np.flatnonzero(np.tile(is_rescored[is_edge], 2))
    sources = ends.sources[rescored_ends].reshape(2, -1)
    is_duplicate_free = pair_space.is_duplicate_free[sources]
    if pair_space.is_bipartite:
        neighbour_sums: FloatArray = np.zeros((SUM_COUNT, len(rescored_ends)))
    else:
        neighbour_sums = sum_over_neighbours(pair_space.record_count, pairs, log_odds, pairs[is_rescored])
    elements = np.array(
        [
            *_describe_competitors(ends, rescored_ends),
            *_describe_neighbours(ends, rescored_ends, neighbour_sums),
            is_duplicate_free[::-1].ravel(),
            is_duplicate_free.ravel(),
            *describe_end_scores(distributions, ends, rescored_ends),
        ],
        np.float32,
    )
    scores = np.minimum(log_odds[is_rescored], MAX_LOG_ODDS)
    shared = np.broadcast_arrays(
        scores / 5,
        np.tanh(scores / 2),
        _compute_assignment_log_odds(pair_space, pairs[is_edge], log_odds[is_edge])[is_rescored[is_edge]] / 4,
        pair_space.is_bipartite,
        sources[0] != sources[1],
        is_duplicate_free.mean(axis=0),
    )
    return indices[is_rescored], SetFeatures(
        list(map(FeatureRows.from_array, np.split(elements, 2, axis=1))),
        np.ones((2, len(scores)), bool),
        FeatureRows.from_array(np.array(shared, np.float32)),
    )


def _select_context(pair_space: PairSpace, pairs: Pairs, log_odds: FloatArray) -> tuple[IntArray, BoolArray]:
    """Return the indices of the pairs to rescore and of their context, and a mask of the former among them."""
    is_plausible, is_uncertain = log_odds > REJECTED_LOG_ODDS, np.zeros(pair_space.record_count, bool)
    uncertain_pairs = pairs[is_plausible & (log_odds < CERTAIN_LOG_ODDS)]
    is_uncertain[uncertain_pairs.left] = is_uncertain[uncertain_pairs.right] = True
    if pair_space.is_bipartite or pair_space.has_duplicate_free_source:
        ends = PairEnds.from_pairs(pair_space, pairs[is_plausible], log_odds[is_plausible])
        is_uncertain[ends.records[ends.ranks > 0]] = True
    is_rescored = is_plausible & (is_uncertain[pairs.left] | is_uncertain[pairs.right])
    is_involved = is_uncertain.copy()
    is_involved[pairs.left[is_rescored]] = is_involved[pairs.right[is_rescored]] = True
    indices = np.flatnonzero(is_involved[pairs.left] | is_involved[pairs.right])
    return indices, is_rescored[indices]


def _describe_competitors(ends: PairEnds, indices: IntArray) -> list[FloatArray]:
    scores, group_ids, probability = ends.scores[indices], ends.group_ids[indices], sigmoid(ends.scores)
    first, second, fifth = (ends.find_competitor_scores(indices, rank) for rank in (0, 1, 4))
    competing_odds = sum_competing_odds(ends.group_ids, np.exp(ends.scores))[indices]
    return [
        *(values / 5 for values in (scores, first, second, fifth)),
        np.tanh((scores - first) / 2),
        np.clip(scores - np.log1p(competing_odds), -12, 12) / 4,
        np.log1p((np.bincount(ends.group_ids, probability)[group_ids] - probability[indices]).clip(0)),
        np.log1p(ends.group_sizes[group_ids]) / 2,
    ]


def _describe_neighbours(ends: PairEnds, indices: IntArray, neighbour_sums: FloatArray) -> list[FloatArray]:
    features, probability = [], sigmoid(ends.scores)
    for weights, sums in zip((probability, probability**3), np.split(neighbour_sums, 2), strict=True):
        degrees = (np.bincount(ends.records, weights)[ends.records[indices]] - weights[indices]).clip(0)
        compared, common, score_sums = sums
        features += [
            np.log1p(degrees),
            np.log1p(common),
            compared / (degrees + 0.2),
            (common + 0.1) / (compared + 0.2),
            score_sums / (compared + 0.2) / 4,
        ]
    return features


def _compute_assignment_log_odds(pair_space: PairSpace, edges: Pairs, log_odds: FloatArray) -> FloatArray:
    """Return the log odds if the sources were duplicate-free, which they often are without being declared so."""
    if pair_space.source_count == 1:
        return np.zeros(len(edges))
    duplicate_free_space = replace(pair_space, is_duplicate_free=np.ones(pair_space.source_count, bool))
    marginals = compute_assignment_marginals(edges, np.minimum(log_odds, MAX_LOG_ODDS), duplicate_free_space, 6)
    return np.clip(logit(marginals), -12, 12)
