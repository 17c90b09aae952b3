"""Blocking by partition: the records are shuffled by the hash of their key, so each block is in one bucket."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from linkage.engine.arrays import find_first_occurrences
from linkage.engine.autoconfig.key_counts import PairCounts, count_block_pairs
from linkage.engine.comparing.fields import Field
from linkage.engine.data.blocks import Blocks
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.partitioned.records import PartitionedRecords
from linkage.engine.partitioned.runner import TaskRunner
from linkage.engine.partitioned.sources import Partition
from linkage.engine.partitioned.workspace import Exchange
from linkage.engine.searching.keys import KeyPart, compute_key_entries, hash_keys

ENTRY_BYTES = 12


@dataclass(frozen=True)
class KeyEntries:
    """The key index, key hash and record index of each record, for several keys."""

    exchange: Exchange
    pair_space: PairSpace
    key_count: int

    @classmethod
    def shuffle(cls, runner: TaskRunner, records: PartitionedRecords, keys: Sequence[list[KeyPart]]) -> Self:
        bucket_count = runner.count_tasks(len(keys) * records.pair_space.record_count * ENTRY_BYTES)
        exchange = Exchange(runner.workspace, "key-entries", len(records.partitions), bucket_count)
        runner.run_tasks(
            partial(_write_entries, records, keys, exchange), range(exchange.writer_count), records.partitions
        )
        return cls(exchange, records.pair_space, len(keys))

    def build_blocks(self, bucket_index: int) -> Iterator[Blocks]:
        """Yield the bucket's blocks for each key."""
        entries = self.exchange.read_bucket(bucket_index).partition_by("key", as_dict=True, maintain_order=False)
        empty = pl.DataFrame(schema={"hash": pl.Int64, "record": pl.Int32})
        for key_index in range(self.key_count):
            rows = entries.get((key_index,), empty)
            codes = find_first_occurrences(rows["hash"].to_numpy().view(np.uint64))
            yield Blocks.from_codes(self.pair_space, codes, rows["record"].to_numpy())


def _write_entries(
    records: PartitionedRecords,
    keys: Sequence[list[KeyPart]],
    exchange: Exchange,
    writer_index: int,
    partition: Partition,
) -> None:
    encoded, frames = records.read_partition(partition), []
    for key_index, key in enumerate(keys):
        hashes, row_indices = compute_key_entries(encoded, key, hash_keys)
        row_indices = np.arange(len(hashes), dtype=np.int32) if row_indices is None else row_indices
        entries = pl.DataFrame({"hash": hashes, "record": row_indices + partition.start}).filter(hashes >= 0)
        frames.append(entries.with_columns(key=pl.lit(key_index, pl.Int16)))
    entries = pl.concat(frames)
    exchange.scatter_rows(writer_index, entries, (entries["hash"].to_numpy() >> 32) % exchange.bucket_count)


def count_key_pairs(
    runner: TaskRunner, records: PartitionedRecords, fields: Sequence[Field], keys: Sequence[list[KeyPart]]
) -> list[PairCounts]:
    entries = KeyEntries.shuffle(runner, records.select_fields(fields), keys)
    counts_by_bucket = runner.run_tasks(partial(_count_bucket_pairs, entries), range(entries.exchange.bucket_count))
    entries.exchange.delete()
    return [
        {limit: sum(counts[limit] for counts in key_counts) for limit in key_counts[0]}
        for key_counts in zip(*counts_by_bucket, strict=True)
    ]


def _count_bucket_pairs(entries: KeyEntries, bucket_index: int) -> list[PairCounts]:
    return list(map(count_block_pairs, entries.build_blocks(bucket_index)))
