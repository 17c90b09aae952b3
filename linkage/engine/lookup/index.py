"""The look-up index of the sources, stored as plain frames."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from dataclasses import fields as get_dataclass_fields
from functools import cached_property
from itertools import count

import numpy as np
import polars as pl

from linkage.engine.comparing.fields import Field
from linkage.engine.comparing.strings import Tokens
from linkage.engine.data.columns import VALUE_SEPARATOR, EncodedColumn, count_words
from linkage.engine.data.sources import SourceCollection
from linkage.engine.preprocessing.encoding import encode_field
from linkage.engine.text.tfidf import count_terms

EXAMPLE_COUNT = 100


@dataclass(frozen=True)
class FieldIndex:
    """The attribute and column names are stored names. `holders` is a frequency."""

    codes: pl.DataFrame
    """A row per record: `code`, a row index into `values`, or null."""
    values: pl.DataFrame
    """Each normalized `value`, with its number of records in `holders`."""
    words: pl.DataFrame
    """The inverted index: each `word`, sorted, with the indices of its `records`."""
    terms: pl.DataFrame
    """For a field compared by TF-IDF: each `term`, sorted, with its document frequency in `holders`."""

    @cached_property
    def vocabulary(self) -> list[str]:
        """The words as Python strings, which rapidfuzz needs."""
        return self.words["word"].to_list()

    @cached_property
    def word_frequencies(self) -> pl.DataFrame:
        return count_words(self.single_values["value"], self.single_values["holders"].to_numpy())

    @cached_property
    def is_multi_valued(self) -> bool:
        return self.values["value"].str.contains(VALUE_SEPARATOR, literal=True).any()

    @cached_property
    def single_values(self) -> pl.DataFrame:
        """As `values`, with each value set replaced by its members."""
        if not self.is_multi_valued:
            return self.values
        members = self.values.with_columns(pl.col("value").str.split(VALUE_SEPARATOR)).explode("value")
        return members.group_by("value").sum()

    @classmethod
    def from_column(cls, column: EncodedColumn, field: Field) -> FieldIndex:
        words = (
            pl.DataFrame({"word": column.decode_cells().str.split(" ")})
            .with_row_index("records")
            .explode("word")
            .filter(pl.col("word") != "")
            .group_by("word")
            .agg("records")
            .sort("word")
        )
        documents = column.single_values.values if isinstance(field.comparator, Tokens) else column.values.clear()
        counts, terms = count_terms(documents, "both", 3)
        return cls(
            pl.DataFrame({"code": pl.Series(column.codes).replace(-1, None)}),
            pl.DataFrame({"value": column.values, "holders": column.value_frequencies.astype(np.int32)}),
            words,
            pl.DataFrame({"term": terms, "holders": np.bincount(counts.indices, minlength=len(terms))}).sort("term"),
        )


@dataclass(frozen=True)
class Index:
    fields: Sequence[Field]
    field_indexes: dict[str, FieldIndex]
    examples: pl.DataFrame
    """Raw cells of the query columns. A query is parsed together with them, to get their date and number formats."""

    @classmethod
    def load(cls, read_frame: Callable[[str], pl.DataFrame], fields: Sequence[Field]) -> Index:
        frame_names = [attribute.name for attribute in get_dataclass_fields(FieldIndex)]
        field_indexes = {
            field.name: FieldIndex(*(read_frame(f"{name}_{index}").rechunk() for name in frame_names))
            for index, field in enumerate(fields)
        }
        return cls(fields, field_indexes, read_frame("examples"))

    @property
    def record_count(self) -> int:
        return len(next(iter(self.field_indexes.values())).codes)


def build_index_frames(sources: SourceCollection, fields: Sequence[Field]) -> Iterator[tuple[str, pl.DataFrame]]:
    """Yield the named frames that `Index.load` reads, one field at a time to limit memory."""
    for index, field in enumerate(fields):
        for name, frame in vars(FieldIndex.from_column(encode_field(sources, field), field)).items():
            yield f"{name}_{index}", frame
    yield "examples", _sample_examples(sources, fields)


def get_query_source_index(field: Field) -> int:
    """Return the first source that has `field`. A query gives the field in that source's columns."""
    return next(index for index in count() if field.get_source_columns(index))


def _sample_examples(sources: SourceCollection, fields: Sequence[Field]) -> pl.DataFrame:
    samples = [
        source.frame.sample(EXAMPLE_COUNT, with_replacement=len(source.frame) < EXAMPLE_COUNT, seed=0)
        for source in sources.sources
    ]
    columns = samples[0].to_dict()
    for field in fields:
        source_index = get_query_source_index(field)
        columns = samples[source_index].select(field.get_source_columns(source_index)).to_dict() | columns
    return pl.DataFrame(columns)
