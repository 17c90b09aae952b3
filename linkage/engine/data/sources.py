from dataclasses import dataclass
from functools import cached_property
from string import ascii_lowercase

import numpy as np
import polars as pl

from linkage.engine.arrays import BoolArray, IntArray
from linkage.engine.data.pair_space import Cardinality, PairSpace
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.errors import InputError


def get_default_source_name(source_index: int) -> str:
    """Return a to z, then aa, ab and so on."""
    prefix_index, letter_index = divmod(source_index, len(ascii_lowercase))
    return (get_default_source_name(prefix_index - 1) if prefix_index else "") + ascii_lowercase[letter_index]


def compute_canonical_order(row_hashes: pl.Series, record_ids: pl.Series) -> IntArray:
    """Return the row indices in a pseudo-random order that depends on the content and ids, but not on the row order."""
    return np.argsort(row_hashes.to_numpy() >> 24 << 24 | record_ids.hash().to_numpy() >> 40).astype(np.int32)


@dataclass(frozen=True)
class Source:
    """One input table. `frame` holds the raw cells as strings, without the id column."""

    name: str
    """Identifies the source in messages, such as by its file name."""
    frame: pl.DataFrame
    record_ids: pl.Series

    @cached_property
    def canonical_order(self) -> IntArray:
        return compute_canonical_order(self.frame.hash_rows(), self.record_ids)

    def sample_rows(self, max_count: int) -> Source:
        """Return a sample that does not depend on the row order."""
        rows = self.canonical_order[:max_count]
        return Source(self.name, self.frame[rows], self.record_ids[rows])

    def find_row_indices(self, record_ids: pl.Series) -> IntArray:
        """Return the row index of each id, or -1."""
        rows = self.record_ids.to_frame("id").with_row_index("row")
        matching_rows = record_ids.cast(pl.String).to_frame("id").join(rows, on="id", how="left", maintain_order="left")
        return matching_rows["row"].cast(pl.Int32).fill_null(-1).to_numpy()


@dataclass(frozen=True)
class SourceCollection:
    """One or more sources, whose records are indexed consecutively."""

    sources: tuple[Source, ...]
    names: tuple[str, ...] = ()
    """What pair files and entity files call each source. Empty: a, b, c and so on."""

    @cached_property
    def source_names(self) -> pl.Series:
        return pl.Series("source", self.names or list(map(get_default_source_name, range(len(self.sources)))))

    @property
    def record_counts(self) -> list[int]:
        return [len(source.record_ids) for source in self.sources]

    @property
    def record_count(self) -> int:
        return sum(self.record_counts)

    @cached_property
    def record_ids(self) -> pl.Series:
        """The id of every record, by record index."""
        return pl.concat([source.record_ids.alias("id") for source in self.sources], rechunk=True)

    @property
    def canonical_order(self) -> IntArray:
        """The record indices with the rows of every source in their canonical order."""
        starts = self.get_pair_space().source_offsets.tolist()
        return np.concatenate(
            [source.canonical_order + start for source, start in zip(self.sources, starts, strict=False)]
        )

    @cached_property
    def record_ranks(self) -> IntArray:
        """Each record's index in `canonical_order`."""
        ranks = np.empty(self.record_count, np.int32)
        ranks[self.canonical_order] = np.arange(self.record_count, dtype=np.int32)
        return ranks

    def get_pair_space(self, cardinality: Cardinality = "many-to-many") -> PairSpace:
        return PairSpace.from_record_counts(self.record_counts, cardinality)

    def filter_records(self, is_selected: BoolArray) -> SourceCollection:
        masks = zip(self.sources, self.get_pair_space().split_by_source(is_selected), strict=True)
        return SourceCollection(
            tuple(
                Source(source.name, source.frame.filter(mask), source.record_ids.filter(mask)) for source, mask in masks
            ),
            self.names,
        )

    def find_record_indices(self, source_index: int, record_ids: pl.Series) -> IntArray:
        """Return the record index of each id of one source, or -1."""
        row_indices = self.sources[source_index].find_row_indices(record_ids)
        return np.where(row_indices < 0, -1, row_indices + self.get_pair_space().record_ranges[source_index].start)

    def find_pairs(
        self, ids_a: pl.Series, ids_b: pl.Series, sources_a: pl.Series | None = None, sources_b: pl.Series | None = None
    ) -> Pairs:
        """Return the pairs of record ids. A source name is needed only for an id that occurs in several sources.

        With two sources, a pair without source names has one record of each where it can, in either order.
        """
        candidates_a, candidates_b = self._find_candidates(ids_a, sources_a), self._find_candidates(ids_b, sources_b)
        if len(self.sources) == 2:
            for index_a, index_b in ((0, 1), (1, 0)):
                is_across = (candidates_a[index_a] >= 0) & (candidates_b[index_b] >= 0)
                candidates_a[index_b, is_across] = candidates_b[index_a, is_across] = -1
        for ids, names, candidates in ((ids_a, sources_a, candidates_a), (ids_b, sources_b, candidates_b)):
            if len(invalid_rows := np.flatnonzero((candidates >= 0).sum(axis=0) != 1)):
                row = int(invalid_rows[0])
                reason = self._describe_invalid_id(candidates[:, row], None if names is None else names[row])
                raise InputError(f"The pair {ids_a[row]}, {ids_b[row]} names “{ids[row]}”, which {reason}.")
        left, right = candidates_a.max(axis=0), candidates_b.max(axis=0)
        if (self_paired := left[left == right]).size:
            record_id = self.record_ids[int(self_paired[0])]
            raise InputError(f"The record “{record_id}” is paired with itself. Remove that pair.")
        return Pairs.from_unordered(left, right)

    def _find_candidates(self, record_ids: pl.Series, source_names: pl.Series | None) -> IntArray:
        """Return a row per source with the record index of each id, or -1 if it is absent or names another source."""
        candidates = np.array([self.find_record_indices(index, record_ids) for index in range(len(self.sources))])
        if source_names is not None:
            if len(unknown_names := source_names.filter(~source_names.is_in(self.source_names.implode()))):
                raise InputError(
                    f"There is no source “{unknown_names[0]}”. The sources are {', '.join(self.source_names)}."
                )
            for source_candidates, name in zip(candidates, self.source_names, strict=True):
                source_candidates[(source_names != name).fill_null(False).to_numpy()] = -1
        return candidates

    def _describe_invalid_id(self, candidates: IntArray, source_name: str | None) -> str:
        if (candidates >= 0).any():
            names = " and ".join(self.sources[index].name for index in np.flatnonzero(candidates >= 0))
            return f"is an id in {names}. Add the columns source_a and source_b"
        named_sources = zip(self.sources, self.source_names, strict=True)
        return "is no id in " + " or ".join(
            source.name for source, name in named_sources if source_name in (None, name)
        )

    def build_labels(
        self, ids_a: pl.Series, ids_b: pl.Series, match_column: pl.Series, *source_columns: pl.Series
    ) -> Labels:
        """Return distinct labels sorted by pair, so that the row order of a label file does not affect the result."""
        pairs, is_match = self.find_pairs(ids_a, ids_b, *source_columns), match_column.cast(pl.Boolean).to_numpy()
        matches, non_matches = Pairs.union([pairs[is_match]]), Pairs.union([pairs[~is_match]])
        if len(conflicting := non_matches[matches.find_indices(non_matches) >= 0]):
            id_a, id_b = self.get_pair_ids(conflicting[:1]).row(0)
            raise InputError(f"The pair {id_a}, {id_b} is labelled both Y and N. Keep one of the two.")
        labelled_pairs = Pairs.union([pairs])
        return Labels(labelled_pairs, matches.find_indices(labelled_pairs) >= 0)

    def get_pair_ids(self, pairs: Pairs) -> pl.DataFrame:
        return pl.DataFrame({"id_a": self.record_ids.gather(pairs.left), "id_b": self.record_ids.gather(pairs.right)})

    def get_source_names(self, record_indices: IntArray) -> pl.Series:
        return self.source_names.gather(self.get_pair_space().get_source_indices(record_indices))
