"""Scores a query record against its candidates, with a run's own comparators and model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix

from linkage.engine.arrays import IntArray
from linkage.engine.comparing.computation import compute_vectors
from linkage.engine.data.columns import VALUE_SEPARATOR, EncodedColumn, ValueSets, count_words
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Pairs
from linkage.engine.data.records import EncodedRecords
from linkage.engine.data.schema import build_column_settings
from linkage.engine.data.sources import Source, SourceCollection
from linkage.engine.deciding.model import Fitted, ScoreContribution
from linkage.engine.errors import InputError
from linkage.engine.lookup.index import FieldIndex, Index, get_query_source_index
from linkage.engine.lookup.retrieval import retrieve_candidates
from linkage.engine.preprocessing.encoding import encode_field, select_fields
from linkage.engine.preprocessing.raw_values import get_raw_cells
from linkage.engine.text.dates import parse_date_candidates

MAX_CANDIDATES = 300


@dataclass(frozen=True)
class LookupMatch:
    record_index: int
    probability: float
    contributions: list[ScoreContribution]


@dataclass(frozen=True)
class ColumnSubset(EncodedColumn):
    """A column of the query and its candidates, with the value and term frequencies of the whole index."""

    record_frequencies: IntArray
    """For each record, the frequency of its value."""
    field_index: FieldIndex

    @cached_property
    def value_frequencies(self) -> IntArray:
        frequencies = np.zeros(len(self.values) + 1, np.int32)
        frequencies[self.codes] = self.record_frequencies
        return frequencies[:-1]

    @cached_property
    def value_sets(self) -> ValueSets | None:
        """Frequencies are those of single values even if only other records of the index have several."""
        has_sets = self.field_index.is_multi_valued or self.values.str.contains(VALUE_SEPARATOR, literal=True).any()
        return ValueSets.from_values(self.values) if has_sets and len(self.values) else None

    def expand_value_sets(self, value_sets: ValueSets) -> EncodedColumn:
        codes, sizes = value_sets.expand_codes(self.codes)
        values = value_sets.member_values
        indexed = values.to_frame("value").join(self.field_index.single_values, "value", "left", maintain_order="left")
        frequencies = np.append(indexed["holders"].fill_null(0).to_numpy(), np.int32(0))[codes]
        return SingleValueSubset(codes, values, frequencies + np.isin(codes, codes[: sizes[0]]), self.field_index)

    @cached_property
    def word_frequencies(self) -> pl.DataFrame:
        words = self.values.str.split(" ").explode()
        indexed = self.field_index.word_frequencies.filter(pl.col("word").is_in(words.implode()))
        query = count_words(self.values, (np.arange(len(self.values)) == self.codes[0]).astype(np.int64))
        is_new_value = int(self.record_frequencies[0] == 1)
        return pl.concat([indexed, query.with_columns(pl.col("value_count") * is_new_value)]).group_by("word").sum()

    @property
    def distinct_count(self) -> int:
        return len(self.field_index.single_values)

    @property
    def record_count(self) -> int:
        return len(self.field_index.codes)

    def count_term_documents(self, term_counts: csr_matrix, terms: pl.Series) -> IntArray:
        indexed = terms.to_frame("term").join(self.field_index.terms, on="term", how="left", maintain_order="left")
        document_frequencies = indexed["holders"].fill_null(0).to_numpy(writable=True)
        if self.codes[0] >= 0 and self.record_frequencies[0] == 1:  # The query's value is not in the index.
            document_frequencies[term_counts[self.codes[0]].indices] += 1
        return document_frequencies


class SingleValueSubset(ColumnSubset):
    value_sets = None


def look_up_record(
    index: Index, fitted_model: Fitted, raw_values: Mapping[str, str], limit: int = 10
) -> list[LookupMatch]:
    """Return the best matches of a record. `raw_values` has any of the columns of `get_query_source_index`."""
    queries = _parse_query_candidates(index, raw_values)
    combined_query = {name: " ".join(dict.fromkeys(query[name] for query in queries)) for name in queries[0]}
    record_indices, retrieval_scores = retrieve_candidates(index, combined_query, MAX_CANDIDATES)
    if not (candidate_count := len(record_indices)):
        return []
    pairs = Pairs(np.zeros(candidate_count, np.int32), np.arange(1, candidate_count + 1, dtype=np.int32))
    vectors = [compute_vectors(_encode_subset(index, query, record_indices), pairs, index.fields) for query in queries]
    probabilities = np.array([fitted_model.predict(query_vectors) for query_vectors in vectors])
    best_queries, probability = probabilities.argmax(axis=0), probabilities.max(axis=0)
    return [
        LookupMatch(
            int(record_indices[row]),
            float(probability[row]),
            fitted_model.explain(vectors[best_queries[row]][row : row + 1]),
        )
        for row in np.lexsort((record_indices, -retrieval_scores, -probability))[:limit]
    ]


def _parse_query_candidates(index: Index, raw_values: Mapping[str, str]) -> list[dict[str, str]]:
    """Return the normalized values by field: twice if the order of day and month in a date is ambiguous."""
    cells = {column: [raw_values.get(column, "").strip() or None] for column in index.examples.columns}
    frame = pl.concat([pl.DataFrame(cells, index.examples.schema), index.examples])
    source = Source("The record", frame, pl.int_range(len(frame), eager=True))
    query_fields = (
        field.model_copy(update=build_column_settings([field.get_source_columns(get_query_source_index(field))]))
        for field in index.fields
    )
    fields = [field for field in query_fields if any(cells[column][0] for column in field.get_all_columns(0, cells))]
    columns = {field.name: encode_field(SourceCollection((source,)), field) for field in fields}
    query = {name: column.values[int(column.codes[0])] for name, column in columns.items() if column.codes[0] >= 0}
    if not query:
        raise InputError("Fill in at least one field to look a record up.")
    swapped_dates = {}
    for field in fields:
        if field.type == "date" and len(date := query.get(field.name, "")) == len("YYYYMMDD"):
            day_first, month_first = parse_date_candidates(get_raw_cells(source, field, 0)).select("dmy", "mdy").row(0)
            if day_first != month_first:
                swapped_dates[field.name] = date[:4] + date[6:] + date[4:6]
    return [query, query | swapped_dates] if swapped_dates else [query]


def _encode_subset(index: Index, query: Mapping[str, str], record_indices: IntArray) -> EncodedRecords:
    """Encode the query as record 0, then its candidates. Frequencies count the query as one more record."""
    columns, frequencies = {}, {}
    for name, field_index in index.field_indexes.items():
        value = query.get(name)
        query_code = pl.Series([value and field_index.values["value"].index_of(value)], dtype=pl.Int32)
        codes = query_code.append(field_index.codes["code"].gather(record_indices))
        rows = field_index.values.select(pl.all().gather(codes))
        cells = rows["value"].scatter(0, value)
        columns[name] = EncodedColumn.from_cells(cells)
        frequencies[name] = (rows["holders"].fill_null(0) + cells.eq_missing(value)).to_numpy()
    pair_space = PairSpace.from_record_counts([len(record_indices) + 1])
    records = select_fields(EncodedRecords(pair_space, columns), index.fields)
    subsets = {
        name: ColumnSubset(column.codes, column.values, frequencies[name], index.field_indexes[name])
        for name, column in records.columns.items()
    }
    return replace(records, columns=subsets)
