from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from linkage.engine.arrays import BoolArray, FloatArray, IntArray
from linkage.engine.comparing.fields import Field
from linkage.engine.comparing.names import Streets
from linkage.engine.comparing.strings import Tokens
from linkage.engine.comparing.word_features import WORD_FEATURE_COUNT
from linkage.engine.data.pairs import Pairs

MISSING = -1
# The distance of values that agree only after swapping two fields. It ranks them just below plain agreement.
SWAPPED_DISTANCE = 0.01


def list_word_feature_blocks(fields: Sequence[Field]) -> list[int | None]:
    """Return the index of each field that has word features, followed by None if the whole record has them."""
    # Where names identify people, the words of their addresses add little and cost a tenth of a run.
    comparators = (Tokens,) if any(field.type == "given_name" for field in fields) else (Tokens, Streets)
    indices = [index for index, field in enumerate(fields) if isinstance(field.comparator, comparators)]
    has_text = any(isinstance(field.comparator, Tokens) for field in fields)
    return [*indices, None] if has_text and len(fields) > 1 else [*indices]


def allocate_word_features(fields: Sequence[Field], pair_count: int) -> NDArray[np.uint8]:
    return np.zeros((WORD_FEATURE_COUNT * len(list_word_feature_blocks(fields)), pair_count), np.uint8)


@dataclass(frozen=True)
class ComparisonVectors:
    """The distances of pairs over all fields. Each array but `word_features` is field_count × pair_count."""

    fields: Sequence[Field]
    pairs: Pairs
    distances: FloatArray
    """From 0 (equal) to 1; NaN where either value is missing."""
    is_swapped: BoolArray
    """The value equals the other record's value in the field that it may be swapped with."""
    value_frequencies: FloatArray
    """The number of records with the more frequent of the two values."""
    word_features: NDArray[np.uint8]
    """A column per pair, and WORD_FEATURE_COUNT rows for each of `list_word_feature_blocks(fields)`."""

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, indices: IntArray | BoolArray | slice) -> ComparisonVectors:
        return ComparisonVectors(self.fields, self.pairs[indices], *(array[:, indices] for array in self.arrays))

    @property
    def arrays(self) -> tuple[NDArray[Any], ...]:
        return self.distances, self.is_swapped, self.value_frequencies, self.word_features

    def mark_informative(self) -> BoolArray:
        """Mark the pairs with a field that both records have. As candidates, the others would count as non-matches."""
        return ~np.isnan(np.fmin.reduce(self.distances))

    def drop_uninformative(self) -> ComparisonVectors:
        is_informative = self.mark_informative()
        return self if is_informative.all() else self[is_informative]

    def split_word_features(self) -> dict[int | None, NDArray[np.uint8]]:
        """Return a view of the word features by field index. None stands for the whole record."""
        return {
            block: self.word_features[index * WORD_FEATURE_COUNT :][:WORD_FEATURE_COUNT]
            for index, block in enumerate(list_word_feature_blocks(self.fields))
        }

    def mask_fields(self, is_included: BoolArray) -> ComparisonVectors:
        """Return the vectors with the other fields missing. The whole record's features need any text field."""
        masked = replace(
            self,
            distances=np.where(is_included, self.distances, np.float32(np.nan)),
            word_features=self.word_features.copy(),
        )
        blocks = masked.split_word_features()
        text_indices = [index for index in blocks if index is not None]
        for block, features in blocks.items():
            features *= is_included[text_indices].any(axis=0) if block is None else is_included[block]
        return masked

    def compute_levels(self) -> IntArray:
        """Return 0 for the closest agreement, up to `len(field.level_thresholds)` for disagreement, or MISSING."""
        levels = np.zeros(self.distances.shape, np.int8)
        for field, distances, field_levels in zip(self.fields, self.distances, levels, strict=True):
            for threshold in field.level_thresholds:
                field_levels += distances > np.float32(threshold)
            field_levels -= np.isnan(distances)
        return levels

    def scale_distances(self) -> FloatArray:
        """Apply each field's `scale`: the distance itself, or its level mapped evenly onto 0 to 1. NaN for missing."""
        max_levels = np.array([[len(field.level_thresholds)] for field in self.fields], np.float32)
        is_continuous = np.array([[field.scale == "continuous"] for field in self.fields])
        return np.where(is_continuous | np.isnan(self.distances), self.distances, self.compute_levels() / max_levels)

    def describe_agreement(self, field_index: int) -> str:
        """Describe the first pair's agreement in one field, for an explanation."""
        distance = float(self.distances[field_index, 0])
        if np.isnan(distance):
            return "missing"
        if self.is_swapped[field_index, 0]:
            return "same, but in the other field"
        return "same" if distance == 0 else f"{min(1 - distance, 0.99):.0%} alike"

    @classmethod
    def concatenate(cls, parts: Sequence[ComparisonVectors]) -> ComparisonVectors:
        arrays = (np.hstack(group) for group in zip(*(part.arrays for part in parts), strict=True))
        return cls(parts[0].fields, Pairs.concatenate([part.pairs for part in parts]), *arrays)

    def to_frame(self) -> pl.DataFrame:
        """Return the stored form, in which `holders_N` is the value frequency and `is_swapped` is implicit."""
        return pl.DataFrame(
            {"left": self.pairs.left, "right": self.pairs.right}
            | {f"distance_{index}": row for index, row in enumerate(self.distances)}
            | {f"holders_{index}": row for index, row in enumerate(self.value_frequencies)}
            | {f"words_{index}": row for index, row in enumerate(self.word_features)}
        )

    @classmethod
    def from_frame(cls, frame: pl.DataFrame, fields: Sequence[Field]) -> ComparisonVectors:
        distances, value_frequencies = (
            np.stack([frame[f"{prefix}_{index}"].to_numpy() for index in range(len(fields))])
            for prefix in ("distance", "holders")
        )
        swap_targets = {field.swap_with for field in fields}
        is_swappable = np.array([[bool(field.swap_with) or field.name in swap_targets] for field in fields])
        is_swapped = is_swappable & (distances == np.float32(SWAPPED_DISTANCE))
        word_features = allocate_word_features(fields, len(frame))
        # Vectors stored by 0.1.0 have no word features.
        for index, column in enumerate(frame.select(pl.col("^words_.*$"))):
            word_features[index] = column.to_numpy()
        return cls(fields, Pairs.from_frame(frame), distances, is_swapped, value_frequencies, word_features)
