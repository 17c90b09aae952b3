"""Runs on three sources with different columns."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest

from linkage.engine import frames, overlap, registry
from linkage.engine.autoconfig.field_selection import select_comparison_fields
from linkage.engine.config import Config
from linkage.engine.data.pair_space import PairSpace
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.data.sources import get_default_source_name
from linkage.engine.deciding.model import Model
from linkage.engine.errors import InputError
from linkage.engine.incremental import update_result
from linkage.engine.lookup.index import Index, build_index_frames
from linkage.engine.lookup.scoring import look_up_record
from linkage.engine.pipeline import add_required_pairs, link_sources, score_and_cluster
from linkage.engine.preprocessing.encoding import encode_records
from linkage.engine.progress import StageTracker
from tests.engine.linking import build_sources, compare_sources, compute_cluster_f1, generate_cached_records

DATA = generate_cached_records(records=450)


def split_people():
    """The first source has a full name and address, and no birth date. The third has no address."""
    first, second, third = (DATA.a.gather_every(3, index) for index in range(3))
    first = first.select(
        "id",
        name=pl.concat_str("first_name", "last_name", separator=" ", ignore_nulls=True),
        address=pl.concat_str("street", "city", "postcode", separator=", ", ignore_nulls=True),
    )
    return [first, second, third.drop("street", "city", "postcode").rename({"last_name": "surname"})]


FRAMES = split_people()
SOURCES = build_sources(*FRAMES)
GROUND_TRUTH = Pairs.union([SOURCES.find_pairs(*DATA.truth)])
TINY = pl.DataFrame(
    {"name": ["Ann Whitford", "Omar Haddad", "Ann Whitford"], "phone": ["5550101", "5550777", "5550101"]}
)


@cache
def link_people():
    return link_sources(SOURCES, Config(review=False))


@cache
def compare_people():
    return compare_sources(SOURCES, link_people().config)


def test_whole_names_and_addresses_are_paired_with_their_parts():
    columns = {field.name: field.source_columns for field in link_people().config.fields}
    assert columns["name"] == [["name"], ["first_name", "last_name"], ["first_name", "surname"]]
    assert columns["address"] == [["address"], ["street", "city", "postcode"], []]
    assert columns["birth_date"] == [[], ["birth_date"], ["birth_date"]]


def test_text_that_pairs_with_no_column_is_compared_with_all_text():
    titles = pl.Series(
        [f"{left} {right} kit" for left in ("red", "blue", "tall", "tiny") for right in ("lamp", "desk", "rug")]
    )
    codes = pl.Series([f"zx{letter}qv" for letter in "abcdefghijkl"])
    sources = build_sources(pl.DataFrame({"title": titles, "model": codes}), *[pl.DataFrame({"title": titles})] * 2)
    fields = select_comparison_fields(sources, Config(deduplicate=False).build_pair_space(sources.record_counts))
    assert [field.get_source_columns(index) for field in fields[1:] for index in range(3)] == [
        ["model"],
        ["title"],
        ["title"],
    ]


def test_entities_span_and_deduplicate_the_sources():
    result = link_people()
    matches = result.scored_pairs.pairs[result.scored_pairs.predicted_match]
    source_pairs = zip(*map(result.pair_space.get_source_indices, (matches.left, matches.right)), strict=True)
    assert len(set(source_pairs)) == 6
    assert compute_cluster_f1(result, GROUND_TRUTH) > 0.7


def test_written_configuration_repeats_the_run():
    config = Config.model_validate(link_people().config.model_dump(mode="json"))
    assert (
        link_sources(SOURCES, config).clustering.cluster_ids.tolist() == link_people().clustering.cluster_ids.tolist()
    )


@pytest.mark.parametrize("method", registry.get_registered_methods(Model))
def test_every_model_respects_a_duplicate_free_source(method):
    config = link_people().config.model_copy(update={"model": registry.parse_method(Model, method)})
    _, records, comparisons = compare_people()
    pair_space = PairSpace.from_record_counts(SOURCES.record_counts, duplicate_free_indices=[1])
    pairs = pair_space.filter_pairs(Pairs.union([comparisons.candidates.pairs[::60], GROUND_TRUTH[::12]]))
    labels = Labels(pairs, GROUND_TRUTH.find_indices(pairs) >= 0)
    comparisons = replace(add_required_pairs(comparisons, records, pairs), pair_space=pair_space)
    result = score_and_cluster(comparisons, config, labels, StageTracker())
    cluster_ids = pair_space.split_by_source(result.clustering.cluster_ids)[1]
    assert len(set(cluster_ids)) == len(cluster_ids) > len(set(cluster_ids) - set(result.clustering.cluster_ids[:150]))


def test_update_adds_records_to_a_middle_source():
    is_retained = np.ones(SOURCES.record_count, bool)
    is_retained[150:170] = False
    previous = link_sources(SOURCES.filter_records(is_retained), link_people().config)
    records, index_mapping = (
        encode_records(SOURCES, previous.config.fields),
        np.flatnonzero(is_retained).astype(np.int32),
    )
    result = update_result(records, previous, index_mapping, Labels(), StageTracker()).result
    assert compute_cluster_f1(result, GROUND_TRUTH) > compute_cluster_f1(link_people(), GROUND_TRUTH) - 0.05
    assert (np.bincount(result.clustering.cluster_ids)[result.clustering.cluster_ids[150:170]] > 1).any()


def test_lookup_uses_a_field_that_the_first_source_lacks():
    result, record = link_people(), FRAMES[2].drop_nulls().row(0, named=True)
    index = Index.load(dict(build_index_frames(SOURCES, result.config.fields)).__getitem__, result.config.fields)
    matches = look_up_record(index, result.fitted_model, {"birth_date": record["birth_date"]})
    assert record["id"] in [SOURCES.record_ids[match.record_index] for match in matches]


def test_pair_files_and_labels_name_sources_where_ids_repeat():
    labels = pl.DataFrame({"id_a": [1], "id_b": [0], "match": [True], "source_a": ["web"], "source_b": ["crm"]})
    result = frames.link(TINY, TINY, TINY, source_names=["crm", "billing", "web"], labels=labels)
    assert result.matches.columns == ["id_a", "id_b", "probability", "source_a", "source_b"]
    assert ("0", "1", "crm", "web") in result.matches.drop("probability").rows()
    assert result.entities["source"].to_list() == ["crm"] * 3 + ["billing"] * 3 + ["web"] * 3


@pytest.mark.parametrize(("deduplicate", "expected_count"), [(None, 9), (True, 15)])
def test_two_sources_are_deduplicated_on_request(deduplicate, expected_count):
    assert frames.link(TINY, TINY, config={"deduplicate": deduplicate}).report["counts"]["candidates"] == expected_count


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"truth": pl.DataFrame({"id_a": [0], "id_b": [1]})}, "Add the columns source_a and source_b"),
        ({"truth": pl.DataFrame({"id_a": [0], "id_b": [1], "source_a": ["z"]})}, "no source “z”"),
        ({"source_names": ["crm", "web"]}, "expected 3, got 2"),
        ({"source_names": ["crm", "crm", "web"]}, "its own name"),
        ({"config": {"duplicate_free_sources": ["d"]}}, "the tables are a, b, c"),
        ({"config": {"fields": [{"name": "name", "source_columns": [["name"]]}]}}, "expected 3, got 1"),
    ],
)
def test_invalid_source_reference_is_an_input_error(arguments, message):
    with pytest.raises(InputError, match=message):
        frames.link(TINY, TINY, TINY, **arguments)


def test_default_source_names_continue_after_z():
    assert [get_default_source_name(index) for index in (0, 25, 26, 52)] == ["a", "z", "aa", "ba"]


def test_overlap_counts_entities_by_their_sources():
    pair_space, entity_ids = PairSpace.from_record_counts([3, 2, 1]), np.array([7, 7, 8, 7, 8, 9])
    assert overlap.compute_source_overlap(pair_space, entity_ids, ["x", "y", "z"]).rows() == [
        (["x", "y"], 2, 5),
        (["z"], 1, 1),
    ]
    assert overlap.count_shared_entities(pair_space, entity_ids).tolist() == [[2, 2, 0], [2, 2, 0], [0, 0, 1]]


def test_records_with_no_field_in_common_join_through_a_record_with_both():
    people = DATA.a.filter(~pl.col("id").is_in(DATA.truth["id_b"].implode())).drop("id").drop_nulls().head(40)
    emails = people.select(email=pl.format("{}{}@example.org", "first_name", "last_name"))
    result = frames.link(people.hstack(emails), people, emails, config={"review": False})
    assert result.report["counts"]["candidates"] == 120 * 119 // 2 - 40 * 40
    assert result.entities["entity_id"].n_unique() < 45


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (
            {"name": ["Ann Lee", "John Smith", "Mary Jones"]},
            {"person": "mary jones", "given_name": "mary", "surname": "jones"},
        ),
        (
            {"first_name": ["Ann", "John", "Mary"], "last_name": ["Lee", "Smith", "Jones"]},
            {"given_name": "mary", "surname": "jones"},
        ),
    ],
)
def test_source_without_names_reads_them_from_email_addresses(names, expected):
    emails = {"email": ["alee@example.org", "john7@example.org", "Mary_Jones62@example.org"]}
    sources = build_sources(pl.DataFrame(names | emails), pl.DataFrame(names), pl.DataFrame(emails))
    fields = select_comparison_fields(sources, sources.get_pair_space())
    records = encode_records(sources, fields)
    cells = {field.type: records[field.name].decode_cells()[6:].to_list() for field in fields if field.email_columns}
    assert cells == {field_type: [None, None, name] for field_type, name in expected.items()}


def test_name_parts_are_joined_with_the_surname_last():
    people = DATA.a.select("last_name", "first_name", middle_name=pl.col("first_name").reverse()).drop_nulls()
    sources = build_sources(people.select(name=pl.format("{} {} {}", "first_name", "middle_name", "last_name")), people)
    field = select_comparison_fields(sources, sources.get_pair_space())[0]
    assert field.columns_b == ["first_name", "middle_name", "last_name"]
