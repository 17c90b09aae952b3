from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import polars as pl
from rapidfuzz.process import cpdist

from linkage.engine.arrays import BoolArray, FloatArray, IntArray
from linkage.engine.data.columns import EncodedColumn
from linkage.engine.registry import Method

MAX_VALUES_PER_PAIR = 2


class Comparator(Method):
    # The maximum distance of each comparison level, unless a field sets its own `levels`.
    levels: ClassVar[tuple[float, ...]] = (0, 0.13, 0.21, 0.35, 0.51)

    @abstractmethod
    def distances(self, column: EncodedColumn, left: IntArray, right: IntArray) -> FloatArray:
        """Return a distance per pair of indices into `column.values`: from 0 (agreement) to 1, or NaN if undefined.

        The two indices of a pair always differ, and neither is the missing code.
        """

    def mark_possibly_close(
        self, column: EncodedColumn, left: IntArray, right: IntArray, max_distance: float
    ) -> BoolArray:
        """Mark at least the pairs within `max_distance`. An override must be much faster than `distances`."""
        return np.ones(len(left), bool)


def apply_scorer(
    scorer: Any, column: EncodedColumn, left: IntArray, right: IntArray, **scorer_kwargs: Any
) -> FloatArray:
    """Apply a rapidfuzz scorer to each pair of values, on one thread: callers already run a batch on each core."""
    # Creating a Python string costs more than scoring it, so few distinct values are created once each.
    if len(column.values) <= MAX_VALUES_PER_PAIR * len(left):
        left_values, right_values = (column.computed(pl.Series.clone)[codes].tolist() for codes in (left, right))
    else:
        left_values, right_values = (column.values.gather(codes).to_list() for codes in (left, right))
    return cpdist(left_values, right_values, scorer=scorer, dtype=np.float32, scorer_kwargs=scorer_kwargs)
