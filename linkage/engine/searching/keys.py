"""Blocking keys made of fields or parts of fields. A record with any part missing has no key."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
import pydantic

from linkage.engine.arrays import IntArray, factorize_series, remap_codes
from linkage.engine.data.columns import EncodedColumn
from linkage.engine.data.records import EncodedRecords
from linkage.engine.registry import Settings
from linkage.engine.text.phonetics import encode_soundex

HASH_MULTIPLIER = 0x2545F4914F6CDD1D


class KeyPart(Settings):
    """One part of a blocking key. A field name alone selects the whole value."""

    field: str = pydantic.Field(title="Field")
    part: Literal["whole", "prefix", "suffix", "soundex", "year", "first_word", "last_word"] = pydantic.Field(
        "whole", title="Part"
    )
    length: int = pydantic.Field(3, ge=1, le=1000, title="Length", description="Of a prefix or suffix.")

    @pydantic.model_validator(mode="before")
    @classmethod
    def expand_field_name(cls, value: Any) -> Any:
        return {"field": value} if isinstance(value, str) else value

    @pydantic.model_serializer
    def serialize_compactly(self) -> dict[str, Any] | str:
        if self.part == "whole":
            return self.field
        return {"field": self.field, "part": self.part} | ({"length": self.length} if self.is_substring else {})

    @property
    def is_substring(self) -> bool:
        return self.part in ("prefix", "suffix")

    @property
    def title(self) -> str:
        if self.is_substring:
            return f"{'first' if self.part == 'prefix' else 'last'} {self.length} of {self.field}"
        return self.field if self.part == "whole" else f"{self.part.replace('_', ' ')} of {self.field}"

    def encode_column(self, records: EncodedRecords) -> EncodedColumn:
        column = records[self.field]
        return column if self.part == "whole" else column.replace_values(self.extract_part(column.values))

    def extract_part(self, values: pl.Series) -> pl.Series:
        match self.part:
            case "prefix":
                return values.str.head(self.length)
            case "suffix":
                return values.str.tail(self.length)
            case "soundex":
                return encode_soundex(values)
            case "year":
                return values.str.extract(r"(\d{4})")
            case "first_word":
                return values.str.extract(r"^(\S+)")
            case "last_word":
                return values.str.extract(r"(\S+)$")
        return values


Key = Annotated[list[KeyPart], pydantic.Field(min_length=1, title="Key")]
type KeyEncoder = Callable[[EncodedRecords, Sequence[KeyPart]], IntArray]


def format_key(key: Sequence[KeyPart]) -> str:
    return " + ".join(part.title for part in key)


def compute_key_codes(records: EncodedRecords, key: Sequence[KeyPart]) -> IntArray:
    """Return a code per record, equal for equal keys and -1 for no key, that packs with a record index into int64."""
    columns = [part.encode_column(records) for part in key]
    part_codes = _sort_swappable_parts(records, key, [column.codes for column in columns])
    record_count = records.pair_space.record_count
    max_code_count = min(2**62 >> record_count.bit_length(), 2**62 // max(len(column.values) + 1 for column in columns))
    codes, code_count, is_missing = np.zeros(record_count, np.int64), 1, np.zeros(record_count, bool)
    for part, column in zip(part_codes, columns, strict=True):
        codes *= len(column.values)
        codes += part
        code_count *= len(column.values)
        is_missing |= part < 0
        if code_count > max_code_count:
            dense_codes, distinct_codes = factorize_series(pl.Series(codes))
            codes, code_count = dense_codes.astype(np.int64), len(distinct_codes)
    codes |= -is_missing.view(np.int8)
    return codes


def hash_keys(records: EncodedRecords, key: Sequence[KeyPart]) -> IntArray:
    """Return a 63-bit hash per record, or -1 for no key. Unlike a code, it is comparable between partitions."""
    part_hashes = [part.encode_column(records).hash_cells() for part in key]
    record_count = records.pair_space.record_count
    hashes, is_missing = np.zeros(record_count, np.int64), np.zeros(record_count, bool)
    for part in _sort_swappable_parts(records, key, part_hashes):
        hashes, is_missing = (hashes ^ hashes >> 29) * HASH_MULTIPLIER + part, is_missing | (part < 0)
    return np.where(is_missing, -1, hashes & np.iinfo(np.int64).max)


def compute_key_entries(
    records: EncodedRecords, key: Sequence[KeyPart], encode_keys: KeyEncoder = compute_key_codes
) -> tuple[IntArray, IntArray | None]:
    """Return the distinct (key code, record index) entries: several for a record with several values.

    The record indices are None if there is one code per record.
    """
    expanded, record_indices = records.expand_values(part.field for part in key)
    codes = encode_keys(expanded, key)
    if record_indices is None:
        return codes, None
    entries = pl.DataFrame({"code": codes, "record": record_indices}).filter(pl.col("code") >= 0).unique()
    return entries["code"].to_numpy(), entries["record"].to_numpy()


def rank_keys(records: EncodedRecords, key: Sequence[KeyPart], ignore_swaps: bool = False) -> IntArray:
    """Return each record's rank among the sorted distinct keys, or -1 for no key."""
    part_ranks = [_rank_values(part.encode_column(records)) for part in key]
    ranks, *later_ranks = _sort_swappable_parts(records, key, part_ranks) if ignore_swaps else part_ranks
    for part in later_ranks:
        combined_ranks = pl.Series(ranks << 32 | part).rank("dense").to_numpy().astype(np.int64)
        ranks = np.where((ranks < 0) | (part < 0), -1, combined_ranks)
    return ranks


def _rank_values(column: EncodedColumn) -> IntArray:
    """Return each record's rank among the column's sorted values, or -1. Numbers are sorted numerically."""
    numbers = column.values.cast(pl.Float64, strict=False)
    order = column.values.arg_sort() if numbers.has_nulls() else numbers.arg_sort()
    ranks = np.empty(len(order), np.int64)
    ranks[order.to_numpy()] = np.arange(len(order))
    return remap_codes(column.codes, ranks)


def _sort_swappable_parts(records: EncodedRecords, key: Sequence[KeyPart], parts: list[IntArray]) -> list[IntArray]:
    """If the key starts with two swappable fields, sort their codes, so that a swap does not change the key."""
    if frozenset(part.field for part in key[:2] if part.part == "whole") not in records.swappable_fields:
        return parts
    return [np.minimum(*parts[:2]), np.maximum(*parts[:2]), *parts[2:]]
