"""Array type aliases and the vectorized operations that every stage shares."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

type IntArray = NDArray[np.integer[Any]]
type FloatArray = NDArray[np.floating[Any]]
type BoolArray = NDArray[np.bool_]


def count_byte(data: bytes, byte: bytes) -> int:
    """Return `data.count(byte)`, ten times as fast."""
    array, step = np.frombuffer(data, np.uint8), 2**20
    return sum(int(np.count_nonzero(array[start : start + step] == ord(byte))) for start in range(0, len(data), step))


def mark_run_starts(sorted_values: IntArray) -> BoolArray:
    """Mark the first element of each run of equal values."""
    is_start = np.ones(len(sorted_values), dtype=bool)
    np.not_equal(sorted_values[1:], sorted_values[:-1], out=is_start[1:])
    return is_start


def sort_distinct(values: IntArray) -> IntArray:
    """Return the distinct values in order. Sorting is several times faster here than the hash table of `np.unique`."""
    sorted_values = np.sort(values)
    return sorted_values[mark_run_starts(sorted_values)]


def concatenate_ranges(starts: IntArray, lengths: IntArray) -> IntArray:
    """Concatenate `range(start, start + length)` for each start and length."""
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)


def find_first_occurrences(hashes: NDArray[np.uint64]) -> IntArray:
    """Return the first index of each element's hash. Sorting hash and index as one integer beats a hash table."""
    index_bits = np.uint64(len(hashes).bit_length())
    packed = hashes << index_bits | np.arange(len(hashes), dtype=np.uint64)
    packed.sort()
    indices, is_start = (packed.astype(np.int32) & (1 << int(index_bits)) - 1), mark_run_starts(packed >> index_bits)
    first_indices = np.empty(len(hashes), np.int32)
    first_indices[indices] = indices[is_start][np.cumsum(is_start, dtype=np.int32) - 1]
    # Packing discards the top bits of each hash, so distinct hashes may collide.
    if len(collisions := np.flatnonzero(hashes[first_indices] != hashes)):
        _, unique_indices, inverse = np.unique(hashes[collisions], return_index=True, return_inverse=True)
        first_indices[collisions] = collisions[unique_indices][inverse]
    return first_indices


def factorize_series(values: pl.Series) -> tuple[IntArray, pl.Series]:
    """Return a code per value (-1 for null), and the distinct values in order of first appearance."""
    first_indices = find_first_occurrences(values.hash().to_numpy())
    is_present = values.is_not_null().to_numpy()
    is_first = (first_indices == np.arange(len(values))) & is_present
    codes = np.where(is_present, np.cumsum(is_first, dtype=np.int32)[first_indices] - 1, np.int32(-1))
    return codes, values.filter(is_first)


def hash_values(values: pl.Series) -> IntArray:
    """Return a non-negative 63-bit hash per value. It is equal in all processes with one version of polars."""
    return (values.hash().to_numpy() >> 1).view(np.int64)


def remap_codes(codes: IntArray, mapping: IntArray) -> IntArray:
    """Return `mapping[codes]`, where the missing code -1 stays -1."""
    return np.append(mapping, np.array(-1, dtype=mapping.dtype))[codes]


# `scipy.special` has both of these, but importing it would slow the start of every command.
def logit(probability: FloatArray | float) -> FloatArray:
    clipped = np.clip(probability, 1e-300, 1 - 1e-16)
    return np.log(clipped) - np.log1p(-clipped)


def sigmoid(log_odds: FloatArray | float) -> FloatArray:
    return 1 / (1 + np.exp(-np.clip(log_odds, -700, 700)))
