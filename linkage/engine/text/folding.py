import polars as pl
from anyascii import anyascii


def fold_to_ascii(values: pl.Series) -> pl.Series:
    """Transliterates each value to lower-case ASCII."""
    non_ascii_indices = (values.str.len_bytes() != values.str.len_chars()).arg_true()
    if len(non_ascii_indices):
        raw_values = values.gather(non_ascii_indices)
        letters = [letter for letter in set(raw_values.str.join().item()) if not letter.isascii()]
        values = values.clone().scatter(
            non_ascii_indices, raw_values.str.replace_many(letters, [anyascii(letter) for letter in letters])
        )
    return values.str.to_lowercase()
