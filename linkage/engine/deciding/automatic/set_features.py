"""The input of a network. Most features of a field are equal for all pairs, and are stored once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from linkage.engine.arrays import BoolArray, FloatArray, IntArray

type FeatureGroups = Mapping[slice, Iterable[FloatArray | BoolArray | float]]
"""For ranges of feature indices, each feature as a number or as an array with one element per pair."""


@dataclass(frozen=True)
class FeatureRows:
    constants: FloatArray
    """One per feature: 0 for those that vary."""
    varying_indices: list[int]
    values: FloatArray
    """len(varying_indices) × pair_count."""

    @classmethod
    def from_array(cls, values: FloatArray) -> Self:
        return cls(np.zeros(len(values), np.float32), list(range(len(values))), values)

    @classmethod
    def create_zeros(cls, feature_count: int, pair_count: int) -> Self:
        return cls(np.zeros(feature_count, np.float32), [], np.empty((0, pair_count), np.float32))

    def add_groups(self, groups: FeatureGroups) -> FeatureRows:
        """Return the features with those of `groups` set. They must be 0 so far."""
        constants, indices, rows = self.constants.copy(), list(self.varying_indices), list(self.values)
        for group, features in groups.items():
            for index, feature in zip(range(group.start, group.stop), features, strict=True):
                if isinstance(feature, np.ndarray):
                    indices.append(index)
                    rows.append(feature)
                else:
                    constants[index] = feature
        return FeatureRows(constants, indices, np.array(rows, np.float32))

    def select_pairs(self, indices: IntArray | slice) -> FeatureRows:
        return replace(self, values=self.values[:, indices])

    def to_array(self) -> FloatArray:
        """Return pair_count × feature_count."""
        array = np.tile(self.constants, (self.values.shape[1], 1))
        array[:, self.varying_indices] = self.values.T
        return array


@dataclass(frozen=True)
class SetFeatures:
    """Features of pairs that each consist of several elements: their fields, or their two records."""

    element_rows: Sequence[FeatureRows]
    is_present: BoolArray
    """element_count × pair_count: false for an element that does not count."""
    shared_rows: FeatureRows

    @property
    def elements(self) -> FloatArray:
        """element_count × pair_count × element_feature_count."""
        return np.array([rows.to_array() for rows in self.element_rows])

    @property
    def shared(self) -> FloatArray:
        """pair_count × shared_feature_count."""
        return self.shared_rows.to_array()

    def select_pairs(self, indices: IntArray | slice) -> SetFeatures:
        element_rows = [rows.select_pairs(indices) for rows in self.element_rows]
        return SetFeatures(element_rows, self.is_present[:, indices], self.shared_rows.select_pairs(indices))
