"""TF-IDF vectors, built in polars: scikit-learn's vectorizer runs Python code for every term."""

from typing import Literal

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix, identity

from linkage.engine.arrays import FloatArray, IntArray, factorize_series

TermKind = Literal["words", "ngrams", "both"]


def split_words(values: pl.Series) -> tuple[IntArray, IntArray, pl.Series]:
    """Return the row and the code of each occurrence of a word, in order, and the distinct words."""
    words = values.str.split(" ").to_frame("word").with_row_index("row").explode("word").filter(pl.col("word") != "")
    return words["row"].to_numpy(), *factorize_series(words["word"])


def count_entries(rows: IntArray, columns: IntArray, shape: tuple[int, int]) -> csr_matrix:
    return csr_matrix((np.ones(len(rows), np.float32), (rows, columns)), shape)


def count_terms(values: pl.Series, terms: TermKind, n: int) -> tuple[csr_matrix, pl.Series]:
    """Term counts per value, and the terms."""
    rows, word_codes, vocabulary = split_words(values)
    counts = count_entries(rows, word_codes, (len(values), len(vocabulary)))
    if terms == "words":
        return counts, vocabulary
    word_term_counts, distinct_terms = count_word_terms(vocabulary, terms, n)
    return counts @ word_term_counts, distinct_terms


def count_word_terms(vocabulary: pl.Series, terms: TermKind, n: int) -> tuple[csr_matrix, pl.Series]:
    """Term counts per word of `vocabulary`, and the terms. N-grams are extracted from words padded with spaces."""
    if terms == "words":
        return identity(len(vocabulary), np.float32, "csr"), vocabulary
    padded = pl.DataFrame({"text": " " + vocabulary + " "}).with_row_index("word")
    starts = pl.int_ranges((pl.col("text").str.len_chars().cast(pl.Int64) - n + 1).clip(1))
    ngrams = padded.with_columns(start=starts).explode("start").select("word", pl.col("text").str.slice("start", n))
    if terms == "both":
        ngrams = pl.concat([ngrams, padded.filter(pl.col("text").str.len_chars() > n)])
    ngram_codes, distinct_ngrams = factorize_series(ngrams["text"])
    shape = len(vocabulary), len(distinct_ngrams)
    return count_entries(ngrams["word"].to_numpy(), ngram_codes, shape), distinct_ngrams


def apply_tfidf_weights(matrix: csr_matrix, document_frequencies: IntArray, document_count: int) -> csr_matrix:
    """Converts term counts to L2-normalized TF-IDF weights, in place."""
    matrix.sort_indices()  # Sorted indices multiply faster.
    idf = np.log1p(document_count / document_frequencies.clip(1)).astype(np.float32)
    matrix.data = (1 + np.log(matrix.data)) * idf.take(matrix.indices)
    norms = np.sqrt(sum_rows(csr_matrix((matrix.data**2, matrix.indices, matrix.indptr), matrix.shape)))
    matrix.data /= np.repeat(norms, np.diff(matrix.indptr))
    return matrix


def sum_rows(matrix: csr_matrix) -> FloatArray:
    """Sum in double precision, so that the single-precision result does not depend on the order of the terms."""
    is_filled, sums = np.diff(matrix.indptr) > 0, np.zeros(matrix.shape[0], np.float32)
    sums[is_filled] = np.add.reduceat(matrix.data, matrix.indptr[:-1][is_filled], dtype=np.float64)
    return sums
