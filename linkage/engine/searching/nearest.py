from math import ceil
from typing import Literal

import numpy as np
import polars as pl
import pydantic

# These two import SciPy, which is slow.
lazy from sparse_dot_topn import sp_matmul_topn

from linkage.engine.arrays import BoolArray
from linkage.engine.data.pairs import Pairs
from linkage.engine.data.records import EncodedRecords
from linkage.engine.parallel import CPU_COUNT
from linkage.engine.searching.searcher import DeferredPairs, Searcher
lazy from linkage.engine.text.search_vectors import build_search_vectors

# A batch of queries returns at most this many neighbours.
MAX_BATCH_NEIGHBOURS = 1_000_000


class Nearest(Searcher):
    """Nearest neighbours: pairs each record with those that share most of its rare words or letter groups (TF-IDF)."""

    method: Literal["nearest"] = "nearest"
    fields: list[str] = pydantic.Field(min_length=1, title="Fields")
    k: int = pydantic.Field(10, ge=1, le=1000, title="Neighbours per record")
    least_similarity: float = pydantic.Field(0.0, ge=0, lt=1, title="Least similarity", description="A cosine.")
    terms: Literal["words", "ngrams", "both"] = pydantic.Field("both", title="Terms")
    n: int = pydantic.Field(3, ge=2, le=6, title="Letters per n-gram")

    @property
    def title(self) -> str:
        return f"{self.k} nearest by {' + '.join(self.fields)}"

    @property
    def field_names(self) -> list[str]:
        return self.fields

    def count(self, records: EncodedRecords) -> int:
        return min(self.k * records.pair_space.record_count, records.pair_space.pair_count)

    def pairs(self, records: EncodedRecords) -> Pairs:
        return self.defer_pairs(records).generate_pairs()

    def defer_pairs(self, records: EncodedRecords, is_changed: BoolArray | None = None) -> DeferredPairs:
        is_query = np.ones(records.pair_space.record_count, bool) if is_changed is None else is_changed
        pair_count = min(self.k * int(is_query.sum()), self.count(records))
        return DeferredPairs(pair_count, lambda: self._find_neighbours(records, is_query))

    def _find_neighbours(self, records: EncodedRecords, is_query: BoolArray) -> Pairs:
        cells = [pl.lit(records[name].decode_cells()) for name in self.fields]
        texts = pl.select(pl.concat_str(cells, separator=" ", ignore_nulls=True)).to_series()
        matrix = build_search_vectors(texts, self.terms, self.n)
        if not matrix.nnz:
            return Pairs()
        pair_space, parts = records.pair_space.coalesced, []
        target_matrices = [matrix[targets.start : targets.stop].T.tocsr() for targets in pair_space.record_ranges]
        for query_source, target_source in np.argwhere(pair_space.is_comparable).tolist():
            queries, targets = pair_space.record_ranges[query_source], pair_space.record_ranges[target_source]
            query_indices = queries.start + np.flatnonzero(is_query[queries.start : queries.stop])
            # A record is its own nearest neighbour.
            neighbour_count = ceil(self.k / pair_space.is_comparable[query_source].sum()) + (
                query_source == target_source
            )
            batch_size = max(1, MAX_BATCH_NEIGHBOURS // neighbour_count)
            for start in range(0, len(query_indices), batch_size):
                batch = query_indices[start : start + batch_size]
                neighbours = sp_matmul_topn(
                    matrix[batch],
                    target_matrices[target_source],
                    neighbour_count,
                    threshold=self.least_similarity,
                    n_threads=CPU_COUNT,
                ).tocoo()
                parts.append(Pairs.from_unordered(batch[neighbours.row], neighbours.col + targets.start))
        return pair_space.filter_pairs(Pairs.union(parts))
