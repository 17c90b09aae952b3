import numpy as np
import polars as pl

from linkage.engine.arrays import IntArray, factorize_series


def find_distinct_patterns(levels: IntArray) -> tuple[IntArray, IntArray]:
    """Return the distinct columns of `levels` (integers from -1 to 30), and each column's index among them."""
    codes = np.zeros(levels.shape[1], np.int64)
    for start in range(0, len(levels), 7):  # Seven rows of five bits fit in an int64 beside the previous codes.
        for row in levels[start : start + 7]:
            codes = codes << 5 | row + 1
        codes = factorize_series(pl.Series(codes))[0].astype(np.int64)
    representatives = np.zeros(codes.max(initial=-1) + 1, np.int64)
    representatives[codes] = np.arange(len(codes))
    return levels[:, representatives], codes
