from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from linkage.engine.arrays import BoolArray, FloatArray, IntArray
from linkage.engine.data.pairs import Pairs


@dataclass(frozen=True)
class ScoredPairs:
    """The candidates with their scores and decisions. Every array has one element per pair."""

    pairs: Pairs
    pairwise_probability: FloatArray
    """The model's probability for the pair in isolation."""
    match_probability: FloatArray
    """The probability given the other candidates of its records. A label does not override it."""
    decision: IntArray
    """A `Decision`. A rule overrides the model, and a label both."""
    predicted_match: BoolArray
    """The decision of the model and the rules at a single threshold, without labels or review."""
    is_labelled: BoolArray

    @classmethod
    def concatenate(cls, parts: Sequence[ScoredPairs]) -> ScoredPairs:
        arrays = (np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)[1:])
        return cls(Pairs.concatenate([part.pairs for part in parts]), *arrays)

    def __getitem__(self, indices: IntArray | BoolArray) -> ScoredPairs:
        return ScoredPairs(*(getattr(self, field.name)[indices] for field in fields(self)))

    def __len__(self) -> int:
        return len(self.pairs)
