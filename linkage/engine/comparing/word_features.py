"""Features of the words that two texts share and do not share. They mean the same for any text."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from rapidfuzz.distance import OSA, Indel, LCSseq, Prefix
from rapidfuzz.process import cpdist

from linkage.engine.arrays import BoolArray, FloatArray, IntArray, concatenate_ranges
from linkage.engine.comparing.word_table import WordTable

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

WORD_FEATURE_COUNT = 20
# Rows of the result of `compute_word_features`.
CODE_CONFLICT_ROW, LENGTH_ROW, NUMBER_CONFLICT_ROW, SHARED_MASS_ROW = 5, 10, 12, 14
# Only a text's rarest unshared words are aligned with the other text, which bounds the cost per pair.
MAX_ALIGNED_WORDS = 6
MIN_TYPO_SIMILARITY = 0.66
INITIAL_SIMILARITY, CONSONANT_SIMILARITY, ABBREVIATION_SIMILARITY, SUBSTRING_SIMILARITY = 0.6, 0.6, 0.8, 0.9


@dataclass(frozen=True)
class WordList:
    """Some words of each pair, as parallel arrays sorted by pair and then by rarity."""

    pair_indices: IntArray
    words: IntArray
    counts: IntArray
    """The number of words of each pair."""
    ranks: IntArray
    """Each word's index among those of its pair."""

    @classmethod
    def from_matrix(cls, matrix: csr_matrix) -> Self:
        counts = np.diff(matrix.indptr)
        pair_indices = np.repeat(np.arange(len(counts)), counts)
        return cls(pair_indices, matrix.indices, counts, np.arange(matrix.nnz) - matrix.indptr[pair_indices])

    def sum_by_pair(self, values: FloatArray | BoolArray) -> FloatArray:
        return np.bincount(self.pair_indices, values, len(self.counts))

    def max_by_pair(self, values: FloatArray) -> FloatArray:
        maxima = np.zeros(len(self.counts), np.float32)
        np.maximum.at(maxima, self.pair_indices, values.astype(np.float32, copy=False))
        return maxima


def score_strings(scorer: Any, values: pl.Series, left: IntArray, right: IntArray) -> FloatArray:
    return cpdist(values.gather(left).to_list(), values.gather(right).to_list(), scorer=scorer, dtype=np.float32)


def compute_word_similarities(table: WordTable, left: IntArray, right: IntArray) -> FloatArray:
    """Return a value above 0 where one word is a misspelling, an abbreviation or the initial of the other."""
    keys, inverse = np.unique(left.astype(np.int64) << 32 | right, return_inverse=True)
    left, right = keys >> 32, keys & 0xFFFFFFFF
    typo_similarity = score_strings(OSA.normalized_similarity, table.vocabulary, left, right)
    min_lengths = np.minimum(table.lengths[left], table.lengths[right])
    is_abbreviation = (table.first_letters[left] == table.first_letters[right]) & (
        score_strings(LCSseq.similarity, table.vocabulary, left, right) == min_lengths
    )
    has_same_key = table.keys[left] == table.keys[right]
    similarities = (
        typo_similarity * (typo_similarity >= MIN_TYPO_SIMILARITY),
        is_abbreviation * np.where(min_lengths > 2, ABBREVIATION_SIMILARITY, INITIAL_SIMILARITY),
        has_same_key * CONSONANT_SIMILARITY,
    )
    # A number that differs in one digit is another number.
    return np.where(table.is_number[left] & table.is_number[right], has_same_key, np.max(similarities, axis=0))[inverse]


def align_words(table: WordTable, left: WordList, right: WordList) -> tuple[FloatArray, FloatArray]:
    """Return, for each unshared word of either text, its similarity to the closest one of the other."""
    aligned = np.flatnonzero(left.ranks < MAX_ALIGNED_WORDS)
    partner_counts = np.minimum(right.counts, MAX_ALIGNED_WORDS)[left.pair_indices[aligned]]
    left_entries = np.repeat(aligned, partner_counts)
    right_entries = concatenate_ranges(
        (np.cumsum(right.counts) - right.counts)[left.pair_indices[aligned]], partner_counts
    )
    left_masks, right_masks = (
        table.letter_masks[left.words][left_entries],
        table.letter_masks[right.words][right_entries],
    )
    # Similar words have nearly the same letters, or one has only letters of the other.
    unshared_counts = np.bitwise_count(left_masks & ~right_masks), np.bitwise_count(right_masks & ~left_masks)
    is_plausible = (np.minimum(*unshared_counts) == 0) | (unshared_counts[0] + unshared_counts[1] <= 3)
    is_plausible |= table.keys[left.words][left_entries] == table.keys[right.words][right_entries]
    left_entries, right_entries = left_entries[is_plausible], right_entries[is_plausible]
    similarities = compute_word_similarities(table, left.words[left_entries], right.words[right_entries])
    left_best, right_best = np.zeros(len(left.words)), np.zeros(len(right.words))
    np.maximum.at(left_best, left_entries, similarities)
    np.maximum.at(right_best, right_entries, similarities)
    return left_best, right_best


def find_substrings(table: WordTable, unshared: WordList, other_values: IntArray) -> BoolArray:
    """Mark the words that the other text holds split, inside a longer word, or as its initials."""
    is_found = np.zeros(len(unshared.words), bool)
    entries = np.flatnonzero((unshared.ranks < MAX_ALIGNED_WORDS) & (table.lengths[unshared.words] >= 3))
    texts = table.search_texts.gather(other_values[unshared.pair_indices[entries]])
    words = pl.lit(table.vocabulary.gather(unshared.words[entries]))
    is_found[entries] = pl.select(pl.lit(texts).str.contains(words, literal=True)).to_series().to_numpy()
    return is_found


def saturate_mass(mass: FloatArray) -> FloatArray:
    """Map a sum of weights to the range from 0 to 1."""
    return mass / (mass + 1.5)


def compute_word_features(table: WordTable, left: IntArray, right: IntArray) -> NDArray[np.uint8]:
    """Return a row per feature, from 0 to 255, for pairs of value indices. The features are symmetric."""
    left_matrix, right_matrix = table.matrix[left], table.matrix[right]
    shared = WordList.from_matrix(left_matrix.multiply(right_matrix))
    unshared = WordList.from_matrix(left_matrix > right_matrix), WordList.from_matrix(right_matrix > left_matrix)
    shared_weights = table.weights[shared.words]
    shared_mass, shared_square = shared.sum_by_pair(shared_weights), shared.sum_by_pair(shared_weights**2)
    shared_code = shared.max_by_pair(shared_weights * table.is_code[shared.words])
    sides, norms = [], []
    for words, similarity, other_values in zip(unshared, align_words(table, *unshared), (right, left), strict=True):
        similarity = np.maximum(similarity, SUBSTRING_SIMILARITY * find_substrings(table, words, other_values))
        weights, is_unmatched = table.weights[words.words], similarity == 0
        code_weights = weights * table.is_code[words.words]
        unmatched_mass = words.sum_by_pair(weights * (1 - similarity))
        shared_code = np.maximum(shared_code, words.max_by_pair(code_weights * ~is_unmatched))
        norms.append(shared_square + words.sum_by_pair(weights**2))
        sides.append(
            [
                1 - unmatched_mass / np.maximum(shared_mass + words.sum_by_pair(weights), 1e-6),
                saturate_mass(unmatched_mass),
                words.max_by_pair(weights * is_unmatched),
                saturate_mass(words.sum_by_pair(table.is_number[words.words] & is_unmatched)),
                saturate_mass((shared.counts + words.counts) / 4),
                words.max_by_pair(code_weights * is_unmatched),
                saturate_mass(3 * words.sum_by_pair(~table.is_number[words.words] & is_unmatched)),
            ]
        )
    minima, maxima = np.minimum(*sides), np.maximum(*sides)
    features = np.vstack(
        [
            minima[:-1],
            np.delete(maxima, -2, axis=0),
            # Both texts have a number that the other lacks, and little else differs.
            (minima[3] > 0) * (1 - maxima[-1]),
            shared_square / np.maximum(np.sqrt(norms[0] * norms[1]), 1e-6),
            saturate_mass(shared_mass),
            shared.max_by_pair(shared_weights),
            saturate_mass(2 * shared.sum_by_pair(shared_weights * table.is_number[shared.words])),
            shared_code,
            saturate_mass(score_strings(Prefix.similarity, table.prefixes, left, right) / 5),
            score_strings(Indel.normalized_similarity, table.prefixes, left, right),
        ]
    )
    return np.rint(features * 255).astype(np.uint8)
