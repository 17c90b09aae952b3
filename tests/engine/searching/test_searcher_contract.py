import numpy as np
import pytest

from linkage.engine import registry
from linkage.engine.preprocessing.encoding import encode_records
from linkage.engine.searching.candidates import generate_candidates
from linkage.engine.searching.searcher import Searcher
from tests.engine.stage_inputs import build_records, convert_to_set, prepare_generated_people

KEY = [{"field": "last_name", "part": "prefix"}]
REQUIRED = {"key": KEY, "keys": [KEY], "fields": ["last_name"]}


@pytest.fixture(params=registry.get_registered_methods(Searcher))
def searcher(request):
    kind = registry.get_registered_methods(Searcher)[request.param]
    return kind.model_validate({name: value for name, value in REQUIRED.items() if name in kind.model_fields})


@pytest.fixture(params=[1, 2])
def people(request):
    return prepare_generated_people(request.param)


@pytest.fixture
def records(people):
    return encode_records(people.sources, people.config.fields)


def test_candidates_are_distinct_members_of_pair_space(searcher, records):
    pairs = searcher.pairs(records)
    assert len(convert_to_set(pairs)) == len(pairs) == len(records.pair_space.filter_pairs(pairs))
    assert (pairs.left < pairs.right).all() and pairs.right.max() < records.pair_space.record_count


def test_count_is_upper_bound(searcher, records):
    assert len(searcher.pairs(records)) <= searcher.count(records)


def test_candidates_include_most_matches(searcher, records, people):
    assert (
        len(convert_to_set(searcher.pairs(records)) & convert_to_set(people.ground_truth))
        > len(people.ground_truth) / 2
    )


def test_restored_searcher_gives_same_candidates(searcher, records):
    restored = registry.parse_method(Searcher, searcher.model_dump(mode="json"))
    assert convert_to_set(restored.pairs(records)) == convert_to_set(searcher.pairs(records))


def test_searcher_has_title(searcher):
    assert searcher.title


def test_update_generates_only_pairs_of_changed_records(searcher):
    records = build_records(last_name=["smith", "smith", "jones", "jones"])
    pairs = convert_to_set(generate_candidates(records, [searcher], is_changed=np.array([False, False, False, True])))
    assert (2, 3) in pairs and all(right == 3 for _, right in pairs)


@pytest.mark.parametrize("record_counts", [[3], [1, 2]])
@pytest.mark.parametrize("names", [[None, None, None], ["smith", None, None]])
def test_a_missing_value_is_never_a_key(searcher, names, record_counts):
    records = build_records(record_counts, last_name=names)
    assert len(searcher.pairs(records)) == (records.pair_space.pair_count if searcher.method == "all_pairs" else 0)
