"""Comparators for strings: edit distances, n-grams, phonetic codes and tokens."""

from typing import Literal

import numpy as np
import polars as pl
import pydantic
from rapidfuzz import distance
from rapidfuzz.distance import OSA, Levenshtein

from linkage.engine.arrays import FloatArray, IntArray, concatenate_ranges, factorize_series, mark_run_starts
from linkage.engine.comparing.comparator import Comparator, apply_scorer
from linkage.engine.data.columns import EncodedColumn
from linkage.engine.text.phonetics import encode_soundex

# SciPy is slow to import.
lazy from linkage.engine.text.tfidf import sum_rows


class Exact(Comparator):
    """Exact: values agree only when they are the same."""

    method: Literal["exact"] = "exact"
    levels = (0,)

    def distances(self, column: EncodedColumn, left: IntArray, right: IntArray) -> FloatArray:
        return np.ones(len(left), np.float32)


class Hamming(Comparator):
    """Hamming: the share of positions at which two codes of fixed length differ."""

    method: Literal["hamming"] = "hamming"
    levels = (0, 0.21, 0.41)

    def distances(self, column: EncodedColumn, left: IntArray, right: IntArray) -> FloatArray:
        return apply_scorer(distance.Hamming.normalized_distance, column, left, right, pad=True)


class EditDistance(Comparator):
    """Edit distance: the cost of turning the first value into the second, over the most that it could cost."""

    method: Literal["edit"] = "edit"
    insert: int = pydantic.Field(1, ge=1, le=1000, title="Cost to insert")
    delete: int = pydantic.Field(1, ge=1, le=1000, title="Cost to delete")
    replace: int | None = pydantic.Field(
        1, ge=1, le=1000, title="Cost to replace", description="Empty: infinite, so only inserting and deleting count."
    )

    def distances(self, column: EncodedColumn, left: IntArray, right: IntArray) -> FloatArray:
        costs = self.insert, self.delete, self.replace or self.insert + self.delete
        return apply_scorer(Levenshtein.normalized_distance, column, left, right, weights=costs)


class Typos(Comparator):
    """Typing errors: characters added, lost, replaced or exchanged with a neighbour, over the longer length."""

    method: Literal["typos"] = "typos"

    def distances(self, column: EncodedColumn, left: IntArray, right: IntArray) -> FloatArray:
        return apply_scorer(OSA.normalized_distance, column, left, right)


# Unrelated names have a Jaro distance of about 0.5, so these thresholds are lower than the default.
JARO_LEVELS = (0, 0.08, 0.12, 0.2, 0.3)


class Jaro(Comparator):
    """Jaro: the characters that two short values share at about the same place, and in the same order."""

    method: Literal["jaro"] = "jaro"
    levels = JARO_LEVELS

    def distances(self, column: EncodedColumn, left: IntArray, right: IntArray) -> FloatArray:
        return apply_scorer(distance.Jaro.normalized_distance, column, left, right)


class JaroWinkler(Comparator):
    """Jaro-Winkler: as Jaro, but values that start alike are closer. Suits names."""

    method: Literal["jaro_winkler"] = "jaro_winkler"
    prefix_weight: float = pydantic.Field(
        0.1, ge=0, le=0.25, title="Prefix weight", description="What each of the first four characters counts for."
    )
    levels = JARO_LEVELS

    def distances(self, column: EncodedColumn, left: IntArray, right: IntArray) -> FloatArray:
        return apply_scorer(
            distance.JaroWinkler.normalized_distance, column, left, right, prefix_weight=self.prefix_weight
        )


CHARACTERS_PER_BATCH = 2_000_000
CHARACTER_BITS = 21


class NGrams(Comparator):
    """N-grams: the share of the runs of n characters in two values that the other lacks, wherever they stand."""

    method: Literal["ngrams"] = "ngrams"
    n: int = pydantic.Field(2, ge=1, le=6, title="Characters per n-gram")
    levels = (0, 0.15, 0.3, 0.45, 0.6)

    def distances(self, column: EncodedColumn, left: IntArray, right: IntArray) -> FloatArray:
        lengths = column.value_lengths.astype(np.int64)
        cumulative_lengths = np.cumsum(lengths[left] + lengths[right])
        starts = np.flatnonzero(mark_run_starts(cumulative_lengths // CHARACTERS_PER_BATCH))[1:]
        batches = zip(np.split(left, starts), np.split(right, starts), strict=True)
        return np.concatenate([self._compute_batch_distances(column, *batch) for batch in batches])

    def _compute_batch_distances(self, column: EncodedColumn, left: IntArray, right: IntArray) -> FloatArray:
        from scipy.sparse import csr_matrix  # SciPy is slow to import.

        codes, rows = np.unique(np.append(left, right), return_inverse=True)
        lengths = column.value_lengths[codes].astype(np.int64)
        ngram_counts = np.maximum(lengths - self.n + 1, 0)
        text = np.frombuffer(column.values.gather(codes).str.join().item().encode("utf-32-le"), np.uint32)
        starts = concatenate_ranges(np.cumsum(lengths) - lengths, ngram_counts)
        ngram_ids = np.zeros(len(starts), np.int64)
        for offset in range(self.n):
            ngram_ids = ngram_ids << CHARACTER_BITS | text[starts + offset]
            if offset == self.n - 1 or offset % 2:  # Factorizing frees the bits for two more characters.
                ngram_ids = factorize_series(pl.Series(ngram_ids))[0].astype(np.int64)
        shape = len(codes), ngram_ids.max(initial=0) + 1
        counts = csr_matrix(
            (np.ones(len(ngram_ids), np.int32), ngram_ids, np.append(0, np.cumsum(ngram_counts))), shape
        )
        counts.sum_duplicates()
        left_rows, right_rows = np.split(rows, 2)
        shared_counts = counts[left_rows].minimum(counts[right_rows]).sum(axis=1).A1
        return 1 - 2 * shared_counts / np.maximum(ngram_counts[left_rows] + ngram_counts[right_rows], 1)


def encode_soundex_integers(values: pl.Series) -> pl.Series:
    return encode_soundex(values).str.to_integer(base=36).fill_null(-1)


class Soundex(Comparator):
    """Soundex: names agree when they sound alike in English."""

    method: Literal["soundex"] = "soundex"
    levels = (0,)

    def distances(self, column: EncodedColumn, left: IntArray, right: IntArray) -> FloatArray:
        soundex_codes = column.computed(encode_soundex_integers)
        return ((soundex_codes[left] != soundex_codes[right]) | (soundex_codes[left] < 0)).astype(np.float32)


TERMS_PER_BATCH = 4_000_000


class Tokens(Comparator):
    """Tokens: the words and letter groups that two texts share, in any order, rare ones counting most (TF-IDF)."""

    method: Literal["tokens"] = "tokens"
    levels = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)

    def distances(self, column: EncodedColumn, left: IntArray, right: IntArray) -> FloatArray:
        terms = column.tfidf_matrix
        batch_size = max(1, TERMS_PER_BATCH * terms.shape[0] // max(terms.nnz, 1))
        cosine = np.zeros(len(left), np.float32)
        for start in range(0, len(left), batch_size):
            batch = slice(start, start + batch_size)
            cosine[batch] = sum_rows(terms[left[batch]].multiply(terms[right[batch]]))
        return np.clip(1 - cosine, 0.001, 1)


MAX_CODES = 8
# A code of this length may match a substring of the other text, ignoring spaces. A shorter one must match a token.
MIN_SUBSTRING_CODE_LENGTH = 4


def compute_code_coverage(texts: pl.Series, other_texts: pl.Series) -> FloatArray:
    """Return the fraction of each text's codes, by length, that occur in the other text. NaN if it has no codes."""
    code, other_text = pl.col("code"), pl.col("other")
    codes = pl.DataFrame({"code": texts.str.extract_all(r"\S*\d\S*").list.head(MAX_CODES), "other": other_texts})
    occurrences = (
        codes.with_row_index("row")
        .explode("code")
        .drop_nulls()
        .select(
            "row",
            length=code.str.len_chars(),
            is_present=pl.when(code.str.len_chars() >= MIN_SUBSTRING_CODE_LENGTH)
            .then(other_text.str.replace_all(" ", "", literal=True).str.contains(code, literal=True))
            .otherwise((" " + other_text + " ").str.contains(" " + code + " ", literal=True)),
        )
    )
    rows, lengths = occurrences["row"].to_numpy(), occurrences["length"].to_numpy()
    total_lengths = np.bincount(rows, lengths, len(texts))
    return np.bincount(rows, lengths * occurrences["is_present"].to_numpy(), len(texts)) / np.where(
        total_lengths > 0, total_lengths, np.nan
    )


class Codes(Comparator):
    """Codes within text: whether the model numbers, sizes and versions in one text are found in the other."""

    method: Literal["codes"] = "codes"
    levels = (0, 0.1, 0.21, 0.5, 0.8)

    def distances(self, column: EncodedColumn, left: IntArray, right: IntArray) -> FloatArray:
        left_texts, right_texts = column.values.gather(left), column.values.gather(right)
        coverages = np.array(
            [compute_code_coverage(left_texts, right_texts), compute_code_coverage(right_texts, left_texts)]
        )
        max_coverage, min_coverage = coverages.max(axis=0), coverages.min(axis=0)
        # If one text's codes are a subset of the other's, the distance is at most 0.2. Otherwise the codes conflict.
        return np.where(max_coverage == 1, 0.2 * (1 - min_coverage), 1 - 0.75 * max_coverage)
