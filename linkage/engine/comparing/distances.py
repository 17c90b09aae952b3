"""Applies a field's comparator to pairs of codes. Of several values per record, the closest two count."""

from dataclasses import dataclass

import numpy as np

from linkage.engine.arrays import FloatArray, IntArray, mark_run_starts
from linkage.engine.comparing.fields import Field
from linkage.engine.data.columns import EncodedColumn

VALUE_PAIRS_PER_BATCH = 500_000


@dataclass(frozen=True)
class ClosestValues:
    """Per pair: the distance, and the two values that give it, as codes of `column.single_values`."""

    distances: FloatArray
    left: IntArray
    right: IntArray


def compute_distances(field: Field, column: EncodedColumn, left: IntArray, right: IntArray) -> FloatArray:
    return find_closest_values(field, column, left, right).distances


def find_closest_values(
    field: Field, column: EncodedColumn, left: IntArray, right: IntArray, frequencies: IntArray | None = None
) -> ClosestValues:
    """`left` and `right` are codes of `column`. Of equally close values, the rarest by `frequencies` are selected."""
    if (value_sets := column.value_sets) is None:
        return ClosestValues(_compare_single_values(field, column, left, right), left, right)
    closest = ClosestValues(np.empty(len(left), np.float32), np.empty_like(left), np.empty_like(right))
    batch_ids = np.cumsum(value_sets.sizes[left] * value_sets.sizes[right]) // VALUE_PAIRS_PER_BATCH
    for batch in np.split(np.arange(len(left)), np.flatnonzero(mark_run_starts(batch_ids))[1:]):
        left_codes, left_counts = value_sets.expand_codes(left[batch])
        pair_indices = np.repeat(batch, left_counts)
        right_codes, right_counts = value_sets.expand_codes(right[pair_indices])
        left_codes, pair_indices = np.repeat(left_codes, right_counts), np.repeat(pair_indices, right_counts)
        distances = _compare_single_values(field, column.single_values, left_codes, right_codes)
        tie_breakers = [] if frequencies is None else [np.maximum(frequencies[left_codes], frequencies[right_codes])]
        order = np.lexsort((*tie_breakers, distances, pair_indices))
        best = order[mark_run_starts(pair_indices)]
        closest.distances[batch] = distances[best]
        closest.left[batch], closest.right[batch] = left_codes[best], right_codes[best]
    return closest


def _compare_single_values(field: Field, column: EncodedColumn, left: IntArray, right: IntArray) -> FloatArray:
    """Return 0 for equal codes and NaN for a missing code. The comparator receives only the remaining pairs."""
    assert field.comparator is not None, "complete_config() sets the comparator of every field"
    is_present = (left >= 0) & (right >= 0)
    distances = np.where(is_present, np.float32(0), np.float32(np.nan))
    indices = np.flatnonzero(is_present & (left != right))
    if len(indices):
        distances[indices] = field.comparator.distances(column, left[indices], right[indices])
    return distances
