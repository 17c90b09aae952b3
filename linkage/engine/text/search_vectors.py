"""TF-IDF vectors whose product with each other takes time linear in their number."""

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix, hstack, vstack

from linkage.engine.arrays import BoolArray, FloatArray, IntArray, factorize_series
from linkage.engine.text.tfidf import (
    TermKind,
    apply_tfidf_weights,
    count_entries,
    count_word_terms,
    split_words,
    sum_rows,
)

# The larger of the two limits applies.
MAX_MULTIPLICATIONS, MAX_MULTIPLICATIONS_PER_ROW = 100_000_000, 1_000
ROWS_PER_BATCH = 20_000
# Up to this size, the terms that remain find the neighbours as well without bigrams.
MAX_ROWS_WITHOUT_BIGRAMS = 10_000


def build_search_vectors(values: pl.Series, terms: TermKind, n: int) -> csr_matrix:
    """Return a row per value, without the terms that are too frequent or that only one value has.

    In a large table, most words are too frequent. Word bigrams are much rarer, and take over the weight of those.
    """
    rows, word_codes, vocabulary = split_words(values)
    word_counts = count_entries(rows, word_codes, (len(values), len(vocabulary)))
    word_term_counts, distinct_terms = count_word_terms(vocabulary, terms, n)
    batches = [slice(start, start + ROWS_PER_BATCH) for start in range(0, max(len(values), 1), ROWS_PER_BATCH)]

    def count_batch_terms(batch: slice) -> csr_matrix:
        """The counts of all terms take several times the memory of the result, so they are computed twice."""
        return word_counts[batch] @ word_term_counts

    frequencies = np.zeros(len(distinct_terms), np.int64)
    for batch in batches:
        frequencies += np.bincount(count_batch_terms(batch).indices, minlength=len(frequencies))
    is_frequent = mark_frequent_terms(frequencies, len(values))
    parts, dropped_weights = [], []
    for batch in batches:
        weights = apply_tfidf_weights(count_batch_terms(batch), frequencies, len(values))
        parts.append(weights[:, (frequencies > 1) & ~is_frequent])
        dropped_weights.append(sum_rows(weights[:, is_frequent].power(2)))
    vectors, squared_norms = vstack(parts, "csr"), np.concatenate(dropped_weights)
    if len(values) <= MAX_ROWS_WITHOUT_BIGRAMS or not is_frequent.any():
        return vectors
    return hstack([vectors, build_bigram_vectors(rows, word_codes, np.sqrt(squared_norms))], "csr")


def mark_frequent_terms(frequencies: IntArray, row_count: int) -> BoolArray:
    """Mark the most frequent terms, until the rest fit the limit. A term costs its document frequency squared."""
    sorted_frequencies = np.sort(frequencies)
    limit = max(MAX_MULTIPLICATIONS, MAX_MULTIPLICATIONS_PER_ROW * row_count)
    return frequencies > sorted_frequencies[np.cumsum(sorted_frequencies**2) <= limit].max(initial=0)


def build_bigram_vectors(rows: IntArray, word_codes: IntArray, norms: FloatArray) -> csr_matrix:
    """Return the TF-IDF weights of each two adjacent words, in either order, scaled to each row's norm in `norms`."""
    starts = np.flatnonzero(rows[:-1] == rows[1:])
    first, second = word_codes[starts].astype(np.int64), word_codes[starts + 1].astype(np.int64)
    codes, bigrams = factorize_series(pl.Series(np.minimum(first, second) << 32 | np.maximum(first, second)))
    vectors = count_entries(rows[starts], codes, (len(norms), len(bigrams)))
    frequencies = np.bincount(vectors.indices, minlength=len(bigrams))
    apply_tfidf_weights(vectors, frequencies, len(norms))
    vectors.data *= np.repeat(norms, np.diff(vectors.indptr))
    return vectors[:, (frequencies > 1) & ~mark_frequent_terms(frequencies, len(norms))]
