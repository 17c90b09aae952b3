"""Agreement patterns: each field of a pair reduced to one of four states that a user can read."""

from enum import IntEnum

import numpy as np

from linkage.engine.arrays import FloatArray, IntArray
from linkage.engine.comparing.vectors import ComparisonVectors

# A smaller group takes nearly as long to sample as to review in full.
MIN_USEFUL_GROUP_SIZE = 60
# Grouping by more fields gives purer groups, but must leave this fraction of the pairs in groups of a useful size.
MIN_COVERED_FRACTION = 0.7


class Agreement(IntEnum):
    SAME = 0
    SIMILAR = 1
    DIFFERENT = 2
    MISSING = 3


def classify_agreements(vectors: ComparisonVectors) -> IntArray:
    """Return an `Agreement` per field and pair. Values are similar up to the field's middle level threshold."""
    distances = vectors.distances
    max_similar_distances = np.array(
        [[field.level_thresholds[len(field.level_thresholds) // 2]] for field in vectors.fields], np.float32
    )
    return np.select(
        [np.isnan(distances), distances == 0, (distances <= max_similar_distances) | vectors.is_swapped],
        [Agreement.MISSING, Agreement.SAME, Agreement.SIMILAR],
        Agreement.DIFFERENT,
    ).astype(np.int8)


def select_grouping_fields(agreements: IntArray, probability: FloatArray) -> list[int]:
    """Return the sorted indices of the fields to group by. `agreements` is field_count × pair_count.

    Forward selection: each step adds the field that explains most variance of `probability`, among those that satisfy
    `MIN_COVERED_FRACTION`. If no single field does, the best one is returned alone.
    """
    field_count, pair_count = agreements.shape
    selected_indices: list[int] = []
    group_ids = np.zeros(pair_count, np.int64)
    while len(selected_indices) < field_count:
        candidates = []
        for index in set(range(field_count)).difference(selected_indices):
            codes = group_ids * len(Agreement) + agreements[index]
            sizes = np.bincount(codes)
            is_covered = sizes[sizes >= MIN_USEFUL_GROUP_SIZE].sum() >= MIN_COVERED_FRACTION * pair_count
            explained_variance = (np.bincount(codes, probability) ** 2 / np.maximum(sizes, 1)).sum()
            candidates.append((is_covered, explained_variance, -index))
        is_covered, _, negated_index = max(candidates)
        if not is_covered:
            return sorted(selected_indices or [-negated_index])
        selected_indices.append(-negated_index)
        codes = group_ids * len(Agreement) + agreements[-negated_index]
        group_ids = (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
    return sorted(selected_indices)
