from io import BytesIO
from zlib import crc32

import polars as pl
import pytest

from linkage.engine.names.config import EntityType, MatchConfig
from linkage.engine.names.search import NameIndex
from linkage.engine.names.search_metrics import compute_query_metrics
from tests.engine.names.helpers import generate_surnames

# More names than a search scores in full, so that the index has to choose.
FILLER_NAMES = [f"{given} {surname}" for given in ("William", "Anna") for surname in generate_surnames(400)]


def build_stored_index(names, entity_type="PERSON"):
    NameIndex.build(pl.DataFrame({"name": names}), EntityType(entity_type)).save(saved := BytesIO())
    return NameIndex.load(BytesIO(saved.getvalue()))


def find_best_names(index, queries, **settings):
    return index.search(pl.DataFrame({"name": list(queries)}), MatchConfig(**settings), limit=1)["name"].to_list()


@pytest.mark.parametrize(
    ("entity_type", "expected_by_query"),
    [
        (
            "PERSON",
            {
                "Okaffor, Bill": "William Okafor",
                "A. Lindqvist": "Anna Lindqvist",
                "Abdulrahman Haddad": "Abdul Rahman Haddad",
                "Юлия Щербакова": "Yulia Shcherbakova",
                "Khaled Mansour": "خالد منصور",
                "Xiaoming Wang": "王小明",
                "Taro Yamada": "山田太郎",
            },
        ),
        ("ORGANIZATION", {"NTRI": "Northern Timber Research Institute", "Global Bee Council": "GBC"}),
        ("ADDRESS", {"12 N Elm St": "12 North Elm Street"}),
        ("DATE", {"4 March 1985": "1985-04-03", "1 Jan 2000": "1999-12-31"}),
    ],
)
def test_stored_index_retrieves_name_variants(entity_type, expected_by_query):
    index = build_stored_index([*FILLER_NAMES, *expected_by_query.values()], entity_type)
    assert find_best_names(index, expected_by_query) == list(expected_by_query.values())


def test_aliases_apply_without_a_new_index():
    index = build_stored_index([*FILLER_NAMES, "Norland"], "ORGANIZATION")
    assert find_best_names(index, ["Big Green"]) == []
    assert find_best_names(index, ["Big Green"], aliases=[["Big Green", "Norland"]]) == ["Norland"]


def test_hits_are_ranked_within_each_query():
    index = build_stored_index(["Zoe Quist", "W. Okafor", "?", "William Okafor"])
    hits = index.search(pl.DataFrame({"name": ["nobody", "William Okafor", ""]}), MatchConfig())
    assert hits.select("query", "row").rows() == [(1, 3), (1, 1)]


def test_search_without_queries_has_no_hits():
    assert find_best_names(build_stored_index(["Zoe Quist"]), []) == []


def test_index_without_words_has_no_hits():
    assert find_best_names(build_stored_index(["?"] * 500), ["Ann", "!"]) == []


@pytest.mark.parametrize(
    ("entity_type", "name", "group"),
    [("PERSON", "Volodya", "words/nicknames.txt vladimir"), ("LOCATION", "Deutschland", "tables/places.txt germany")],
)
def test_index_terms_equal_those_of_stored_indexes(entity_type, name, group):
    assert crc32(group.encode()) in build_stored_index([name], entity_type).by_meaning.keys


def test_metrics_are_computed_per_query():
    hits = pl.DataFrame({"query": [0, 0, 0, 1], "row": [5, 6, 7, 5]})
    metrics = compute_query_metrics(hits, pl.DataFrame({"query": [0, 1], "row": [6, 9]}), 3)
    assert metrics.drop("query").rows() == [(1, 2, 0, 1 / 3, 1), (0, 1, 1, 0, 0), (0, 0, 0, None, None)]
