"""A weighted edit distance between phonetic forms, with costs that depend on the script and adjacent letters."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from linkage.engine.arrays import FloatArray, IntArray
from linkage.engine.names.scripts import Script

StringArray = NDArray[Any]

# "_" is the word boundary, and "0" is any digit.
ALPHABET = "_abcdefghijklmnopqrstuvwxyzACDEFGHQSTUWXYZ:0"
# The classes of a following letter: boundary, front vowel, other vowel and consonant.
FOLLOWERS = "_eat"
MAX_LETTERS = 32
# The tables of a batch fit the processor's cache.
CELLS_PER_BATCH = 80_000
_ALPHABET_SIZE, _FOLLOWER_COUNT = len(ALPHABET), len(FOLLOWERS)
_VOWELS = "aeiouyAEUWY"
_CODES = np.array([0] + [ALPHABET.find(chr(byte)) % _ALPHABET_SIZE for byte in range(1, 256)], dtype=np.intp)
_FOLLOWER = np.array([0] + [1 if c in "eiyY" else 2 if c in _VOWELS else 3 for c in ALPHABET[1:]], dtype=np.intp)

# A cost is the sum of one term from each of these tables, whose axes run over the given letters.
COST_TERMS = {
    "replace": (ALPHABET, ALPHABET),
    "replace_left_before": (ALPHABET, FOLLOWERS, ALPHABET),
    "replace_right_before": (ALPHABET, ALPHABET, FOLLOWERS),
    "drop": ("LR", ALPHABET),
    "drop_after": ("LR", ALPHABET, ALPHABET),
    "drop_before": ("LR", ALPHABET, ALPHABET),
}
# The initial costs, which fitting adjusts. Any other substitution or deletion costs 1.
_SUBSTITUTION_COSTS = {
    0.6: f"{_VOWELS} bp dt gk fp mn lr szSZ CDSZ gj bv hg xS xz qC jX",
    0.35: "iyj sz sS cC CS jZ Zz Tt Ts cs cD zD Ds kX CX hX hC Gg qg qG vw fv uw xs xk jC Ck Fp ei ou ae",
    0.15: "iy kq kc cq Ff Hh Ha He Aa Ae Ao Qa Wo Wu Ww Wv Yi Yy Ye Eo Eu Uu",
}
_DELETION_COSTS = {0.55: _VOWELS + "w", 0.35: "hH", 0.2: "AQU", 0.1: ":"}
_SILENT_BEFORE = ("e_", "h_", "b_", "kn", "wr", "Gt", "ps", "dt", "cq", "lm")


def build_initial_terms() -> dict[str, FloatArray]:
    """Return each table of COST_TERMS with a leading script axis. Same-script pairs use the Latin terms."""
    terms: dict[str, FloatArray] = {
        name: np.zeros((len(Script), *map(len, axes)), np.float32) for name, axes in COST_TERMS.items()
    }
    replace, drop = np.ones((_ALPHABET_SIZE, _ALPHABET_SIZE)), np.ones(_ALPHABET_SIZE)
    for cost, groups in _SUBSTITUTION_COSTS.items():
        for group in groups.split():
            codes = [ALPHABET.index(letter) for letter in group]
            replace[np.ix_(codes, codes)] = cost
    for cost, letters in _DELETION_COSTS.items():
        drop[[ALPHABET.index(letter) for letter in letters]] = cost
    np.fill_diagonal(replace, 0)
    terms["replace"][:], terms["drop"][:] = replace, drop
    for silent, after in (map(ALPHABET.index, letters) for letters in _SILENT_BEFORE):
        terms["drop_before"][Script.LATIN, :, silent, after] = -0.6 * drop[silent]
    return terms


class LetterCosts:
    def __init__(self, terms: dict[str, FloatArray]) -> None:
        self.terms = terms
        replace = (
            terms["replace"][:, :, None, :, None]
            + terms["replace_left_before"][..., None]
            + terms["replace_right_before"][:, :, None]
        )
        self._replace = replace.astype(np.float32).ravel()

    @classmethod
    def from_adjustments(cls, adjustments: dict[str, dict[str, dict[str, int]]]) -> Self:
        """Add `adjustments`, in hundredths by script, table and letters, to the initial terms.

        "ALL" is all but Latin.
        """
        terms = build_initial_terms()
        for script, tables in adjustments.items():
            scripts = slice(1, None) if script == "ALL" else Script[script].value
            for name, changes in tables.items():
                cells = [
                    [axis.index(key[axis_index]) for key in changes] for axis_index, axis in enumerate(COST_TERMS[name])
                ]
                terms[name][scripts, *cells] += np.array(list(changes.values()), np.float32) / 100
        return cls(terms)

    def compute_similarities(self, left: StringArray, right: StringArray, scripts: IntArray) -> FloatArray:
        """Return similarities from 0 to 1.

        `right` holds forms in each pair's script, and `left` those in the lower Script.
        """
        similarity = np.zeros(len(left))
        for rows, left_codes, right_codes in batch_by_length(left, right):
            savings, deletion_cost = self.compute_savings(left_codes, right_codes, scripts[rows])
            similarity[rows] = 1 - (deletion_cost - savings[-1, -1]) / compute_max_costs(left_codes, right_codes)
        return np.clip(similarity.round(4), 0, 1)

    def compute_deletion_costs(self, codes: IntArray, side: int, scripts: IntArray) -> FloatArray:
        """Return the cost of deleting each letter of `codes`."""
        previous_codes, next_codes = get_adjacent_letters(codes)
        letter = (scripts * 2 + side) * _ALPHABET_SIZE + codes
        cost = self.terms["drop"].take(letter) + self.terms["drop_after"].take(letter * _ALPHABET_SIZE + previous_codes)
        cost += self.terms["drop_before"].take(letter * _ALPHABET_SIZE + next_codes)
        return cost * (codes > 0)

    def compute_savings(self, left: IntArray, right: IntArray, scripts: IntArray) -> tuple[FloatArray, FloatArray]:
        """Return the dynamic programming table of the maximum cost saved over deleting all letters, and that cost.

        The table's last axis runs over the pairs. Padding saves nothing, so words of any lengths can share a batch.
        """
        drop_left, drop_right = (
            self.compute_deletion_costs(codes, side, scripts) for side, codes in enumerate((left, right))
        )
        deletion_cost = drop_left.sum(0, float) + drop_right.sum(0, float)
        drop_left[left == 0] = drop_right[right == 0] = -9
        left_cell = ((scripts * _ALPHABET_SIZE + left) * _FOLLOWER_COUNT + get_follower_classes(left)) * (
            _ALPHABET_SIZE * _FOLLOWER_COUNT
        )
        right_cell = right * _FOLLOWER_COUNT + get_follower_classes(right)
        width, pair_count = left.shape
        table = np.zeros((width + 1, width + 1, pair_count), np.float32)
        np.add(drop_left[:, None], drop_right, out=table[1:, 1:])
        table[1:, 1:] -= self._replace.take(left_cell[:, None] + right_cell)
        # The cells of one antidiagonal do not depend on each other, and are `width` apart in the flattened table.
        cells = table.reshape(-1, pair_count)
        for diagonal in range(2, 2 * width + 1):
            start, stop = diagonal + max(1, diagonal - width) * width, diagonal + min(width, diagonal - 1) * width + 1
            best = cells[start:stop:width] + cells[start - width - 2 : stop - width - 2 : width]
            np.maximum(best, cells[start - width - 1 : stop - width - 1 : width], out=best)
            np.maximum(best, cells[start - 1 : stop - 1 : width], out=best)
            cells[start:stop:width] = best
        return table, deletion_cost


def batch_by_length(left: StringArray, right: StringArray) -> Iterator[tuple[IntArray, IntArray, IntArray]]:
    """Yield batches of pairs of similar length: their indices, and both sides' letter codes with a row per letter."""
    left_bytes, right_bytes = (forms.astype(f"S{MAX_LETTERS}") for forms in (left, right))
    max_lengths = np.maximum(np.strings.str_len(left_bytes), np.strings.str_len(right_bytes)).clip(1).astype(np.uint8)
    pending = np.argsort(max_lengths, kind="stable")[::-1]
    while len(pending):
        width = int(max_lengths[pending[0]])
        rows, pending = np.split(pending, [CELLS_PER_BATCH // width**2])
        left_codes, right_codes = (
            _CODES.take(forms[rows].view(np.uint8).reshape(-1, MAX_LETTERS)[:, :width].T)
            for forms in (left_bytes, right_bytes)
        )
        yield rows, left_codes, right_codes


def get_adjacent_letters(codes: IntArray) -> tuple[IntArray, IntArray]:
    edge = np.zeros_like(codes[:1])
    return np.concatenate([edge, codes[:-1]]), np.concatenate([codes[1:], edge])


def get_follower_classes(codes: IntArray) -> IntArray:
    return _FOLLOWER.take(get_adjacent_letters(codes)[1])


def compute_max_costs(left: IntArray, right: IntArray) -> FloatArray:
    """Return the cost at which the similarity of each pair is 0."""
    return (np.count_nonzero(left, axis=0) + np.count_nonzero(right, axis=0)) / 2 + 1
