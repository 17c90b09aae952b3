"""The constraints of duplicate-free sources: of a group of competing pairs, at most one is a match."""

import numpy as np

from linkage.engine.arrays import BoolArray, FloatArray, IntArray, logit, sigmoid
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Labels, Pairs

MAX_ITERATIONS = 20
# Competing pairs split their probability, so the best of them is predicted as a match well below 0.5.
CONSTRAINED_PREDICTION_THRESHOLD = 0.3
# Above these log odds, a sum of odds would lose its smaller terms to rounding.
MAX_LOG_ODDS = 30.0
# A pair with at least this fraction of its group's best probability is tied with the best.
MIN_TIE_RATIO = 0.8


def get_prediction_threshold(pair_space: PairSpace) -> float:
    is_constrained = pair_space.is_duplicate_free[np.array(pair_space.source_pairs)].any(axis=1).all()
    return CONSTRAINED_PREDICTION_THRESHOLD if is_constrained else 0.5


def constrain_probabilities(pairs: Pairs, pairwise_probability: FloatArray, pair_space: PairSpace) -> FloatArray:
    if not pair_space.has_duplicate_free_source:
        return pairwise_probability
    return compute_assignment_marginals(pairs, logit(pairwise_probability), pair_space)


def normalize_competing_pairs(pairs: Pairs, probability: FloatArray, pair_space: PairSpace) -> FloatArray:
    """Scale down the probabilities of each group of competing pairs whose sum exceeds 1."""
    for group_ids in pair_space.group_competing_pairs(pairs):
        probability = probability / np.maximum(np.bincount(group_ids, probability)[group_ids], 1)
    return probability


def compute_assignment_marginals(
    pairs: Pairs, log_odds: FloatArray, pair_space: PairSpace, max_iterations: int = MAX_ITERATIONS
) -> FloatArray:
    """Return each pair's probability of being in the assignment, by loopy belief propagation."""
    groupings = pair_space.group_competing_pairs(pairs)
    if not groupings or not len(pairs):
        return sigmoid(log_odds)
    # A soft limit preserves the order of very probable pairs.
    limited = np.where(log_odds > MAX_LOG_ODDS, MAX_LOG_ODDS + (log_odds - MAX_LOG_ODDS) / 20, log_odds)
    odds = np.exp(limited.clip(-700, 2 * MAX_LOG_ODDS))
    messages: list[FloatArray] = [np.ones(len(pairs)), np.ones(len(pairs))]
    for _ in range(max_iterations if len(groupings) == 2 else 1):
        for index, group_ids in enumerate(groupings):
            messages[index] = 1 / (1 + sum_competing_odds(group_ids, odds * messages[1 - index]))
    odds = odds * messages[0] * messages[1]
    return odds / (1 + odds)


def sum_competing_odds(group_ids: IntArray, odds: FloatArray) -> FloatArray:
    """Sum the other odds in each pair's group. A dominant term is summed apart, to avoid catastrophic cancellation."""
    is_dominant = odds > 0.75 * np.bincount(group_ids, odds)[group_ids]
    minor_odds = np.where(is_dominant, 0, odds)
    minor_sums, dominant_sums = (
        np.bincount(group_ids, terms).astype(float)[group_ids] for terms in (minor_odds, odds - minor_odds)
    )
    return minor_sums - minor_odds + dominant_sums * ~is_dominant


def condition_on_labels(pairs: Pairs, probability: FloatArray, labels: Labels, pair_space: PairSpace) -> FloatArray:
    """Return the probabilities given the labels. A match excludes its competitors; a non-match renormalizes them."""
    label_indices = pairs.find_indices(labels.pairs)
    matches, non_matches = label_indices[labels.is_match], label_indices[~labels.is_match]
    remaining_mass, is_feasible = np.ones(len(pairs)), np.ones(len(pairs), bool)
    for group_ids in pair_space.group_competing_pairs(pairs) if len(labels) else []:
        rejected_mass = np.bincount(group_ids[non_matches], probability[non_matches], group_ids.max() + 1)
        remaining_mass = np.minimum(remaining_mass, 1 - rejected_mass[group_ids])
        is_feasible &= ~np.isin(group_ids, group_ids[matches])
    conditioned_probability = np.minimum(probability / np.maximum(remaining_mass, 0.1), 1) * is_feasible
    conditioned_probability[label_indices] = labels.is_match
    return conditioned_probability


def mark_tied_pairs(pairs: Pairs, probability: FloatArray, pair_space: PairSpace) -> BoolArray:
    """Mark the competing pairs that are tied for best, each below 0.5 and together at least 0.5."""
    is_tied = np.zeros(len(pairs), bool)
    for group_ids in pair_space.group_competing_pairs(pairs) if len(pairs) else []:
        group_maxima = np.zeros(group_ids.max() + 1)
        np.maximum.at(group_maxima, group_ids, probability)
        is_leading = probability >= MIN_TIE_RATIO * group_maxima[group_ids]
        leading_mass = np.bincount(group_ids, probability * is_leading)[group_ids]
        is_tied |= is_leading & (leading_mass >= 0.5) & (group_maxima[group_ids] < 0.5)
    return is_tied


def assign_greedily(pairs: Pairs, probability: FloatArray, is_eligible: BoolArray, pair_space: PairSpace) -> BoolArray:
    """Select eligible pairs in order of probability, skipping each that competes with one already selected."""
    groupings = pair_space.group_competing_pairs(pairs)
    if not groupings:
        return is_eligible
    is_assigned = np.zeros(len(pairs), bool)
    indices = np.flatnonzero(is_eligible)
    indices = indices[np.argsort(-probability[indices], kind="stable")]
    while len(indices):
        lead_counts = np.zeros(len(indices), np.int8)
        for group_ids in groupings:
            lead_counts[np.unique(group_ids[indices], return_index=True)[1]] += 1
        selected_indices = indices[lead_counts == len(groupings)]
        is_assigned[selected_indices] = True
        for group_ids in groupings:
            indices = indices[~np.isin(group_ids[indices], group_ids[selected_indices])]
    return is_assigned
