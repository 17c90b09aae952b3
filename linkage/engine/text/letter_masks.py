import numpy as np
import polars as pl


def compute_letter_masks(values: pl.Series) -> pl.Series:
    """Return 32 bits per non-empty ASCII value, with a bit set for each of its letters. Other characters share them."""
    lengths = values.str.len_bytes().to_numpy().astype(np.int64)
    characters = np.frombuffer(values.str.join().item().encode(), np.uint8)
    return pl.Series(np.bitwise_or.reduceat(np.uint32(1) << (characters % 32), np.cumsum(lengths) - lengths))
