"""Generates the pairs of all blocking rules, and shuffles them by left record."""

from collections.abc import Callable, Sequence
from enum import IntFlag
from functools import partial
from math import ceil

import numpy as np
import polars as pl

from linkage.engine.config import Config
from linkage.engine.data.blocks import Blocks
from linkage.engine.data.pairs import Pairs
from linkage.engine.data.records import EncodedRecords
from linkage.engine.partitioned.blocking import KeyEntries
from linkage.engine.partitioned.records import PartitionedRecords
from linkage.engine.partitioned.runner import TaskRunner
from linkage.engine.partitioned.workspace import Exchange
from linkage.engine.searching.blocking import AllPairs, Hashing, Sorting
from linkage.engine.searching.candidates import check_pair_budget, get_default_pair_budget
from linkage.engine.searching.searcher import Searcher

RANK_FILE_NAME = "ranks"
# The memory of a generated pair, with the arrays that generate it.
PAIR_BYTES = 8
# Rules overlap, and pairs share records, so a generated pair needs about this many records to be compared.
RECORDS_PER_PAIR = 0.5


class PairOrigin(IntFlag):
    SEARCHED = 1
    REQUIRED = 2
    SAMPLED = 4


def generate_pairs(
    runner: TaskRunner, records: PartitionedRecords, config: Config, given_pairs: dict[PairOrigin, Pairs]
) -> Exchange:
    """Return left, right and origin, with repeats. A pair's bucket is its left record modulo the bucket count."""
    # A subclass may group the records in another way.
    is_blocking = [type(rule) in (Hashing, Sorting, AllPairs) for rule in config.searching]
    blocking_indices, other_indices = np.flatnonzero(is_blocking), np.flatnonzero(np.logical_not(is_blocking))
    pair_counts = np.zeros(len(config.searching), np.int64)
    pair_counts[blocking_indices], generators = _store_blocks(
        runner, records, [config.searching[i] for i in blocking_indices]
    )
    other_rules = [config.searching[index] for index in other_indices]
    pair_counts[other_indices] = runner.run_tasks(partial(_count_rule_pairs, records), other_rules)
    pair_budget = config.pair_budget or get_default_pair_budget(records.pair_space.record_count)
    check_pair_budget(config.searching, pair_counts.tolist(), pair_budget)

    generators = [*(partial(_generate_rule_pairs, records, rule) for rule in other_rules), *generators]
    pair_count = int(pair_counts.sum()) + sum(map(len, given_pairs.values()))
    bucket_count = runner.count_tasks(pair_count * RECORDS_PER_PAIR * records.bytes_per_record)
    exchange = Exchange(runner.workspace, "pairs", len(generators) + len(given_pairs), bucket_count)
    runner.run_tasks(partial(_scatter_generated_pairs, exchange), range(len(generators)), generators)
    for writer_index, (origin, pairs) in enumerate(given_pairs.items(), len(generators)):
        _scatter_pairs(exchange, writer_index, pairs, origin)
    return exchange


def _scatter_pairs(exchange: Exchange, writer_index: int, pairs: Pairs, origin: PairOrigin) -> None:
    rows = pairs.to_frame().cast(pl.Int32).with_columns(origin=pl.lit(origin.value, pl.UInt8))
    exchange.scatter_rows(writer_index, rows, pairs.left % exchange.bucket_count)


def _scatter_generated_pairs(exchange: Exchange, writer_index: int, generate: Callable[[], Pairs]) -> None:
    _scatter_pairs(exchange, writer_index, generate(), PairOrigin.SEARCHED)


def _store_blocks(
    runner: TaskRunner, records: PartitionedRecords, rules: Sequence[Searcher]
) -> tuple[list[int], list[Callable[[], Pairs]]]:
    """Return each rule's pair count, and generators of bounded size. Those of a bucket split its large blocks."""
    if not rules:
        return [], []
    # All records have the empty key.
    entries = KeyEntries.shuffle(runner, records, [getattr(rule, "key", []) for rule in rules])
    size_limits, buckets = (
        [getattr(rule, "largest_block", None) for rule in rules],
        range(entries.exchange.bucket_count),
    )
    counts_by_bucket = runner.run_tasks(partial(_store_bucket_blocks, entries, size_limits), buckets)
    entries.exchange.delete()
    generators: list[Callable[[], Pairs]] = []
    for bucket_index, pair_counts in enumerate(counts_by_bucket):
        slice_count = ceil(sum(pair_counts) * PAIR_BYTES / runner.partition_bytes)
        generators += [
            partial(_generate_block_pairs, records, bucket_index, i, slice_count) for i in range(slice_count)
        ]
    return np.sum(counts_by_bucket, axis=0).tolist(), generators


def _store_bucket_blocks(entries: KeyEntries, size_limits: list[int | None], bucket_index: int) -> list[int]:
    frames, pair_counts, block_count = [], [], 0
    for blocks, size_limit in zip(entries.build_blocks(bucket_index), size_limits, strict=True):
        blocks = blocks.filter_by_size(size_limit)
        block_indices, members = blocks.list_entries()
        frames.append(pl.DataFrame({"block": block_indices + block_count, "record": members}))
        pair_counts.append(int(blocks.pair_counts.sum()))
        block_count += len(blocks.sizes)
    entries.exchange.workspace.write_frame(f"blocks-{bucket_index}", pl.concat(frames))
    return pair_counts


def _generate_block_pairs(records: PartitionedRecords, bucket_index: int, slice_index: int, slice_count: int) -> Pairs:
    columns = (column.to_numpy() for column in records.workspace.read_frame(f"blocks-{bucket_index}"))
    return Blocks.from_codes(records.pair_space, *columns).generate_pairs(slice_index, slice_count)


def _load_rule_records(records: PartitionedRecords, rule: Searcher) -> EncodedRecords:
    """Load the fields that `rule` reads, for all records."""
    names = set(rule.field_names or (field.name for field in records.fields))
    names |= {name for field in records.fields if field.swap_with for name in (field.name, field.swap_with)}
    fields = [field for field in records.fields if field.name in names]
    return records.select_fields(fields).read_all(records.workspace.read_array(RANK_FILE_NAME))


def _count_rule_pairs(records: PartitionedRecords, rule: Searcher) -> int:
    return rule.count(_load_rule_records(records, rule))


def _generate_rule_pairs(records: PartitionedRecords, rule: Searcher) -> Pairs:
    encoded = _load_rule_records(records, rule)
    return encoded.restore_record_order(rule.pairs(encoded.canonical))
