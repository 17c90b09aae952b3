"""The words of a column's values, with what word alignment needs to know of each."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from linkage.engine.arrays import BoolArray, FloatArray, IntArray
from linkage.engine.text.letter_masks import compute_letter_masks
from linkage.engine.text.transliteration import compute_consonant_keys

# SciPy is slow to import.
lazy from linkage.engine.text.tfidf import count_terms

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

MAX_COMPARED_CHARACTERS, MAX_SEARCHED_CHARACTERS = 64, 400
# Added to the document count, so that a word is rare even in a small table.
DOCUMENT_PSEUDO_COUNT = 20
ROMAN_UNITS = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"]
NUMERALS = {"x" * (number // 10) + ROMAN_UNITS[number % 10]: str(number) for number in range(1, 30)}
NUMERALS |= {"sr": "1", "snr": "1", "senior": "1", "jr": "2", "jnr": "2", "junior": "2"}


@dataclass(frozen=True)
class WordTable:
    """The arrays from `weights` to `is_code` have one element per word of the vocabulary."""

    matrix: csr_matrix
    """value_count × word_count: whether a value has a word."""
    vocabulary: pl.Series
    """Sorted from the rarest word up."""
    weights: FloatArray
    """Inverse document frequency, from 0 to 1."""
    lengths: IntArray
    letter_masks: NDArray[np.uint32]
    first_letters: IntArray
    keys: NDArray[np.uint64]
    """Equal for words with the same consonants, and for two spellings of one number."""
    is_number: BoolArray
    is_code: BoolArray
    """Whether a word is long and has a digit, as a model number does."""
    prefixes: pl.Series
    """The beginning of each value."""
    search_texts: pl.Series
    """Each value without spaces, followed by its acronym."""

    @classmethod
    def from_values(cls, values: pl.Series, document_frequencies: pl.DataFrame, document_count: int) -> Self:
        """`document_frequencies` has a `word` and its `count` among the documents, of which `values` may be few."""
        counts, words = count_terms(values, "words", 0)
        vocabulary = (
            words.to_frame("word")
            .with_row_index()
            .join(document_frequencies, on="word", how="left")
            .with_columns(pl.col("count").fill_null(1))
            .sort("count", "word")
        )
        matrix = counts[:, vocabulary["index"].to_numpy()].astype(bool)
        matrix.sort_indices()
        words, numerals = vocabulary["word"], vocabulary["word"].replace(NUMERALS)
        lengths = words.str.len_bytes().to_numpy().astype(np.int32)
        is_number, consonants = numerals.str.contains(r"\d"), compute_consonant_keys(words)
        keys = numerals.zip_with(is_number | (consonants.str.len_bytes() < 2), "#" + consonants)
        min_code_lengths = np.where(words.str.contains("[a-z]").to_numpy(), 4, 5)
        texts, max_weight = values.str.head(MAX_SEARCHED_CHARACTERS), np.log(document_count + DOCUMENT_PSEUDO_COUNT)
        acronyms = texts.str.replace_all(r"\b(of|and|the|for|de) ", "").str.replace_all(r"(\S)\S* ?", "$1")
        return cls(
            matrix,
            words,
            (1 - np.log(vocabulary["count"].to_numpy()) / max_weight).clip(0.01).astype(np.float32),
            lengths,
            compute_letter_masks(words).to_numpy(),
            words.str.head(1).hash().to_numpy(),
            keys.hash().to_numpy(),
            is_number.to_numpy(),
            words.str.contains(r"\d").to_numpy() & (lengths >= min_code_lengths),
            values.str.head(MAX_COMPARED_CHARACTERS),
            texts.str.replace_all(" ", "", literal=True) + " " + acronyms,
        )
