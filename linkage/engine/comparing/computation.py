from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from linkage.engine.comparing.distances import compute_distances, find_closest_values
from linkage.engine.comparing.fields import Field
from linkage.engine.comparing.vectors import SWAPPED_DISTANCE, ComparisonVectors, allocate_word_features
from linkage.engine.comparing.word_comparison import fill_word_features
from linkage.engine.data.pairs import Pairs
from linkage.engine.data.records import EncodedRecords
from linkage.engine.parallel import parallel_map

BATCH_SIZE = 200_000
# Two swappable fields are compared crosswise only where both of their direct distances exceed this.
MIN_DISTANCE_TO_SWAP = 0.35


def compute_vectors(
    records: EncodedRecords,
    pairs: Pairs,
    fields: Sequence[Field],
    progress: Callable[[float], None] = lambda fraction: None,
) -> ComparisonVectors:
    shape = len(fields), len(pairs)
    vectors = ComparisonVectors(
        fields,
        pairs,
        np.empty(shape, np.float32),
        np.zeros(shape, bool),
        np.empty(shape, np.float32),
        allocate_word_features(fields, len(pairs)),
    )
    names = [field.name for field in fields]
    frequencies = [records.get_value_frequencies(name).astype(np.int32) for name in names]

    def compare_batch(task: tuple[int, int]) -> None:
        field_index, start = task
        batch, column = vectors[start : start + BATCH_SIZE], records[names[field_index]]
        left, right = column.codes[batch.pairs.left], column.codes[batch.pairs.right]
        field_frequencies = frequencies[field_index]
        closest = find_closest_values(fields[field_index], column, left, right, field_frequencies)
        batch.distances[field_index] = closest.distances
        batch.value_frequencies[field_index] = np.maximum(
            field_frequencies[closest.left], field_frequencies[closest.right]
        )

    def swap_batch(start: int) -> None:
        for field_index, field in enumerate(fields):
            if field.swap_with:
                batch = vectors[start : start + BATCH_SIZE]
                compare_swapped_fields(records, batch, field_index, names.index(field.swap_with))

    starts = range(0, len(pairs), BATCH_SIZE)
    tasks = [(field_index, start) for start in starts for field_index in range(len(fields))]
    for completed_count, _ in enumerate(parallel_map(compare_batch, tasks), 1):
        progress(completed_count / len(tasks))
    list(parallel_map(swap_batch, starts))
    fill_word_features(records, vectors)
    return vectors


def compare_swapped_fields(
    records: EncodedRecords, vectors: ComparisonVectors, first_index: int, second_index: int
) -> None:
    """Replace the distances of two fields in place, for the pairs that are closer with the fields swapped."""
    field, distances = vectors.fields[first_index], vectors.distances
    first, second = records[field.name], records[vectors.fields[second_index].name]
    indices = np.flatnonzero(~(np.fmin(distances[first_index], distances[second_index]) <= MIN_DISTANCE_TO_SWAP))
    if field.comparator and len(first.values) and first.value_sets is None:
        left, right = vectors.pairs.left[indices], vectors.pairs.right[indices]
        mark_close = partial(field.comparator.mark_possibly_close, first, max_distance=MIN_DISTANCE_TO_SWAP / 2)
        indices = indices[
            mark_close(first.codes[left], second.codes[right]) | mark_close(second.codes[left], first.codes[right])
        ]
    left, right = vectors.pairs.left[indices], vectors.pairs.right[indices]
    swapped_distances = [
        compute_distances(field, first, first.codes[left], second.codes[right]),
        compute_distances(field, first, second.codes[left], first.codes[right]),
    ]
    # Sorted, with NaN last, so that the result does not depend on which record is the left one.
    swapped_distances = [np.fmin(*swapped_distances), np.maximum(*swapped_distances)]
    is_closer = swapped_distances[0] <= MIN_DISTANCE_TO_SWAP / 2
    for field_index, distance in zip((first_index, second_index), swapped_distances, strict=True):
        distances[field_index, indices[is_closer]] = np.maximum(distance[is_closer], SWAPPED_DISTANCE)
        vectors.is_swapped[field_index, indices[distance <= SWAPPED_DISTANCE]] = True
