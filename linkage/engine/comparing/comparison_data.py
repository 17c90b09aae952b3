from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from linkage.engine.arrays import BoolArray, FloatArray, IntArray
from linkage.engine.comparing.fields import Field
from linkage.engine.comparing.training_sample import draw_record_priorities
from linkage.engine.comparing.vectors import ComparisonVectors
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Pairs
from linkage.engine.parallel import parallel_map


@dataclass(frozen=True)
class WeightedSample:
    """A sample of the whole pair space: the candidates at `candidate_indices`, then the sampled non-candidates."""

    vectors: ComparisonVectors
    weights: FloatArray
    candidate_indices: IntArray


@dataclass(frozen=True)
class ComparisonData:
    """The input of a model. It is stored with a run, so that retraining does not compare the records again."""

    pair_space: PairSpace
    candidates: ComparisonVectors
    """Sorted by pair."""
    is_from_searching: BoolArray
    """False for a candidate that no blocking rule generated, such as a labelled pair."""
    non_candidate_sample: ComparisonVectors
    sample_weights: FloatArray
    """The number of pairs that each pair of `non_candidate_sample` represents."""
    record_ranks: IntArray | None = None
    """See `SourceCollection.record_ranks`. They are not stored. None: the records are in canonical order."""
    omitted_count: int = 0
    """The searched candidates that are not in `candidates`, which then are a `TrainingSample`."""

    @property
    def searched_count(self) -> int:
        return int(np.count_nonzero(self.is_from_searching)) + self.omitted_count

    def select_candidates(self, indices: IntArray) -> ComparisonData:
        if len(indices) == len(self.candidates):
            return self
        is_searched = self.is_from_searching[indices]
        omitted_count = self.searched_count - int(is_searched.sum())
        return replace(
            self, candidates=self.candidates[indices], is_from_searching=is_searched, omitted_count=omitted_count
        )

    def select_records(self, fraction: float, seed: int) -> BoolArray:
        return draw_record_priorities(self.pair_space, self.record_ranks, seed) < fraction

    def draw_sample(self, candidate_count: int, seed: int) -> WeightedSample:
        """Sample about `candidate_count` searched candidates by left record, so that competing pairs stay together."""
        fraction = min(1.0, candidate_count / max(self.searched_count, 1))
        is_selected = self.select_records(fraction, seed)
        indices = np.flatnonzero(is_selected[self.candidates.pairs.left] & self.is_from_searching)
        vectors = ComparisonVectors.concatenate([self.candidates[indices], self.non_candidate_sample])
        return WeightedSample(vectors, np.append(np.full(len(indices), 1 / fraction), self.sample_weights), indices)

    def add_candidates(self, vectors: ComparisonVectors) -> ComparisonData:
        """Add candidates that searching did not generate."""
        if not len(vectors):
            return self
        candidates = ComparisonVectors.concatenate([self.candidates, vectors])
        is_from_searching = np.append(self.is_from_searching, np.zeros(len(vectors), bool))
        order = np.argsort(candidates.pairs.packed, kind="stable")
        return replace(self, candidates=candidates[order], is_from_searching=is_from_searching[order])

    def remap_records(self, new_candidates: ComparisonVectors, index_mapping: IntArray) -> ComparisonData:
        """Add `new_candidates`, apply `index_mapping` to every pair, and drop the pairs with a record mapped to -1."""
        packed = Pairs.concatenate([self.candidates.pairs, new_candidates.pairs]).remap_records(index_mapping).packed
        order = pl.Series(packed).arg_sort().to_numpy()[(packed < 0).sum() :]
        arrays = (np.empty((len(array), len(order)), array.dtype) for array in new_candidates.arrays)
        candidates = ComparisonVectors(new_candidates.fields, Pairs.from_packed(packed[order]), *arrays)

        # Gathering one row at a time avoids two copies of all the vectors.
        def gather_row(rows: tuple[NDArray[Any], ...]) -> None:
            old, new, target = rows
            np.append(old, new).take(order, out=target, mode="clip")

        rows = (chain(*vectors.arrays) for vectors in (self.candidates, new_candidates, candidates))
        list(parallel_map(gather_row, zip(*rows, strict=True)))
        sample = replace(self.non_candidate_sample, pairs=self.non_candidate_sample.pairs.remap_records(index_mapping))
        is_retained = sample.pairs.left >= 0
        # The retained sample is reweighted to represent the pairs of the new records too.
        weights = self.sample_weights[is_retained]
        weights = weights * (self.pair_space.pair_count - len(order)) / max(float(weights.sum()), 1)
        return ComparisonData(self.pair_space, candidates, np.ones(len(order), bool), sample[is_retained], weights)

    def to_frame(self) -> pl.DataFrame:
        """Return the stored form: the candidates, then the non-candidate sample, which alone has a `weight`."""
        candidates = self.candidates.to_frame().with_columns(searched=pl.Series(self.is_from_searching))
        sample = self.non_candidate_sample.to_frame().with_columns(weight=pl.Series(self.sample_weights))
        return pl.concat([candidates, sample], how="diagonal")

    @classmethod
    def from_frame(cls, frame: pl.DataFrame, fields: Sequence[Field], pair_space: PairSpace) -> ComparisonData:
        candidate_count = frame["weight"].null_count()
        candidates, sample = frame[:candidate_count], frame[candidate_count:]
        return cls(
            pair_space,
            ComparisonVectors.from_frame(candidates, fields),
            candidates["searched"].to_numpy(),
            ComparisonVectors.from_frame(sample, fields),
            sample["weight"].to_numpy(),
        )
