"""Small inputs for trying one method at a time."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from linkage.engine.comparing.comparison_data import ComparisonData
from linkage.engine.comparing.fields import Field
from linkage.engine.comparing.vectors import ComparisonVectors, allocate_word_features
from linkage.engine.config import Config
from linkage.engine.data.columns import EncodedColumn
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.data.records import EncodedRecords
from linkage.engine.data.sources import SourceCollection
from linkage.engine.deciding.model import TrainingData
from tests.engine.linking import compare_sources, generate_sources


def build_records(record_counts=None, **cells):
    """Encode columns of cells, as one source unless `record_counts` divides them."""
    columns = {name: EncodedColumn.from_cells(pl.Series(name, values, pl.String)) for name, values in cells.items()}
    return EncodedRecords(PairSpace.from_record_counts(record_counts or [len(next(iter(cells.values())))]), columns)


def convert_to_set(pairs):
    return set(zip(pairs.left.tolist(), pairs.right.tolist(), strict=True))


class GeneratedPeople(NamedTuple):
    sources: SourceCollection
    ground_truth: Pairs
    config: Config
    comparisons: ComparisonData


@cache
def prepare_generated_people(source_count):
    """Generate and compare 300 people. The non-candidate sample is thinned for speed."""
    sources, ground_truth = generate_sources(records=300, seed=4, tables=source_count, households=0.1)
    keys = ["first_name", "last_name", "birth_date", "postcode"]
    config, _, comparisons = compare_sources(
        sources, Config(searching=[{"method": "hashing", "key": [key]} for key in keys])
    )
    sample, weights = comparisons.non_candidate_sample[::20], comparisons.sample_weights[::20] * 20
    return GeneratedPeople(
        sources, ground_truth, config, replace(comparisons, non_candidate_sample=sample, sample_weights=weights)
    )


def build_training_data(distances, labels=(), value_frequencies=2):
    """Each row of `distances` is a pair, and there are no other pairs. The first rows are labelled."""
    distances = np.array(distances, np.float32).T
    pair_count = distances.shape[1]
    fields = [Field(name=f"field {index}", comparator="exact") for index in range(len(distances))]
    pairs = Pairs(np.zeros(pair_count, np.int32), np.arange(1, pair_count + 1, dtype=np.int32))
    frequencies = np.broadcast_to(np.float32(value_frequencies), distances.shape)
    vectors = ComparisonVectors(
        fields,
        pairs,
        distances,
        np.zeros(distances.shape, bool),
        frequencies,
        allocate_word_features(fields, pair_count),
    )
    pair_space = PairSpace.from_record_counts([1, pair_count])
    comparisons = ComparisonData(pair_space, vectors, np.ones(pair_count, bool), vectors[:0], np.empty(0))
    return TrainingData(comparisons, Labels(pairs[: len(labels)], np.array(labels, bool)))
