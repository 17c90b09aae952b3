"""Computes the word features of text fields, and of whole records."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from linkage.engine.comparing.distances import find_closest_values
from linkage.engine.comparing.strings import Tokens
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.comparing.word_features import compute_word_features
from linkage.engine.comparing.word_table import WordTable
from linkage.engine.data.columns import EncodedColumn
from linkage.engine.data.pairs import Pairs
from linkage.engine.data.records import EncodedRecords
from linkage.engine.parallel import parallel_map

BATCH_SIZE = 20_000
# Values at least this far apart have nothing in common, and their word features stay 0.
MAX_DISTANCE = 0.97


def fill_word_features(records: EncodedRecords, vectors: ComparisonVectors) -> None:
    """Set `vectors.word_features` in place, for the pairs whose distances leave them informative."""
    for field_index, features in vectors.split_word_features().items():
        if field_index is None:
            _compare_records(records, vectors, features)
            continue
        field, distances = vectors.fields[field_index], vectors.distances[field_index]
        # Equal addresses are frequent, and their words add nothing to their frequency.
        is_selected = (distances < MAX_DISTANCE) & ((distances > 0) | isinstance(field.comparator, Tokens))
        column, indices = records[field.name], np.flatnonzero(is_selected & ~vectors.is_swapped[field_index])
        left, right = column.codes[vectors.pairs.left[indices]], column.codes[vectors.pairs.right[indices]]
        if column.value_sets is not None:
            closest = find_closest_values(field, column, left, right, records.get_value_frequencies(field.name))
            column, left, right = column.single_values, closest.left, closest.right
        value_pairs = Pairs.from_unordered(left, right)
        indices, value_pairs = indices[value_pairs.left >= 0], value_pairs[value_pairs.left >= 0]
        if len(indices):
            frequencies = column.word_frequencies.select("word", count="value_count")
            features[:, indices] = _compare_values(column.values, value_pairs, frequencies, column.distinct_count)


def _compare_records(records: EncodedRecords, vectors: ComparisonVectors, features: NDArray[np.uint8]) -> None:
    """Compare the concatenated fields, in which a value counts whichever column it is in."""
    names = [field.name for field in vectors.fields if field.part == "whole"]
    columns, (record_indices, pairs) = [records[name] for name in names], vectors.pairs.reindex_records()
    if not columns or not len(pairs):
        return
    cells = [pl.lit(EncodedColumn(column.codes[record_indices], column.values).decode_cells()) for column in columns]
    texts = pl.select(pl.concat_str(cells, separator=" ", ignore_nulls=True)).to_series()
    frequencies = records.count_record_words(names)
    features[:] = _compare_values(texts, pairs, frequencies, max(column.record_count for column in columns))


def _compare_values(
    values: pl.Series, pairs: Pairs, document_frequencies: pl.DataFrame, document_count: int
) -> NDArray[np.uint8]:
    packed, inverse = np.unique(pairs.packed, return_inverse=True)
    value_indices, pairs = Pairs.from_packed(packed).reindex_records()
    table = WordTable.from_values(values.gather(value_indices), document_frequencies, document_count)
    batches = (pairs[start : start + BATCH_SIZE] for start in range(0, len(pairs), BATCH_SIZE))
    features = parallel_map(lambda batch: compute_word_features(table, batch.left, batch.right), batches)
    return np.hstack(list(features))[:, inverse]
