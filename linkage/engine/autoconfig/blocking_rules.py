"""Selects blocking rules under a pair budget."""

from collections.abc import Iterable
from itertools import combinations
from math import ceil

import numpy as np

from linkage.engine.autoconfig.field_selection import UNMATCHED_FIELD_NAME
from linkage.engine.autoconfig.field_statistics import compute_information_content
from linkage.engine.autoconfig.key_counts import BLOCK_SIZE_LIMITS, KeyPairCounter, PairCounts
from linkage.engine.comparing.fields import Field
from linkage.engine.data.records import EncodedRecords
from linkage.engine.searching.blocking import AllPairs, Hashing
from linkage.engine.searching.candidates import get_default_pair_budget
from linkage.engine.searching.keys import KeyPart
from linkage.engine.searching.nearest import Nearest
from linkage.engine.searching.searcher import Searcher
from linkage.engine.searching.sorted_neighbourhood import SortedNeighbourhood

MAX_EXHAUSTIVE_PAIR_COUNT, MAX_SMALL_RECORD_COUNT = 20_000, 10_000
MAX_KEY_FIELD_COUNT = 8
RECORD_NEIGHBOUR_COUNT = 10
# Within one source, an entity may have many more records than RECORD_NEIGHBOUR_COUNT.
TITLE_NEIGHBOUR_COUNT, LINKAGE_TITLE_NEIGHBOUR_COUNT, MIN_TITLE_SIMILARITY = 40, 5, 0.4
MAX_TITLE_FIELD_COUNT, TYPICAL_TITLE_LENGTH = 2, 40
NUMBER_WINDOW = 6
# A key is skipped if its block size limit would retain less than this fraction of its pairs.
MIN_RETAINED_FRACTION = 0.05
# What one rule may generate at any table size. Keys become less selective as a table grows.
MIN_RULE_PAIRS_PER_RECORD = 0.8
# A sample that underrepresents a large entity underestimates the pairs of every key, so these errors do not cancel.
SAMPLED_BUDGET_FRACTION = 0.8


def compute_target_pair_count(record_count: int) -> int:
    return min(150 * record_count, 2_000_000) + 6 * record_count


def select_hashing_rules(counter: KeyPairCounter, field_names: list[str], remaining_budget: int) -> list[Hashing]:
    """Greedily select the most selective keys of one or two fields: their pairs are the most likely to match."""
    record_count = counter.sample.pair_space.record_count
    budget_share = max(remaining_budget // 10, int(MIN_RULE_PAIRS_PER_RECORD * record_count))
    max_rule_pair_count = min(budget_share, min(300_000, 5 * record_count) + record_count)
    exact_duplicate_pair_count = counter.duplicate_pair_count

    def count_key_pairs(keys: Iterable[tuple[str, ...]]) -> list[tuple[list[KeyPart], PairCounts]]:
        parts = [[KeyPart(field=name) for name in key] for key in keys]
        limited_range = max_rule_pair_count, max_rule_pair_count / MIN_RETAINED_FRACTION
        return list(zip(parts, counter.count_pairs(parts, *limited_range), strict=True))

    single_field_keys = count_key_pairs(combinations(field_names, 1))
    unselective_fields = [
        key[0].field for key, pair_counts in single_field_keys if pair_counts[None] > max_rule_pair_count
    ]
    rules = []
    counted_keys = single_field_keys + count_key_pairs(combinations(unselective_fields, 2))
    for key, pair_counts in sorted(counted_keys, key=lambda counted_key: counted_key[1][None]):
        rule_budget = min(max_rule_pair_count, remaining_budget)
        feasible_limits = [limit for limit, pair_count in pair_counts.items() if pair_count <= rule_budget]
        reference_count = max(pair_counts[None] - exact_duplicate_pair_count, pair_counts.get(BLOCK_SIZE_LIMITS[0], 0))
        if feasible_limits and pair_counts[feasible_limits[0]] > MIN_RETAINED_FRACTION * reference_count:
            rules.append(Hashing(key=key, largest_block=feasible_limits[0]))
            remaining_budget -= pair_counts[feasible_limits[0]]
    return rules


def infer_blocking_rules(counter: KeyPairCounter, fields: list[Field], budget: int | None) -> list[Searcher]:
    records, space = counter.sample.records, counter.sample.pair_space
    if space.pair_count <= min(MAX_EXHAUSTIVE_PAIR_COUNT, budget or MAX_EXHAUSTIVE_PAIR_COUNT):
        return [AllPairs()]
    usable_fraction = SAMPLED_BUDGET_FRACTION if records.pair_space.record_count < space.record_count else 1
    usable_budget = int(usable_fraction * (budget or get_default_pair_budget(space.record_count)))
    remaining_budget = min(compute_target_pair_count(space.record_count), usable_budget)
    information = {field.name: compute_information_content(records, field.name) for field in fields}
    fields = sorted(fields, key=lambda field: -information[field.name])
    key_fields = [field for field in fields if field.name != UNMATCHED_FIELD_NAME][:MAX_KEY_FIELD_COUNT] or fields
    key_names = [field.name for field in key_fields]
    rules: list[Searcher] = []

    def count_unspent_pairs() -> int:
        # These rules generate a fixed number of pairs per record.
        sampled_count = sum(rule.count(records) for rule in rules)
        return remaining_budget - ceil(sampled_count * space.record_count / records.pair_space.record_count)

    def get_affordable_count(max_count: int, budget_fraction: float) -> int:
        return min(max_count, int(count_unspent_pairs() * budget_fraction / space.record_count))

    title_names = _select_title_fields(records, key_fields, information)
    if title_names or len(key_names) < 3 or space.record_count <= MAX_SMALL_RECORD_COUNT:
        names = [field.name for field in fields if field in key_fields or field.name == UNMATCHED_FIELD_NAME]
        rules.append(Nearest(fields=names, k=max(1, get_affordable_count(RECORD_NEIGHBOUR_COUNT, 0.5))))
    max_title_count = TITLE_NEIGHBOUR_COUNT if space.coalesced.source_count == 1 else LINKAGE_TITLE_NEIGHBOUR_COUNT
    for name in title_names:
        k = get_affordable_count(max_title_count, 0.25)
        if k > (RECORD_NEIGHBOUR_COUNT if len(fields) == 1 else 0):
            rules.append(Nearest(fields=[name], k=k, least_similarity=MIN_TITLE_SIMILARITY))
    # With few fields, close numbers matter, and they share no key.
    number_names = [field.name for field in key_fields[:3] if field.type in ("number", "coordinates")]
    if number_names and len(key_fields) < 5 and get_affordable_count(NUMBER_WINDOW, 0.5) == NUMBER_WINDOW:
        number = KeyPart(field=number_names[0])
        # Among the records whose titles start alike, a window spans a much wider range of numbers.
        keys = [[number], *([KeyPart(field=name, part="prefix"), number] for name in title_names[:1])]
        rules.append(SortedNeighbourhood(keys=keys, window=NUMBER_WINDOW))
    rules += select_hashing_rules(counter, key_names, count_unspent_pairs())
    return rules or [Nearest(fields=key_names, k=1)]


def _select_title_fields(records: EncodedRecords, fields: list[Field], information: dict[str, float]) -> list[str]:
    """Return the text fields that are most like a name or a title: informative, and not long."""
    lengths = {
        field.name: records[field.name].single_values.value_lengths.mean()
        for field in fields
        if field.type in ("text", "person", "organisation") and len(records[field.name].values)
    }
    scores = {
        name: information[name] - 2.5 * np.log(max(length, TYPICAL_TITLE_LENGTH)) for name, length in lengths.items()
    }
    return sorted(scores, key=lambda name: -scores[name])[:MAX_TITLE_FIELD_COUNT]
