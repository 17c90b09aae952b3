"""The candidates are the union of the pairs of all blocking rules."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from linkage.engine.arrays import BoolArray
from linkage.engine.data.duplicates import pair_exact_duplicates
from linkage.engine.data.pairs import Pairs
from linkage.engine.data.records import EncodedRecords
from linkage.engine.errors import InputError
from linkage.engine.parallel import parallel_map
from linkage.engine.searching.searcher import BlockSummary, DeferredPairs, Searcher

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class BlockingRulePreview:
    """A rule's title, pair count and largest blocks, under their stored names."""

    title: str
    pairs: int
    largest_blocks: list[BlockSummary]


def generate_candidates(
    records: EncodedRecords,
    rules: Sequence[Searcher],
    pair_budget: int | None = None,
    is_changed: BoolArray | None = None,
) -> Pairs:
    """Return the sorted candidates. With `is_changed`, return only those with a changed record."""
    # The threads would otherwise each compute the cached property.
    canonical = records.canonical if any(rule.depends_on_row_order for rule in rules) else records

    def defer_rule_pairs(rule: Searcher) -> DeferredPairs:
        if not rule.depends_on_row_order:
            return rule.defer_pairs(records, is_changed)
        deferred = rule.defer_pairs(canonical, None if is_changed is None else is_changed[records.canonical_order])
        return DeferredPairs(deferred.pair_count, lambda: records.restore_record_order(deferred.generate_pairs()))

    deferred_pairs = list(parallel_map(defer_rule_pairs, rules))
    pair_counts = [deferred.pair_count for deferred in deferred_pairs]
    logger.debug("The blocking rules generate at most %s pairs", pair_counts)
    check_pair_budget(rules, pair_counts, pair_budget or get_default_pair_budget(records.pair_space.record_count))

    def select_pairs(pairs: Pairs) -> Pairs:
        return pairs if is_changed is None else pairs.filter_by_records(is_changed)

    rule_pairs = parallel_map(lambda deferred: select_pairs(deferred.generate_pairs()), deferred_pairs)
    duplicate_pairs = pair_exact_duplicates(records.duplicate_blocks, records.record_ranks)
    return Pairs.union([*rule_pairs, select_pairs(duplicate_pairs)])


def get_default_pair_budget(record_count: int) -> int:
    return max(5_000_000, 20 * record_count)


def check_pair_budget(rules: Sequence[Searcher], pair_counts: list[int], pair_budget: int) -> None:
    if sum(pair_counts) > pair_budget:
        index = pair_counts.index(max(pair_counts))
        raise InputError(
            f"Searching would propose {sum(pair_counts):,} pairs, and the pair budget is {pair_budget:,}. "
            f"Rule {index + 1}, {rules[index].title}, proposes {pair_counts[index]:,} of them. "
            "Make that rule narrower, or raise the budget."
        )


def preview_blocking_rules(records: EncodedRecords, rules: Sequence[Searcher]) -> list[BlockingRulePreview]:
    def preview_rule(rule: Searcher) -> BlockingRulePreview:
        return BlockingRulePreview(rule.title, rule.count(records), rule.find_largest_blocks(records))

    return list(parallel_map(preview_rule, rules))
