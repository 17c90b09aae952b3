"""The steps of `linkage.engine.pipeline.link_sources`, by partition. The result is the same."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from linkage.engine.autoconfig.column_groups import MAX_PROFILED_ROWS
from linkage.engine.autoconfig.completion import infer_settings, list_encoded_fields
from linkage.engine.autoconfig.rule_encoding import encode_rules, list_rule_columns
from linkage.engine.comparing.sampling import WeightedPairs, sample_weighted_pairs
from linkage.engine.comparing.training_sample import TrainingSample
from linkage.engine.config import Config
from linkage.engine.data.blocks import Blocks
from linkage.engine.data.duplicates import find_duplicate_blocks, mark_surplus_records, pair_exact_duplicates
from linkage.engine.data.encoded_rules import EncodedRules
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.data.record_sample import select_sample_indices
from linkage.engine.data.sources import SourceCollection
from linkage.engine.deciding.model import TrainingData
from linkage.engine.partitioned.blocking import count_key_pairs
from linkage.engine.partitioned.comparing import PartitionedComparisons, compare_pairs
from linkage.engine.partitioned.components import score_candidates
from linkage.engine.partitioned.encoding import Encoder
from linkage.engine.partitioned.frequencies import count_frequencies
from linkage.engine.partitioned.records import PartitionedRecords
from linkage.engine.partitioned.resolving import GroupResolver
from linkage.engine.partitioned.runner import TaskRunner
from linkage.engine.partitioned.searching import RANK_FILE_NAME, PairOrigin, generate_pairs
from linkage.engine.partitioned.sources import Partition, PartitionedSources
from linkage.engine.pipeline import list_required_pairs, select_thresholds, select_undecided_queries
from linkage.engine.preprocessing.date_order import CONTEXT_ROW_COUNT
from linkage.engine.preprocessing.encoding import select_fields
from linkage.engine.result import LinkageResult


@dataclass(frozen=True)
class PreparedPartitions:
    config: Config
    """Complete."""
    sources: SourceCollection
    """With at least the columns that hard rules read."""
    records: PartitionedRecords
    rules: EncodedRules
    pair_sample: WeightedPairs
    date_warnings: list[str]


def prepare_partitions(runner: TaskRunner, partitioned: PartitionedSources, config: Config) -> PreparedPartitions:
    with runner.enter_stage("preparing", step_count=8):
        pair_space = config.build_pair_space(partitioned.sources.record_counts)
        orders = [source.canonical_order for source in partitioned.sources.sources]
        head_rows = [np.arange(min(len(order), CONTEXT_ROW_COUNT)) for order in orders]
        profiled_rows = [order[:MAX_PROFILED_ROWS] for order in orders]
        heads, profiled_sources = partitioned.load_rows(runner, head_rows), partitioned.load_rows(runner, profiled_rows)
        fields = list_encoded_fields(profiled_sources, pair_space, config)
        names, bytes_per_record = [field.name for field in fields], partitioned.bytes_per_record
        records = PartitionedRecords(
            runner.workspace, pair_space, partitioned.partitions, names, fields, bytes_per_record
        )
        warnings = Encoder(records, heads).encode_partitions(runner)

        sample = records.load_sample(runner, select_sample_indices(pair_space, partitioned.sources.canonical_order))
        config = infer_settings(config, fields, sample, partial(count_key_pairs, runner, records))
        sampled_records = select_fields(sample.records, config.fields).select_records(
            np.arange(len(sample.record_indices))
        )
        sources = partitioned.load_columns(list_rule_columns(profiled_sources, config))
        return PreparedPartitions(
            config,
            sources,
            records.select_fields(config.fields),
            encode_rules(sources, config),
            sample_weighted_pairs(replace(sample, records=sampled_records), config.seed),
            [warning for field in config.fields for warning in warnings.get(field.name, [])],
        )


def compare_partitions(runner: TaskRunner, prepared: PreparedPartitions, labels: Labels) -> PartitionedComparisons:
    records, record_ranks = prepared.records, prepared.sources.record_ranks
    with runner.enter_stage("searching", step_count=5):
        runner.workspace.write_array(RANK_FILE_NAME, record_ranks)
        duplicate_blocks = _find_duplicate_blocks(runner, records)
        given_pairs = {
            PairOrigin.SEARCHED: pair_exact_duplicates(duplicate_blocks, record_ranks),
            PairOrigin.REQUIRED: list_required_pairs(records.pair_space, prepared.config, labels, prepared.rules),
            PairOrigin.SAMPLED: prepared.pair_sample.pairs,
        }
        pairs = generate_pairs(runner, records, prepared.config, given_pairs)
    with runner.enter_stage("comparing", step_count=5):
        tables = count_frequencies(runner, records, np.flatnonzero(mark_surplus_records(duplicate_blocks)))
        return compare_pairs(runner, records, tables, pairs, prepared.pair_sample)


def resolve_partitions(
    runner: TaskRunner,
    prepared: PreparedPartitions,
    comparisons: PartitionedComparisons,
    labels: Labels,
    requested_pairs: Pairs | None = None,
) -> LinkageResult:
    """With `requested_pairs`, the result may omit any other unmatched candidate that has no label."""
    config, rules, record_ranks = prepared.config, prepared.rules, prepared.sources.record_ranks
    pair_space = prepared.records.pair_space
    with runner.enter_stage("deciding", step_count=4):
        sample = TrainingSample.draw(pair_space, record_ranks, comparisons.searched_count, labels, config.seed)
        sampled_comparisons, unsearched_vectors = comparisons.load_sample(runner, sample, record_ranks)
        training = TrainingData(sampled_comparisons, labels, config.seed)
        fitted_model = config.model.fit(training)
        groups = score_candidates(runner, comparisons, fitted_model)
        probability = groups.load_match_probabilities() if config.cut.needs_probabilities else np.empty(0)
        thresholds = select_thresholds(config, sampled_comparisons, probability, fitted_model)
    with runner.enter_stage("resolving", step_count=1):
        resolver, sampled_pairs = (
            GroupResolver(groups, config, labels, thresholds),
            sampled_comparisons.candidates.pairs,
        )
        clustering = resolver.resolve_groups(runner, record_ranks, rules)
        scored = resolver.load_scored_pairs(
            None if requested_pairs is None else Pairs.union([requested_pairs, sampled_pairs])
        )
        sampled_probability = scored.match_probability[scored.pairs.find_indices(sampled_pairs)]
        query_pairs = select_undecided_queries(training, fitted_model, sampled_probability, clustering, rules)
    omitted_count = comparisons.searched_count + len(unsearched_vectors) - len(scored)
    return LinkageResult(
        config,
        pair_space,
        fitted_model,
        thresholds,
        scored,
        clustering,
        query_pairs,
        unsearched_vectors,
        rules,
        omitted_count,
    )


def _find_duplicate_blocks(runner: TaskRunner, records: PartitionedRecords) -> Blocks:
    record_hashes = np.concatenate(runner.run_tasks(partial(_hash_records, records), records.partitions))
    return find_duplicate_blocks(records.pair_space, record_hashes)


def _hash_records(records: PartitionedRecords, partition: Partition) -> np.ndarray:
    encoded = records.read_partition(partition)
    return encoded.hash_records([column.hash_cells() for column in encoded.columns.values()])
