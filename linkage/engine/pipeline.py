"""The stages of a linkage. The pages, the command and the API all run these."""

import logging

import numpy as np

from linkage.engine.active_learning import select_query_pairs
from linkage.engine.arrays import FloatArray
from linkage.engine.autoconfig import complete_config
from linkage.engine.autoconfig.rule_encoding import encode_rules
from linkage.engine.clustering.resolution import Clustering, resolve_entities
from linkage.engine.comparing.comparison_data import ComparisonData
from linkage.engine.comparing.computation import compute_vectors
from linkage.engine.comparing.sampling import sample_weighted_pairs
from linkage.engine.comparing.training_sample import TrainingSample
from linkage.engine.config import Config
from linkage.engine.data.decisions import Thresholds
from linkage.engine.data.encoded_rules import NO_RULE, NO_RULES, EncodedRules
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.data.record_sample import sample_records
from linkage.engine.data.records import EncodedRecords
from linkage.engine.data.sources import SourceCollection
from linkage.engine.deciding.context import compute_match_probability
from linkage.engine.deciding.model import Fitted, TrainingData
from linkage.engine.errors import InputError
from linkage.engine.progress import StageTracker
from linkage.engine.result import LinkageResult
from linkage.engine.searching.candidates import generate_candidates, get_default_pair_budget

logger = logging.getLogger(__name__)

NO_LABELS = Labels()


def link_sources(
    sources: SourceCollection, config: Config, labels: Labels = NO_LABELS, stages: StageTracker | None = None
) -> LinkageResult:
    stages = stages or StageTracker()
    config, records = prepare_records(sources, config, stages)
    rules = encode_rules(sources, config)
    comparisons = compute_comparisons(records, config, stages)
    comparisons = add_required_pairs(
        comparisons, records, list_required_pairs(records.pair_space, config, labels, rules)
    )
    del records  # The encoded records take as much memory as the comparisons.
    return score_and_cluster(comparisons, config, labels, stages, rules)


def prepare_records(sources: SourceCollection, config: Config, stages: StageTracker) -> tuple[Config, EncodedRecords]:
    """Infer the settings that `config` leaves empty, and encode the records for its fields."""
    with stages("preparing"):
        config, records = complete_config(sources, config)
    logger.debug("Encoded %d fields of %d records", len(config.fields), sources.record_count)
    return config, records


def compute_comparisons(records: EncodedRecords, config: Config, stages: StageTracker) -> ComparisonData:
    """Generate and compare the candidates, and a sample of the non-candidates."""
    with stages("searching"):
        pairs = generate_candidates(records, config.searching, config.pair_budget)
        sample = sample_weighted_pairs(sample_records(records), config.seed)
        sample = sample[pairs.find_indices(sample.pairs) < 0]
    logger.debug("Comparing %d candidates and %d sampled non-candidates", len(pairs), len(sample.pairs))
    with stages("comparing") as progress:
        candidates = compute_vectors(records, pairs, config.fields, progress).drop_uninformative()
        sample_vectors = compute_vectors(records, sample.pairs, config.fields)
    return ComparisonData(
        records.pair_space,
        candidates,
        np.ones(len(candidates), bool),
        sample_vectors,
        sample.weights,
        records.record_ranks,
    )


def list_required_pairs(pair_space: PairSpace, config: Config, labels: Labels, rules: EncodedRules) -> Pairs:
    """Return the pairs that are candidates whatever the blocking: those of labels and of match rules."""
    rule_pairs = rules.generate_match_pairs(pair_space)
    if len(rule_pairs) > (pair_budget := config.pair_budget or get_default_pair_budget(pair_space.record_count)):
        raise InputError(
            f"The match_if_equal rules apply to {len(rule_pairs):,} pairs, and the pair budget is {pair_budget:,}. "
            "Add a field to the rules, or raise the budget."
        )
    return Pairs.union([labels.pairs, rule_pairs])


def add_required_pairs(comparisons: ComparisonData, records: EncodedRecords, pairs: Pairs) -> ComparisonData:
    """Make each of `pairs` a candidate, whether or not searching generated it."""
    unsearched_pairs = pairs[comparisons.candidates.pairs.find_indices(pairs) < 0]
    return comparisons.add_candidates(compute_vectors(records, unsearched_pairs, comparisons.candidates.fields))


def score_and_cluster(
    comparisons: ComparisonData, config: Config, labels: Labels, stages: StageTracker, rules: EncodedRules = NO_RULES
) -> LinkageResult:
    """Fit the model, score the candidates and form the entities. The required pairs must be candidates."""
    pair_space, candidates = comparisons.pair_space, comparisons.candidates
    with stages("deciding"):
        sample = TrainingSample.draw(
            pair_space, comparisons.record_ranks, comparisons.searched_count, labels, config.seed
        )
        sample_indices = np.flatnonzero(sample.mark_pairs(candidates.pairs))
        training = TrainingData(comparisons.select_candidates(sample_indices), labels, config.seed)
        fitted_model, pairwise_probability = config.model.fit_and_predict(training, candidates)
        match_probability = compute_match_probability(fitted_model, pair_space, candidates.pairs, pairwise_probability)
        thresholds = select_thresholds(config, comparisons, match_probability, fitted_model)
    logger.debug("Fitted the %s model with %d labels; %s", fitted_model.method, len(labels), thresholds)
    with stages("resolving"):
        scored_pairs, clustering = resolve_entities(
            pair_space,
            candidates.pairs,
            pairwise_probability,
            match_probability,
            labels,
            thresholds,
            config.review,
            comparisons.record_ranks,
            rules,
        )
        query_pairs = select_undecided_queries(
            training, fitted_model, match_probability[sample_indices], clustering, rules
        )
    unsearched_vectors = candidates[np.flatnonzero(~comparisons.is_from_searching)]
    return LinkageResult(
        config, pair_space, fitted_model, thresholds, scored_pairs, clustering, query_pairs, unsearched_vectors, rules
    )


def select_thresholds(
    config: Config, comparisons: ComparisonData, match_probability: FloatArray, fitted_model: Fitted
) -> Thresholds:
    if config.review:
        return config.cut.thresholds(comparisons, match_probability, fitted_model)
    threshold = config.cut.compute_single_threshold(comparisons, match_probability, fitted_model)
    return Thresholds(threshold, threshold)


def select_undecided_queries(
    training: TrainingData,
    fitted_model: Fitted,
    match_probability: FloatArray,
    clustering: Clustering,
    rules: EncodedRules,
) -> Pairs:
    """Select query pairs among the candidates of `training`, to which `match_probability` belongs."""
    is_undecided = rules.find_deciding_rules(training.comparisons.candidates.pairs) == NO_RULE
    return select_query_pairs(
        training.comparisons, fitted_model, match_probability * is_undecided, clustering, training.labels
    )
