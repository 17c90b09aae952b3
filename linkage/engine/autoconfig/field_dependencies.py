"""Infers which fields are uninformative, which are swapped, and which are correlated among non-matches."""

from itertools import combinations, islice

import numpy as np
import polars as pl

from linkage.engine.arrays import FloatArray, IntArray
from linkage.engine.autoconfig.field_statistics import compute_collision_probability, compute_information_content
from linkage.engine.autoconfig.incidental_fields import drop_incidental_fields
from linkage.engine.autoconfig.type_inference import sample_row_indices
from linkage.engine.comparing.fields import Field
from linkage.engine.data.blocks import Blocks
from linkage.engine.data.columns import EncodedColumn
from linkage.engine.data.record_sample import SampledRecords
from linkage.engine.data.records import EncodedRecords
from linkage.engine.preprocessing.encoding import unify_values

SAMPLE_SIZE, MAX_FIELD_COUNT = 20_000, 16
HOUSEHOLD_TYPES = ("address", "phone", "postcode", "place")
# A field depends only on fields before it, so independent types come first.
TYPE_ORDER = [
    "given_name",
    "date",
    "year",
    "code",
    "organisation",
    "text",
    *HOUSEHOLD_TYPES,
    "surname",
    "name",
    "person",
    "email",
    "coordinates",
    "number",
    "country",
    "category",
    "sex",
    "name_suffix",
]


def is_informative(sample: SampledRecords, field: Field) -> bool:
    """Return False for a constant, a sequence such as a row number, or a code that no two records share."""
    records = sample.records.without_surplus
    column = records[field.name]
    if len(column.values) < 2:
        return False
    if field.type not in ("code", "number", "postcode"):
        return True
    numbers = column.values.cast(pl.Float64, strict=False).drop_nulls().to_numpy()
    numbers = numbers[np.isfinite(numbers)]
    return not is_sequence(sample, numbers) and bool(
        Blocks.from_codes(records.pair_space, column.representative_codes).pair_counts.any()
    )


def is_sequence(sample: SampledRecords, distinct_numbers: FloatArray) -> bool:
    """Whether the numbers are consecutive and as many as the first source's records, as far as the sample shows."""
    if len(distinct_numbers) < max(sample.records.pair_space.record_counts[0], 1):
        return False
    span = np.ptp(distinct_numbers) + 1
    if sample.is_complete:
        return bool(span == len(distinct_numbers))
    return bool(span <= sample.pair_space.record_count and (distinct_numbers % 1 == 0).all())


def find_swappable_fields(records: EncodedRecords, fields: list[Field]) -> dict[str, str]:
    """Return the two name fields whose values are most often transposed, defaulting to given name and surname."""
    swaps: dict[str, str] = {}
    max_swap_count = 1
    for left, right in combinations([field for field in fields if field.type in ("given_name", "surname", "name")], 2):
        if {left.type, right.type} == {"given_name", "surname"} and not swaps:
            swaps = {left.name: right.name}
        left_codes, right_codes = (
            column.codes.astype(np.int64) for column in unify_values(records[left.name], records[right.name])
        )
        rows = np.flatnonzero((left_codes >= 0) & (right_codes >= 0) & (left_codes != right_codes))
        is_swapped = pl.Series((right_codes << 32 | left_codes)[rows[:SAMPLE_SIZE]]).is_in(
            pl.Series((left_codes << 32 | right_codes)[rows]).implode()
        )
        if is_swapped.sum() > max_swap_count:
            swaps, max_swap_count = {left.name: right.name}, int(is_swapped.sum())
    return swaps


def is_substring_field(wholes: list[str | None], parts: list[str | None]) -> bool:
    rows = ((whole, part) for whole, part in zip(wholes, parts, strict=True) if whole is not None and part is not None)
    is_contained = [part in whole for whole, part in islice(rows, 500) if len(part) > 2]
    return sum(is_contained) > 0.3 * len(is_contained)


def count_agreeing_pairs(codes: IntArray) -> float:
    """Return the number of record pairs with equal `codes`."""
    counts = np.unique_counts(codes).counts
    return float(counts @ (counts - 1) / 2)


def predicts_agreement(left: IntArray, right: IntArray) -> bool:
    """Return whether chance agreement on the codes `left` raises the probability of that on `right` by over 0.25."""
    is_included = (left >= 0) & (right >= 0)
    values, counts = np.unique_counts(left[is_included])
    # The most frequent value may be that of one large entity, whose records agree on everything.
    if len(values) > 10:
        is_included &= left != values[counts == counts.max()].min()
    left, right = left[is_included], right[is_included]
    row_count = len(left)
    if (left_agreement_count := count_agreeing_pairs(left)) <= 5 * row_count:
        return False
    conditional_probability = count_agreeing_pairs(left.astype(np.int64) << 32 | right) / left_agreement_count
    marginal_probability = count_agreeing_pairs(right) / (row_count * (row_count - 1) / 2)
    return conditional_probability > marginal_probability + 0.25


def infer_field_dependencies(sample: SampledRecords, fields: list[Field]) -> list[Field]:
    """Return the informative fields in topological order, with `depends_on` and `swap_with` set."""
    records = sample.records.without_surplus
    fields = [field for field in fields if is_informative(sample, field)] or fields
    fields = drop_incidental_fields(records, fields)
    fields = sorted(fields, key=lambda field: -compute_information_content(records, field.name))[:MAX_FIELD_COUNT]
    rows = sample_row_indices(records.pair_space.record_count, SAMPLE_SIZE)
    codes = {field.name: records[field.name].representative_codes[rows] for field in fields}
    cells = {
        name: EncodedColumn(field_codes[:2000], records[name].single_values.values).decode_cells().to_list()
        for name, field_codes in codes.items()
    }
    containments = {
        (whole.name, part.name)
        for whole in fields
        for part in fields
        if whole != part and is_substring_field(cells[whole.name], cells[part.name])
    }

    def get_sort_key(field: Field) -> tuple[float, ...]:
        contained_field_count = sum(whole == field.name for whole, _ in containments)
        return (
            contained_field_count,
            TYPE_ORDER.index(field.type),
            compute_collision_probability(records, field.name),
        )

    fields = sorted(fields, key=get_sort_key)
    household_types = (
        (*HOUSEHOLD_TYPES, "surname", "name")
        if any(field.type == "given_name" for field in fields)
        else HOUSEHOLD_TYPES
    )

    def is_dependent(field: Field, previous_field: Field) -> bool:
        if field.part == "whole" and any(
            set(field.get_source_columns(index)) & set(previous_field.get_source_columns(index))
            for index in range(max(len(field.source_columns), 1))
        ):
            return True
        return (field.type in household_types and previous_field.type in HOUSEHOLD_TYPES) or any(
            names in containments or predicts_agreement(codes[names[0]], codes[names[1]])
            for names in ((field.name, previous_field.name), (previous_field.name, field.name))
        )

    swaps = find_swappable_fields(records, fields)
    return [
        field.model_copy(
            update={
                "depends_on": [
                    previous_field.name for previous_field in fields[:index] if is_dependent(field, previous_field)
                ],
                "swap_with": swaps.get(field.name),
            }
        )
        for index, field in enumerate(fields)
    ]
