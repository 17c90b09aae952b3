"""The tokens of many name pairs, as parallel arrays."""

from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linkage.engine.arrays import BoolArray, IntArray
from linkage.engine.names.lexicon import WordRole
from linkage.engine.names.scripts import encode_phonetic_forms, extract_consonant_skeletons
from linkage.engine.names.words import ParsedName

MAX_ENUM_SIZE = 32


class TokenBatch:
    """Pair `p` consists of names `2p` and `2p + 1`. Each array has one entry per token, an occurrence of a word."""

    def __init__(self, names: list[ParsedName]) -> None:
        self.pair_count = len(names) // 2
        self.tokens = list(chain.from_iterable(names))
        self.token_counts = get_lengths(names)
        self.token_offsets = np.cumsum(self.token_counts) - self.token_counts
        self.name_index = np.repeat(np.arange(len(names)), self.token_counts)
        self.token_index = np.arange(len(self.tokens)) - self.token_offsets[self.name_index]
        # Results by name are stored side by side, because NumPy reduces a short contiguous axis slowly.
        self._result_index = (self.name_index >> 1) + (self.name_index & 1) * self.pair_count
        first_tokens, words = _find_first_occurrences(self.tokens)
        self.word_code = codes = (np.cumsum(first_tokens == np.arange(len(first_tokens))) - 1)[first_tokens]
        keys, latin = [word.key for word in words], [word.latin for word in words]
        phonetic_forms = encode_phonetic_forms(latin)
        skeletons = extract_consonant_skeletons(phonetic_forms)
        self.key, self.phonetic_form, self.skeleton = (
            np.fromiter(column, object, len(words)).take(codes) for column in (keys, phonetic_forms, skeletons)
        )
        self.script = _to_int_array([word.script for word in words])[codes]
        self.role = _to_int_array([word.role for word in words])[codes]
        self.is_ambiguous = _to_int_array([word.is_ambiguous for word in words])[codes] > 0
        self.has_meaning = _to_int_array([not word.meanings for word in words])[codes] == 0
        self.weight = np.fromiter([word.weight for word in words], float, len(words))[codes]
        self.key_code = _find_first_occurrences(keys)[0][codes]
        self.length = _measure_words(phonetic_forms)[0][codes]
        self.consonant_count, self.first_consonant = (values[codes] for values in _measure_words(skeletons))
        self.first_letter = _measure_words(latin)[1][codes]

    def has_role(self, *roles: WordRole) -> BoolArray:
        return is_enum_member(self.role, roles)

    def sum_by_name(self, values: NDArray[Any]) -> NDArray[Any]:
        """Sum `values` over each name's tokens. The result has shape (pair_count, 2)."""
        return np.bincount(self._result_index, values, 2 * self.pair_count).reshape(2, -1).T

    def any_in_either_name(self, token_mask: BoolArray) -> BoolArray:
        """For each pair, return whether `token_mask` selects a token of at least one name."""
        return self._any_by_name(token_mask).any(axis=0)

    def any_in_both_names(self, token_mask: BoolArray) -> BoolArray:
        return self._any_by_name(token_mask).all(axis=0)

    def max_by_name(self, values: NDArray[Any]) -> NDArray[Any]:
        maxima = np.full(2 * self.pair_count, values.min())
        np.maximum.at(maxima, self._result_index, values)
        return maxima.reshape(2, -1).T

    def _any_by_name(self, token_mask: BoolArray) -> BoolArray:
        has_token = np.zeros(2 * self.pair_count, bool)
        has_token[self._result_index.take(np.flatnonzero(token_mask))] = True
        return has_token.reshape(2, -1)


def is_enum_member(values: IntArray, members: tuple[int, ...]) -> BoolArray:
    """Return `np.isin(values, members)` for a small IntEnum, without the overhead of that call."""
    is_member = np.zeros(MAX_ENUM_SIZE, bool)
    is_member[list(members)] = True
    return is_member.take(values)


def get_lengths(sequences: Any) -> IntArray:
    return np.fromiter(map(len, sequences), np.intp, len(sequences))


def _find_first_occurrences[Value](values: list[Value]) -> tuple[IntArray, list[Value]]:
    """Return the index of each value's first occurrence, and the distinct values."""
    first_indices: dict[Value, int] = {}
    return np.fromiter(map(first_indices.setdefault, values, count()), np.intp, len(values)), list(first_indices)


def _to_int_array(numbers: list[int]) -> IntArray:
    return np.frombuffer(bytes(numbers), np.uint8).astype(np.intp)


def _measure_words(words: list[str]) -> tuple[IntArray, IntArray]:
    """Return the length of each ASCII word, and its first letter as a lower-case code, which is a space if empty."""
    letters = np.frombuffer(f" {' '.join(words)} ".encode(), np.uint8)
    spaces = np.flatnonzero(letters == ord(" "))
    return np.diff(spaces) - 1, letters[spaces[:-1] + 1] | 0x20
