from itertools import combinations, product

import numpy as np
import polars as pl
import pytest
from rapidfuzz.distance import OSA

from linkage.engine.autoconfig import infer_config
from linkage.engine.autoconfig.rule_encoding import encode_rules
from linkage.engine.comparing import distances
from linkage.engine.comparing.computation import compute_vectors
from linkage.engine.comparing.fields import Field
from linkage.engine.config import Config
from linkage.engine.data.columns import VALUE_SEPARATOR
from linkage.engine.data.pairs import Pairs
from linkage.engine.errors import InputError
from linkage.engine.frames import link
from linkage.engine.lookup.index import Index, build_index_frames
from linkage.engine.lookup.scoring import look_up_record
from linkage.engine.pipeline import link_sources
from linkage.engine.preprocessing.encoding import PreviousEncoding, encode_changed_records, encode_records
from linkage.engine.searching.blocking import AllPairs, Hashing, Sorting
from linkage.engine.searching.sorted_neighbourhood import SortedNeighbourhood
from tests.engine.linking import build_sources, generate_cached_records

CODE = Field(name="code", type="code", separators=[";"], alternative_columns=["other"], comparator="typos")


def generate_value_sets(seed):
    """Return each record's codes, and sources that spread them over a list cell and a second column."""
    rng = np.random.default_rng(seed)
    sets = [["".join(rng.choice(list("abc"), 3)) for _ in range(rng.integers(4))] for _ in range(25)]
    cells = {"code": ["; ".join(codes[1:]) or None for codes in sets], "other": [(*codes, None)[0] for codes in sets]}
    return sets, build_sources(pl.DataFrame(cells))


def list_pairs(pairs):
    return sorted(zip(pairs.left.tolist(), pairs.right.tolist(), strict=True))


def list_sharing_pairs(sets):
    return [(left, right) for left, right in combinations(range(len(sets)), 2) if set(sets[left]) & set(sets[right])]


@pytest.mark.parametrize(
    ("field_type", "cell", "expected"),
    [
        ("phone", "0412 345 678 / (02) 4086-1019 / +61 451154117", ["240861019", "412345678", "451154117"]),
        ("phone", "0275996240, 0499 499 621", ["275996240", "499499621"]),
        ("phone", "home: 330-781-3793 cell: 419-927-0246", ["199270246", "307813793"]),
        ("phone", "330-781-3793 419-927-0246", ["199270246", "307813793"]),
        ("phone", "3307813793 or 330.781.3793", ["307813793"]),
        ("phone", "0049 (0) 3322/123 4567", ["221234567"]),
        ("phone", "+1 330 781 3793 ext. 1234", ["307813793"]),
        ("email", "Ann <Ann@a.example>,o'neil@b.example", ["ann@a.example", "o'neil@b.example"]),
        ("email", "['ann@a.example']", ["ann@a.example"]),
        ("date", "19 Oct 1986; 1978; 1978-03", ["1978", "197803", "19861019"]),
        ("person", '["Lee, Ann", "Ann Li"]', ["ann li", "lee ann"]),
        ("name", "AT&amp;T\nunknown", ["at ampt"]),
    ],
)
def test_cell_is_split_into_normalized_values(field_type, cell, expected):
    separators = [] if field_type in ("phone", "email") else [";"]
    field = Field(name="value", type=field_type, separators=separators, missing=["unknown"])
    column = encode_records(build_sources(pl.DataFrame({"value": [cell]})), [field])["value"]
    assert column.decode_cells().item().split(VALUE_SEPARATOR) == expected


@pytest.mark.parametrize("seed", range(3))
def test_distance_is_that_of_the_closest_two_values(seed, monkeypatch):
    monkeypatch.setattr(distances, "VALUE_PAIRS_PER_BATCH", 100)
    sets, sources = generate_value_sets(seed)
    records = encode_records(sources, [CODE])
    pairs = Pairs.union([AllPairs().pairs(records)])
    expected = [
        min((OSA.normalized_distance(*values) for values in product(sets[left], sets[right])), default=np.nan)
        for left, right in list_pairs(pairs)
    ]
    np.testing.assert_allclose(compute_vectors(records, pairs, [CODE]).distances[0], expected, atol=1e-6)


def test_value_frequency_is_that_of_the_rarest_shared_value():
    records = encode_records(build_sources("code\naaa;bbb\nbbb;aaa\naaa\naaa;ccc\nbbb\n"), [CODE])
    pairs = Pairs.from_unordered(np.array([0, 0]), np.array([1, 2]))
    assert compute_vectors(records, pairs, [CODE]).value_frequencies[0].tolist() == [3, 4]


@pytest.mark.parametrize("searcher", [Hashing, Sorting])
@pytest.mark.parametrize("seed", range(3))
def test_blocking_pairs_records_that_share_any_value_once(searcher, seed):
    sets, sources = generate_value_sets(seed)
    assert list_pairs(searcher(key=["code"]).pairs(encode_records(sources, [CODE]))) == list_sharing_pairs(sets)


def test_blocking_finds_every_pair_of_changed_records():
    sets, sources = generate_value_sets(0)
    is_changed = np.arange(len(sets)) >= 20
    pairs = Hashing(key=["code"]).defer_pairs(encode_records(sources, [CODE]), is_changed).generate_pairs()
    expected = [pair for pair in list_sharing_pairs(sets) if pair[1] >= 20]
    assert list_pairs(pairs.filter_by_records(is_changed)) == expected != []


def test_sorted_neighbourhood_sorts_every_value():
    records = encode_records(build_sources("code\na;z\nb\nm\ny\n"), [CODE])
    assert list_pairs(SortedNeighbourhood(keys=[["code"]], window=2).pairs(records)) == [(0, 1), (0, 3), (1, 2), (2, 3)]


def test_match_rule_applies_to_any_shared_value():
    sets, sources = generate_value_sets(0)
    (rule,) = encode_rules(sources, Config(fields=[CODE], rules=[{"match_if_equal": ["code"]}]))
    pairs = AllPairs().pairs(encode_records(sources, [CODE]))
    assert list_pairs(pairs[rule.mark_pairs(pairs)]) == list_sharing_pairs(sets)


def test_update_encodes_as_a_full_run_does():
    _, sources = generate_value_sets(0)
    previous_sources = sources.filter_records(np.arange(25) < 20)
    previous = PreviousEncoding(encode_records(previous_sources, [CODE]).columns, np.arange(20))
    updated = encode_changed_records(sources, [CODE], sources.get_pair_space(), previous)
    assert updated["code"].decode_cells().equals(encode_records(sources, [CODE])["code"].decode_cells())


def test_unknown_alternative_column_is_rejected():
    with pytest.raises(InputError, match="needs the column “other”"):
        infer_config(build_sources("code\na\nb\n"), Config(fields=[CODE]))


def test_lookup_by_alias_scores_as_it_would_inside_the_table():
    people = generate_cached_records().a.head(150)
    frame = people.select("birth_date", name=pl.concat_str("first_name", "last_name", separator=" "), aliases=None)
    record = {"birth_date": "1971-03-28", "name": "Ngozi Okonkwo", "aliases": "Gozie Adichie; Ngozi Eze"}
    query = {"birth_date": "1971-03-28", "aliases": "Gozie Adichy"}
    frame = pl.concat([frame, pl.DataFrame([record, query])], how="diagonal_relaxed")
    name = {"name": "name", "type": "person", "alternative_columns": ["aliases"], "separators": [";"]}
    sources = build_sources(frame[:-1])
    result = link_sources(sources, Config(fields=[name, {"name": "birth_date", "type": "date"}]))
    fields = result.config.fields
    index = Index.load(dict(build_index_frames(sources, fields)).__getitem__, fields)
    match = look_up_record(index, result.fitted_model, query)[0]
    pair = Pairs.from_unordered(np.array([150]), np.array([151]))
    expected = result.fitted_model.explain(compute_vectors(encode_records(build_sources(frame), fields), pair, fields))
    assert match.record_index == 150
    assert [term.weight for term in match.contributions] == pytest.approx([term.weight for term in expected], abs=0.1)


def test_list_column_is_linked_on_any_item_without_settings():
    phones = [
        f"(330) {number // 10_000}-{number % 10_000:04}" for number in np.random.default_rng(0).integers(2e6, 9e6, 120)
    ]
    names = generate_cached_records().a["last_name"].drop_nulls().unique(maintain_order=True).head(60)
    lists = pl.DataFrame({"surname": names, "contact": list(zip(phones[:60], phones[60:], strict=True))})
    result = link(lists, pl.DataFrame({"surname": names, "contact": phones[60:]}))
    assert {field.name: field.type for field in result.config.fields}["contact"] == "phone"
    assert sorted(result.matches.select("id_a", "id_b").rows()) == sorted((str(row), str(row)) for row in range(60))
