import numpy as np
import polars as pl
import pytest

from linkage.engine import synthetic
from linkage.engine.comparing.computation import compute_vectors
from linkage.engine.config import Config
from linkage.engine.data.pairs import Pairs
from linkage.engine.lookup import retrieval
from linkage.engine.lookup.index import Index, build_index_frames
from linkage.engine.lookup.scoring import look_up_record
from linkage.engine.pipeline import link_sources
from linkage.engine.preprocessing.encoding import encode_records
from tests.engine.linking import build_sources

FIELDS = [
    {"name": "first_name", "type": "given_name", "swap_with": "last_name"},
    {"name": "last_name", "type": "surname"},
    {"name": "birth_date", "type": "date"},
    {"name": "street", "type": "text", "comparator": "tokens"},
]
PEOPLE = synthetic.generate_records(synthetic.GeneratorSettings(records=600)).a.drop("id")
UNUSUAL_INDEX = 600
UNUSUAL = {"first_name": "Ngozi", "last_name": "Okonkwo", "birth_date": "1971-03-28", "street": "12 Mill Lane"}


def build_people_with(*records):
    frame = pl.concat([PEOPLE, pl.DataFrame(records)], how="diagonal")
    return build_sources(frame)


@pytest.fixture(scope="module")
def index_and_model():
    result = link_sources(build_people_with(UNUSUAL), Config(fields=FIELDS))
    frames = dict(build_index_frames(build_people_with(UNUSUAL), result.config.fields))
    return Index.load(frames.__getitem__, result.config.fields), result.fitted_model


@pytest.mark.parametrize(
    "query",
    [
        {"last_name": "Okonkow"},
        {"first_name": "OKONKWO", "last_name": "ngozi"},
        {"first_name": "Ngozy", "birth_date": "28 March 1971"},
        {"street": "mill lane, 12", "unknown column": "x"},
    ],
)
def test_a_partial_misspelt_or_swapped_record_is_found(index_and_model, query):
    assert look_up_record(*index_and_model, query)[0].record_index == UNUSUAL_INDEX


@pytest.mark.parametrize("spelling", ["{2}/{1}/{0}", "{1}/{2}/{0}"])
def test_ambiguous_date_is_looked_up_both_ways(index_and_model, spelling):
    record = PEOPLE.filter(pl.col("birth_date").str.contains("-0[1-4]-0[5-9]")).row(0, named=True)
    query = record | {"birth_date": spelling.format(*record["birth_date"].split("-"))}
    assert look_up_record(*index_and_model, query)[0] == look_up_record(*index_and_model, record)[0]


def test_query_scores_as_it_would_inside_the_table(index_and_model):
    index, fitted = index_and_model
    query = UNUSUAL | {"first_name": "Ngosi", "street": "12 Mill Road"}
    pair = Pairs.from_unordered(np.array([UNUSUAL_INDEX]), np.array([UNUSUAL_INDEX + 1]))
    expected = fitted.explain(
        compute_vectors(encode_records(build_people_with(UNUSUAL, query), index.fields), pair, index.fields)
    )
    contributions = look_up_record(index, fitted, query)[0].contributions
    assert [term.weight for term in contributions] == pytest.approx([term.weight for term in expected], abs=0.05)


def test_in_a_large_vocabulary_word_is_searched_among_its_neighbours(index_and_model, monkeypatch):
    monkeypatch.setattr(retrieval, "VOCABULARY_WINDOW", 10)
    assert look_up_record(*index_and_model, {"last_name": "Okonkow"})[0].record_index == UNUSUAL_INDEX


def test_a_record_like_no_other_has_no_matches(index_and_model):
    assert look_up_record(*index_and_model, {"last_name": "qqqqxxxx"}) == []
