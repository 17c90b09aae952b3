"""Comparators for names and addresses: the name matcher's entity types, given names and streets."""

from typing import ClassVar, Literal

import numpy as np
import polars as pl
from rapidfuzz.distance import OSA, Prefix

from linkage.engine.arrays import BoolArray, FloatArray, IntArray
from linkage.engine.comparing.comparator import Comparator, apply_scorer
from linkage.engine.data.columns import EncodedColumn
from linkage.engine.data.pairs import Pairs
from linkage.engine.text.letter_masks import compute_letter_masks
from linkage.engine.text.nicknames import load_nicknames


class NameMatcherComparator(Comparator):
    entity_type: ClassVar[str]
    levels = (0, 0.02, 0.1, 0.25, 0.5, 0.8, 0.95)

    def distances(self, column: EncodedColumn, left: IntArray, right: IntArray) -> FloatArray:
        # The matcher loads word lists and a model, which most runs do not need.
        from linkage.engine.names.config import EntityType
        from linkage.engine.names.matcher import Matcher

        packed_pairs = np.minimum(left, right).astype(np.int64) << 32 | np.maximum(left, right)
        packed_pairs, inverse = np.unique(packed_pairs, return_inverse=True)
        pairs = pl.DataFrame(
            {"name1": column.values[packed_pairs >> 32], "name2": column.values[packed_pairs & (2**32 - 1)]}
        )
        scores = Matcher(EntityType(self.entity_type)).score(pairs)["score"].to_numpy()
        return (1 - scores).astype(np.float32)[inverse]


class Person(NameMatcherComparator):
    """Full names of people: spelling, nicknames, initials, titles, and parts that are missing or reordered. Slow."""

    method: Literal["person"] = "person"
    entity_type = "PERSON"


class Organisation(NameMatcherComparator):
    """Names of organisations: legal forms, acronyms, abbreviations and translated words. Slow."""

    method: Literal["organisation"] = "organisation"
    entity_type = "ORGANIZATION"


class Place(NameMatcherComparator):
    """Names of places: spelling, other languages' names, and generic words such as Mount or City. Slow."""

    method: Literal["place"] = "place"
    entity_type = "LOCATION"


class Address(NameMatcherComparator):
    """Whole addresses: abbreviations and units, where another house number or state is a conflict. Slow."""

    method: Literal["address"] = "address"
    entity_type = "ADDRESS"


SHORT_FORM_DISTANCE, INITIAL_DISTANCE = 0.3, 0.45


def find_nickname_pairs(values: pl.Series) -> pl.Series:
    """Return the packed code pairs in which one value is a nickname of the other."""
    codes = values.to_frame("value").with_row_index("code")
    nickname_pairs = (
        load_nicknames().join(codes, left_on="name", right_on="value").join(codes, left_on="short", right_on="value")
    )
    return pl.Series(
        Pairs.from_unordered(nickname_pairs["code"].to_numpy(), nickname_pairs["code_right"].to_numpy()).packed
    )


class GivenNames(Comparator):
    """Given names: typing errors, and also nicknames, shortened names and initials."""

    method: Literal["given_names"] = "given_names"

    def distances(self, column: EncodedColumn, left: IntArray, right: IntArray) -> FloatArray:
        left_values, right_values = pl.lit(column.values.gather(left)), pl.lit(column.values.gather(right))
        is_prefix = (
            pl.select(left_values.str.starts_with(right_values) | right_values.str.starts_with(left_values))
            .to_series()
            .to_numpy()
        )
        is_initial = np.minimum(column.value_lengths[left], column.value_lengths[right]) == 1
        is_nickname = pl.Series(Pairs.from_unordered(left, right).packed).is_in(
            pl.Series(column.computed(find_nickname_pairs)).implode()
        )
        variant_distances = np.select(
            [is_nickname.to_numpy(), is_prefix & is_initial, is_prefix],
            [SHORT_FORM_DISTANCE, INITIAL_DISTANCE, SHORT_FORM_DISTANCE],
            1,
        )
        return np.minimum(apply_scorer(OSA.normalized_distance, column, left, right), variant_distances)

    def mark_possibly_close(
        self, column: EncodedColumn, left: IntArray, right: IntArray, max_distance: float
    ) -> BoolArray:
        """Each letter that only one of two names has needs an edit."""
        if max_distance >= SHORT_FORM_DISTANCE:
            return super().mark_possibly_close(column, left, right, max_distance)
        masks, lengths = column.computed(compute_letter_masks), column.value_lengths
        unshared_counts = np.bitwise_count(masks[left] & ~masks[right]), np.bitwise_count(masks[right] & ~masks[left])
        return np.maximum(*unshared_counts) <= max_distance * np.maximum(lengths[left], lengths[right])


ADDED_SUFFIX_DISTANCE, MISTYPED_NUMBER_DISTANCE, DIFFERENT_NUMBER_DISTANCE = 0.13, 0.3, 0.6


def extract_house_numbers(values: pl.Series) -> pl.Series:
    return values.str.extract(r"[0-9]{1,9}", 0).cast(pl.Int32).fill_null(-1)


def extract_unit_hashes(values: pl.Series) -> pl.Series:
    """Hash the designator after a unit word, such as 4a in “apt 4a”, or return 0."""
    units = values.str.extract(r"\b(?:apt|apartment|ste|suite|unit|flat|rm|room) ([a-z]?[0-9]+[a-z]?|[a-z])\b")
    return units.hash() * units.is_not_null()


def hash_street_names(values: pl.Series) -> pl.Series:
    return values.str.replace(r"\d+", "").str.replace_all(" ", "", literal=True).hash()


class Streets(Comparator):
    """Street addresses: typing errors, where another house or flat number counts for much and an added floor little."""

    method: Literal["streets"] = "streets"

    def distances(self, column: EncodedColumn, left: IntArray, right: IntArray) -> FloatArray:
        house_numbers, street_hashes = column.computed(extract_house_numbers), column.computed(hash_street_names)
        has_numbers = (house_numbers[left] >= 0) & (house_numbers[right] >= 0)
        has_different_number = has_numbers & (house_numbers[left] != house_numbers[right])
        # Most pairs differ in both house number and street name. Their distance is 1, with no edit distance computed.
        rows = np.flatnonzero(~has_different_number | (street_hashes[left] == street_hashes[right]))
        left, right, lengths = left[rows], right[rows], column.value_lengths
        edit_counts = apply_scorer(OSA.distance, column, left, right)
        normalized_edit_distances = edit_counts / np.maximum(lengths[left], lengths[right])
        prefix_lengths = apply_scorer(Prefix.similarity, column, left, right)
        is_extension = prefix_lengths >= np.maximum(0.75 * np.minimum(lengths[left], lengths[right]), 8)
        distances = np.ones(len(has_numbers))
        distances[rows] = np.select(
            [has_different_number[rows], has_numbers[rows]],
            [
                np.where(edit_counts == 1, MISTYPED_NUMBER_DISTANCE, DIFFERENT_NUMBER_DISTANCE),
                np.minimum(0.7 * normalized_edit_distances, np.where(is_extension, ADDED_SUFFIX_DISTANCE, 1)),
            ],
            normalized_edit_distances,
        )
        units = column.computed(extract_unit_hashes)
        other_unit_rows = rows[(units[left] != units[right]) & (units[left] > 0) & (units[right] > 0)]
        distances[other_unit_rows] = np.maximum(distances[other_unit_rows], DIFFERENT_NUMBER_DISTANCE)
        return distances
