"""Retrieves the records that share the most rare words with a query, allowing for typing errors.

A run's blocking rules do not serve here: they skip a record that lacks part of a key, as most queries do.
"""

from bisect import bisect
from collections.abc import Mapping

import numpy as np
import polars as pl
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from linkage.engine.arrays import FloatArray, IntArray
from linkage.engine.lookup.index import FieldIndex, Index

MAX_QUERY_WORDS = 12
# A query word is compared with this many neighbours in the sorted vocabulary. Few fields have more words.
VOCABULARY_WINDOW = 30_000
MIN_SIMILARITY = 0.6
MAX_SIMILAR_WORDS = 30


def retrieve_candidates(index: Index, query: Mapping[str, str], max_count: int) -> tuple[IntArray, FloatArray]:
    """Return up to `max_count` record indices and their retrieval scores. `query` has normalized values by field."""
    swaps = {field.name: field.swap_with for field in index.fields if field.swap_with}
    swaps |= {second: first for first, second in swaps.items()}
    scores = np.zeros(index.record_count, np.float32)
    for field_name, value in query.items():
        field_indexes = [index.field_indexes[name] for name in (field_name, swaps.get(field_name)) if name]
        for word in _select_rarest_words(value.split(), field_indexes[0].words):
            _add_scores(scores, pl.concat(_find_similar_words(word, field_index) for field_index in field_indexes))
    record_indices = np.flatnonzero(scores > 0)
    order = np.argpartition(-scores[record_indices], min(max_count, len(record_indices)) - 1)
    best_indices = record_indices[order[:max_count]]
    return best_indices, scores[best_indices]


def _select_rarest_words(words: list[str], postings: pl.DataFrame) -> list[str]:
    words = list(dict.fromkeys(words))
    if len(words) <= MAX_QUERY_WORDS:
        return words
    indexed_words = postings.filter(pl.col("word").is_in(words))
    return indexed_words.bottom_k(MAX_QUERY_WORDS, by=[pl.col("records").list.len(), "word"])["word"].to_list()


def _find_similar_words(word: str, field_index: FieldIndex) -> pl.DataFrame:
    """Return the rows of `field_index.words` that are most similar to `word`, with their `similarity`."""
    vocabulary = field_index.vocabulary
    start = max(0, min(bisect(vocabulary, word) - VOCABULARY_WINDOW // 2, len(vocabulary) - VOCABULARY_WINDOW))
    window = vocabulary[start : start + VOCABULARY_WINDOW]
    similarity = cdist([word], window, scorer=OSA.normalized_similarity, score_cutoff=MIN_SIMILARITY)[0]
    indices = np.flatnonzero(similarity)
    indices = indices[np.argsort(-similarity[indices], kind="stable")[:MAX_SIMILAR_WORDS]]
    return field_index.words[start + indices].hstack([pl.Series("similarity", similarity[indices])])


def _add_scores(scores: FloatArray, similar_words: pl.DataFrame) -> None:
    """Score each record's most similar word, weighted by the inverse frequency of words at least as similar."""
    similar_words = similar_words.sort("similarity")
    similarity, frequencies = similar_words["similarity"].to_numpy(), similar_words["records"].list.len().to_numpy()
    cumulative_frequencies = (similarity >= similarity[:, None]) @ frequencies
    weights = (similarity**2 * np.log1p(len(scores) / cumulative_frequencies)).astype(np.float32)
    # For a repeated index numpy applies only the last element, which has the highest similarity.
    scores[similar_words["records"].explode().drop_nulls().to_numpy()] += np.repeat(weights, frequencies)
