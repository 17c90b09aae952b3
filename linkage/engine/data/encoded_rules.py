"""Hard rules with the values that they read, as integer codes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from linkage.engine.arrays import BoolArray, IntArray, find_first_occurrences
from linkage.engine.data.blocks import Blocks
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Pairs
from linkage.engine.data.rules import Rule

NO_RULE = -1
# In a larger group of equal records, each is paired with only a few, which still makes the group one entity.
MAX_EXHAUSTIVE_GROUP_SIZE, PARTNERS_PER_RECORD = 50, 2


@dataclass(frozen=True, eq=False)
class EncodedRule:
    rule: Rule
    codes: Sequence[IntArray]
    """For each of `rule.names`, a column per record with the codes of its values, padded with -1."""

    def mark_pairs(self, pairs: Pairs) -> BoolArray:
        """Mark the pairs that it applies to. Equal records share a value; different ones have values, none shared."""
        is_applicable = np.ones(len(pairs), bool)
        for codes in self.codes:
            is_equal = _mark_shared_values(codes, pairs)
            is_present = (codes[0, pairs.left] >= 0) & (codes[0, pairs.right] >= 0)
            is_applicable &= is_equal if self.rule.is_match else is_present & ~is_equal
        return is_applicable

    @cached_property
    def representatives(self) -> IntArray:
        """For each record, the first one with the same values, or -1 if it lacks a field."""
        first_indices = _find_first_equal_columns(np.vstack(self.codes))
        return np.where(np.all([codes[0] >= 0 for codes in self.codes], axis=0), first_indices, -1)

    def list_keys(self) -> tuple[IntArray, IntArray]:
        """Return the record index and the codes, as a column, of every combination of one value per field."""
        record_indices = np.arange(self.codes[0].shape[1], dtype=np.int32)
        keys = np.empty((0, len(record_indices)), np.int32)
        for codes in self.codes:
            rows, indices = np.nonzero(codes[:, record_indices] >= 0)
            record_indices = record_indices[indices]
            keys = np.vstack([keys[:, indices], codes[rows, record_indices]])
        return record_indices, keys


@dataclass(frozen=True, eq=False)
class EncodedRules:
    """The rules of a configuration, in its order."""

    rules: Sequence[EncodedRule] = ()

    def __iter__(self) -> Iterator[EncodedRule]:
        return iter(self.rules)

    def __len__(self) -> int:
        return len(self.rules)

    @property
    def distinct_rules(self) -> list[EncodedRule]:
        return [encoded for encoded in self if not encoded.rule.is_match]

    def find_deciding_rules(self, pairs: Pairs) -> IntArray:
        """Return each pair's first applicable distinct rule, or else match rule, by index; otherwise NO_RULE."""
        rule_indices = np.full(len(pairs), NO_RULE, np.int16)
        for index in sorted(range(len(self)), key=lambda index: self.rules[index].rule.is_match):
            rule_indices[self.rules[index].mark_pairs(pairs) & (rule_indices == NO_RULE)] = index
        return rule_indices

    def mark_decided_pairs(self, pairs: Pairs) -> tuple[BoolArray, BoolArray]:
        """Mark the pairs that the rules make matches, and those that they make distinct."""
        rule_indices = self.find_deciding_rules(pairs)
        is_match = np.isin(rule_indices, [index for index, encoded in enumerate(self) if encoded.rule.is_match])
        return is_match, (rule_indices != NO_RULE) & ~is_match

    def get_titles(self, rule_indices: IntArray) -> pl.Series:
        """Return each rule's title, or null for NO_RULE."""
        titles = pl.Series("rule", [*(encoded.rule.title for encoded in self), None], pl.String)
        return titles.gather(rule_indices.astype(np.int64))

    def generate_match_pairs(self, pair_space: PairSpace) -> Pairs:
        """Return the sorted pairs that a match rule applies to, including those that a distinct rule overrides."""
        parts = []
        for encoded in self:
            if not encoded.rule.is_match:
                continue
            record_indices, keys = encoded.list_keys()
            # Where distinct rules split a large group, each part needs pairs of its own.
            subgroups = np.vstack([keys, *(rule.representatives[record_indices] for rule in self.distinct_rules)])
            for group_keys in (keys, subgroups)[: 1 + bool(self.distinct_rules)]:
                blocks = Blocks.from_codes(pair_space, _find_first_equal_columns(group_keys), record_indices)
                is_large = blocks.sizes > MAX_EXHAUSTIVE_GROUP_SIZE
                parts += [
                    blocks[~is_large].generate_pairs(),
                    blocks[is_large].generate_spanning_pairs(PARTNERS_PER_RECORD),
                ]
        return Pairs.union(parts)

    def select_records(self, record_indices: IntArray) -> EncodedRules:
        return EncodedRules(
            [EncodedRule(encoded.rule, [codes[:, record_indices] for codes in encoded.codes]) for encoded in self]
        )

    def to_frame(self) -> pl.DataFrame:
        """Return the stored form: a row per record, and an array column per rule and name."""
        return pl.DataFrame(
            pl.Series(f"codes_{rule_index}_{name_index}", np.ascontiguousarray(codes.T))
            for rule_index, encoded in enumerate(self)
            for name_index, codes in enumerate(encoded.codes)
        )

    @classmethod
    def from_frame(cls, frame: pl.DataFrame, rules: Sequence[Rule]) -> Self:
        columns = iter(frame)
        return cls([EncodedRule(rule, [next(columns).to_numpy().T for _ in rule.names]) for rule in rules])


NO_RULES = EncodedRules()


def _mark_shared_values(codes: IntArray, pairs: Pairs) -> BoolArray:
    """Each further row of `codes` is read only for the records that have that many values."""
    is_shared, left_indices = np.zeros(len(pairs), bool), np.arange(len(pairs))
    for left_row in codes:
        indices = left_indices = left_indices[left_row[pairs.left[left_indices]] >= 0]
        for right_row in codes:
            indices = indices[right_row[pairs.right[indices]] >= 0]
            is_shared[indices] |= left_row[pairs.left[indices]] == right_row[pairs.right[indices]]
    return is_shared


def _find_first_equal_columns(codes: IntArray) -> IntArray:
    return find_first_occurrences(pl.DataFrame(codes.T).hash_rows().to_numpy())
