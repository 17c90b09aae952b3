"""From probabilities, thresholds, rules and labels to decisions and clusters."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from linkage.engine.arrays import BoolArray, FloatArray, IntArray
from linkage.engine.assignment import assign_greedily, condition_on_labels, get_prediction_threshold, mark_tied_pairs
from linkage.engine.clustering.agglomerative import cluster_records
from linkage.engine.clustering.constraints import ClusterConstraints
from linkage.engine.clustering.label_conflicts import find_label_conflicts
from linkage.engine.data.decisions import Decision, Thresholds
from linkage.engine.data.encoded_rules import NO_RULES, EncodedRules
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.data.scored_pairs import ScoredPairs

# Larger than the rounding errors of a score, and smaller than any difference that matters.
MAX_PERTURBATION = 1e-4


@dataclass(frozen=True)
class Clustering:
    cluster_ids: IntArray
    """For each record, the lowest record index in its cluster."""
    core_cluster_ids: IntArray
    """The same for clusters of high-probability pairs only. Each lies within one cluster."""
    label_conflicts: Pairs
    """The labels that cannot hold together with the others."""

    @property
    def cluster_count(self) -> int:
        return int(np.count_nonzero(self.cluster_ids == np.arange(len(self.cluster_ids))))


@dataclass(frozen=True)
class Resolver:
    """Decides sorted `pairs`, which include every labelled pair and every pair of a match rule."""

    pair_space: PairSpace
    pairs: Pairs
    match_probability: FloatArray
    labels: Labels
    thresholds: Thresholds
    review_enabled: bool
    record_ranks: IntArray | None
    rules: EncodedRules

    @cached_property
    def label_indices(self) -> IntArray:
        return self.pairs.find_indices(self.labels.pairs)

    @cached_property
    def is_labelled(self) -> BoolArray:
        is_labelled = np.zeros(len(self.pairs), bool)
        is_labelled[self.label_indices] = True
        return is_labelled

    @cached_property
    def rule_marks(self) -> tuple[BoolArray, BoolArray]:
        return self.rules.mark_decided_pairs(self.pairs)

    @property
    def displaced_decision(self) -> Decision:
        return Decision.POSSIBLE if self.review_enabled else Decision.UNMATCHED

    def apply_rules(self) -> Labels:
        """Return the labels, and as further labels the unlabelled pairs that a rule decides and no match displaces."""
        if not self.rules:
            return self.labels
        is_rule_match, is_distinct = (marks & ~self.is_labelled for marks in self.rule_marks)
        is_must_link = np.zeros(len(self.pairs), bool)
        is_must_link[self.label_indices] = self.labels.is_match
        priorities = _break_ties(self.pairs, self.match_probability, 0, self.record_ranks) + 2 * is_must_link
        is_match = is_must_link | assign_greedily(self.pairs, priorities, is_must_link | is_rule_match, self.pair_space)
        is_decided = is_match | is_distinct | self.is_labelled
        return Labels(self.pairs[is_decided], is_match[is_decided])

    def decide_pairs(self) -> tuple[IntArray, FloatArray]:
        """Decide each pair by its competing pairs alone, without regard to chains."""
        pairs, pair_space, labels = self.pairs, self.pair_space, self.apply_rules()
        probability = condition_on_labels(pairs, self.match_probability, labels, pair_space)
        decision = self.thresholds.decide(probability)
        is_matched = decision == Decision.MATCHED
        probability = _break_ties(pairs, probability, self.thresholds.upper, self.record_ranks)
        is_displaced = is_matched & ~assign_greedily(pairs, probability, is_matched, pair_space)
        decision[is_displaced] = self.displaced_decision
        if self.review_enabled:
            decision[mark_tied_pairs(pairs, probability, pair_space) & ~is_matched] = Decision.POSSIBLE
        decision[pairs.find_indices(labels.pairs)] = np.where(labels.is_match, Decision.MATCHED, Decision.UNMATCHED)
        return decision, np.where(is_displaced, 0, probability)

    def decide_and_cluster(self) -> tuple[IntArray, FloatArray, Clustering]:
        """Cluster the records, and withdraw the matches that a chain would make violate a constraint."""
        (decision, probability), pairs = self.decide_pairs(), self.pairs
        is_rule_match, scores = self.rule_marks[0] & ~self.is_labelled, probability.copy()
        # A label or rule merges whole clusters afterwards. A score of 1 would pull its records out of theirs first.
        is_forced = (self.is_labelled | is_rule_match) & (decision == Decision.MATCHED)
        scores[is_forced] = self.match_probability[is_forced]
        cluster_ids, core_cluster_ids = cluster_records(
            self.pair_space, pairs, scores, self.labels, self.thresholds.upper, self.rules, self.record_ranks
        )
        decision[is_rule_match] = Decision.MATCHED
        indices = np.flatnonzero(decision == Decision.MATCHED)
        indices = indices[cluster_ids[pairs.left[indices]] != cluster_ids[pairs.right[indices]]]
        constraints = ClusterConstraints(self.pair_space, self.rules.distinct_rules)
        is_blocked = constraints.mark_blocked_edges(cluster_ids, pairs[indices].remap_records(cluster_ids))
        indices = indices[is_blocked | is_rule_match[indices]]
        decision[indices], probability[indices] = self.displaced_decision, 0
        label_conflicts = find_label_conflicts(self.pair_space, self.labels)
        return decision, probability, Clustering(cluster_ids, core_cluster_ids, label_conflicts)

    def predict_matches(self) -> BoolArray:
        """Decide each pair by the rules and a single threshold, without the labels."""
        is_rule_match, is_distinct = self.rule_marks
        threshold = self.thresholds.collapse_band(get_prediction_threshold(self.pair_space)).upper
        priorities = _break_ties(self.pairs, self.match_probability, threshold, self.record_ranks) + 2 * is_rule_match
        return assign_greedily(self.pairs, priorities, (priorities >= threshold) & ~is_distinct, self.pair_space)


def decide_pairs(
    pair_space: PairSpace,
    pairs: Pairs,
    match_probability: FloatArray,
    labels: Labels,
    thresholds: Thresholds,
    review_enabled: bool,
    rules: EncodedRules = NO_RULES,
) -> tuple[IntArray, FloatArray]:
    """Return each pair's decision, and its probability given the labels and rules: 0 if another match displaced it."""
    resolver = Resolver(pair_space, pairs, match_probability, labels, thresholds, review_enabled, None, rules)
    has_chain_constraints = bool(rules) or (pair_space.has_duplicate_free_source and not pair_space.is_bipartite)
    return resolver.decide_and_cluster()[:2] if has_chain_constraints else resolver.decide_pairs()


def resolve_entities(
    pair_space: PairSpace,
    pairs: Pairs,
    pairwise_probability: FloatArray,
    match_probability: FloatArray,
    labels: Labels,
    thresholds: Thresholds,
    review_enabled: bool,
    record_ranks: IntArray | None = None,
    rules: EncodedRules = NO_RULES,
) -> tuple[ScoredPairs, Clustering]:
    """Decide each pair and cluster the records. Ties are broken by `record_ranks`, or else by record index."""
    resolver = Resolver(pair_space, pairs, match_probability, labels, thresholds, review_enabled, record_ranks, rules)
    decision, _, clustering = resolver.decide_and_cluster()
    scored_pairs = ScoredPairs(
        pairs, pairwise_probability, match_probability, decision, resolver.predict_matches(), resolver.is_labelled
    )
    return scored_pairs, clustering


def _break_ties(pairs: Pairs, probability: FloatArray, threshold: float, record_ranks: IntArray | None) -> FloatArray:
    """Raise each probability that reaches `threshold` by a small pseudo-random amount."""
    if record_ranks is None:
        return probability
    indices, perturbed = np.flatnonzero(probability >= threshold), probability.astype(float)
    perturbed[indices] += MAX_PERTURBATION * (pairs[indices].remap_records(record_ranks).compute_hashes() / 2**32)
    return perturbed
