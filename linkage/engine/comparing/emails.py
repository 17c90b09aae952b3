from typing import ClassVar, Literal

import numpy as np
import polars as pl
from rapidfuzz.distance import OSA

from linkage.engine.arrays import FloatArray, IntArray
from linkage.engine.comparing.comparator import Comparator, apply_scorer
from linkage.engine.data.columns import EncodedColumn

# Namesakes and relatives get addresses that differ only in an initial or a number, so either difference adds this.
DIFFERENT_HOLDER_DISTANCE = 0.4


def hash_initials_and_digits(values: pl.Series) -> pl.Series:
    return (values.str.head(1) + values.str.replace_all(r"@.*|[^0-9@]+", "")).hash()


class Emails(Comparator):
    """E-mail addresses: typing errors, where another first letter or number before the @ counts for much."""

    method: Literal["emails"] = "emails"
    # Addresses of different people share a domain and often a surname, so only one or two edits count as close.
    levels: ClassVar[tuple[float, ...]] = (0, 0.06, 0.12)

    def distances(self, column: EncodedColumn, left: IntArray, right: IntArray) -> FloatArray:
        hashes = column.computed(hash_initials_and_digits)
        penalties = DIFFERENT_HOLDER_DISTANCE * (hashes[left] != hashes[right])
        return np.minimum(apply_scorer(OSA.normalized_distance, column, left, right) + penalties, 1)
