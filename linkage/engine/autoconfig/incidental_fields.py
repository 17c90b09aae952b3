"""Finds the fields that describe the row rather than the entity, such as a time stamp or a batch.

Such a field is no more similar than chance among the pairs that share a rare value of any other field.
"""

import numpy as np
import polars as pl

from linkage.engine.arrays import FloatArray, IntArray, remap_codes
from linkage.engine.autoconfig.field_statistics import compute_collision_probability, compute_year_spread
from linkage.engine.comparing.distances import compute_distances
from linkage.engine.comparing.fields import Field
from linkage.engine.data.blocks import Blocks
from linkage.engine.data.columns import EncodedColumn
from linkage.engine.data.pairs import Pairs
from linkage.engine.data.records import EncodedRecords

MIN_PROBE_PAIRS, MAX_PROBE_PAIRS, RANDOM_PAIR_COUNT = 50, 1_500, 4_000
# The log likelihood ratio, and the ratio of agreement rates, from which two fields count as associated.
MIN_LOG_LIKELIHOOD_RATIO, MIN_LIFT = 11, 1.3
# Fields of other types are retained even in a table without duplicates, where they alone separate relatives.
INCIDENTAL_TYPES = ("date", "year", "number", "name", "category")
MIN_BIRTH_YEAR_SPREAD, MIN_CATEGORY_COLLISION_PROBABILITY = 12, 0.01
# No field is dropped if a record would then equal more than this many others, on average.
MAX_MEAN_COPY_COUNT = 3


def drop_incidental_fields(records: EncodedRecords, fields: list[Field]) -> list[Field]:
    suspected_fields = [field for field in fields if _may_be_incidental(records, field)]
    if not suspected_fields or len(fields) == 1 or not records.pair_space.pair_count:
        return fields
    probe_pairs = {field.name: _select_probe_pairs(records, field) for field in fields}
    all_records = Blocks.from_codes(records.pair_space, np.zeros(records.pair_space.record_count, np.int32))
    random_pairs = all_records.sample_pairs(RANDOM_PAIR_COUNT, np.random.default_rng(0))

    def is_associated(field: Field) -> bool:
        column, collision_probability = records[field.name], compute_collision_probability(records, field.name)

        def compare_pairs(pairs: Pairs) -> FloatArray:
            distances = compute_distances(field, column, column.codes[pairs.left], column.codes[pairs.right])
            return distances[~np.isnan(distances)]

        random_distances = compare_pairs(random_pairs)
        return any(
            _is_closer_than_chance(compare_pairs(pairs), random_distances, collision_probability)
            for name, pairs in probe_pairs.items()
            if name != field.name
        )

    retained_fields = [field for field in fields if field not in suspected_fields or is_associated(field)]
    if len(retained_fields) == len(fields) or sum(len(probe_pairs[f.name]) for f in retained_fields) < MIN_PROBE_PAIRS:
        return fields
    codes = pl.DataFrame({field.name: records[field.name].codes for field in retained_fields})
    group_sizes = codes.filter(pl.max_horizontal(pl.all()) >= 0).hash_rows().unique_counts().to_numpy().astype(float)
    return retained_fields if group_sizes @ (group_sizes - 1) <= MAX_MEAN_COPY_COUNT * group_sizes.sum() else fields


def _may_be_incidental(records: EncodedRecords, field: Field) -> bool:
    column = records[field.name]
    if column.value_frequencies.sum() < records.pair_space.record_count / 2:
        return False
    if field.type == "code":
        return compute_collision_probability(records, field.name) > MIN_CATEGORY_COLLISION_PROBABILITY
    if field.type in ("date", "year"):
        return compute_year_spread(column.values) <= MIN_BIRTH_YEAR_SPREAD
    return field.type in INCIDENTAL_TYPES


def _select_probe_pairs(records: EncodedRecords, field: Field) -> Pairs:
    """Return one pair for each of the field's rarest shared values or words. Many of these pairs are matches."""
    column = records[field.name]
    codes = (
        _encode_rarest_shared_words(column) if field.type in ("text", "organisation") else column.representative_codes
    )
    blocks = Blocks.from_codes(records.pair_space, codes)
    blocks = blocks[blocks.pair_counts > 0]
    selected = np.argsort(blocks.sizes, kind="stable")[:MAX_PROBE_PAIRS]
    starts = blocks.starts[selected]
    return Pairs(blocks.members[starts], blocks.members[starts + blocks.sizes[selected] - 1])


def _encode_rarest_shared_words(column: EncodedColumn) -> IntArray:
    """Return, for each record, a code for the rarest word that it shares with another record, or -1."""
    shared_words = column.word_frequencies.filter(pl.col("record_count") > 1).sort("record_count", "word")
    rarest_words = (
        column.values.str.split(" ")
        .to_frame("word")
        .with_row_index("value")
        .explode("word")
        .join(shared_words.with_row_index("code"), on="word")
        .group_by("value")
        .agg(pl.col("code").min())
    )
    codes = np.full(len(column.values), -1, np.int32)
    codes[rarest_words["value"].to_numpy()] = rarest_words["code"].to_numpy()
    return remap_codes(column.codes, codes)


def _is_closer_than_chance(distances: FloatArray, random_distances: FloatArray, collision_probability: float) -> bool:
    """Apply a binomial likelihood-ratio test to equality, and to two low quantiles of `random_distances`."""
    if not len(distances) or not len(random_distances):
        return False
    for limit in (0, *np.quantile(random_distances, [0.03, 0.2], method="lower")):
        expected = np.clip(max(np.mean(random_distances <= limit), collision_probability), 1e-6, 1 - 1e-6)
        observed = min(np.mean(distances <= limit), 1 - 1e-6)
        if observed > min(MIN_LIFT * expected, (1 + expected) / 2):
            rates, expected_rates = np.array([observed, 1 - observed]), np.array([expected, 1 - expected])
            if len(distances) * rates @ np.log(rates / expected_rates) > MIN_LOG_LIKELIHOOD_RATIO:
                return True
    return False
