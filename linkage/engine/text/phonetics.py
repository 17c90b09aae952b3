import jellyfish
import polars as pl


def encode_soundex(values: pl.Series) -> pl.Series:
    """American Soundex of each value's letters, or null where it has none."""
    letters = values.str.replace_all("[^A-Za-z]+", "")
    return pl.Series([jellyfish.soundex(text) if text else None for text in letters], dtype=pl.String)
