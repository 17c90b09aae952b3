import numpy as np
import polars as pl
import pytest

from linkage.engine.autoconfig.rule_encoding import encode_rules
from linkage.engine.config import Config
from linkage.engine.data.decisions import Decision
from linkage.engine.data.encoded_rules import EncodedRules
from linkage.engine.data.pairs import Labels, Pairs
from linkage.engine.data.rules import Rule
from linkage.engine.errors import InputError
from linkage.engine.frames import link
from linkage.engine.incremental import update_result
from linkage.engine.io.yaml_settings import dump_yaml, load_yaml
from linkage.engine.pipeline import link_sources
from linkage.engine.preprocessing.encoding import encode_records
from linkage.engine.progress import StageTracker
from linkage.engine.rule_reports import preview_rule
from tests.engine.linking import build_sources

PEOPLE = pl.DataFrame(
    [
        ("ann", "Ann Whitford", "1956-08-28", "12 Mill Lane", "41-213-743"),
        ("renamed", "Zoe Castellano", "1990-01-05", "7 Park Road", "41213743"),
        ("omar", "Omar Haddad", "1981-03-02", "90 Quarry Close", "55120987"),
        ("twin", "Omar Haddad", "1981-03-02", "90 Quarry Close", "77340012"),
        ("blank", "Omar Haddad", "1981-03-02", "90 Quarry Close", None),
        ("wei", "Wei Chen", "1990-11-17", "3 Harbour Street", "000-000-000"),
        ("ivy", "Ivy Okafor", "1972-06-09", "58 Station Avenue", "000000000"),
        ("raj", "Raj Patel", "1965-12-24", "21 Orchard Way", "N/A"),
        ("sue", "Sue Lindqvist", "2001-04-13", "64 Bridge Street", "n/a"),
    ],
    ["id", "name", "born", "street", "tax_id"],
    orient="row",
)
MATCH, DISTINCT = {"match_if_equal": ["tax_id"]}, {"distinct_if_different": ["tax_id"]}
# The tax id is neither compared nor a blocking key.
CONFIG = {
    "id_column": "id",
    "review": False,
    "fields": [{"name": "name"}, {"name": "born", "type": "date"}, {"name": "street", "type": "address"}],
    "searching": [{"method": "hashing", "key": ["born"]}],
}


def link_people(*rules, labels=None, people=PEOPLE):
    labels = labels and pl.DataFrame(labels, ["id_a", "id_b", "match"], orient="row")
    return link(people, config=CONFIG | {"rules": list(rules)}, labels=labels)


def get_entity_ids(result):
    return dict(result.entities.select("id", "entity_id").rows())


def test_equal_pair_is_matched_whatever_the_blocking_and_names_its_rule():
    result = link_people(MATCH)
    assert result.matches.drop_nulls("rule").select("id_a", "id_b", "rule").rows() == [
        ("ann", "renamed", "match_if_equal: tax_id")
    ]
    assert get_entity_ids(result)["ann"] == get_entity_ids(result)["renamed"]


def test_record_without_a_value_does_not_chain_distinct_records():
    before, after = get_entity_ids(link_people()), link_people(DISTINCT)
    assert before["omar"] == before["twin"]
    assert get_entity_ids(after)["omar"] != get_entity_ids(after)["twin"]
    assert len(after.matches) == 1


@pytest.mark.parametrize(
    ("rule", "pair", "is_match"), [(MATCH, ("ann", "renamed"), False), (DISTINCT, ("omar", "twin"), True)]
)
def test_label_outranks_a_rule_and_is_a_conflict(rule, pair, is_match):
    result = link_people(rule, labels=[(*pair, is_match)])
    assert (len({get_entity_ids(result)[record_id] for record_id in pair}) == 1) == is_match
    assert result.rule_conflicts.rows() == [(*pair, Rule(**rule).title, "label")]


def test_distinct_rule_outranks_a_match_rule():
    result = link_people(MATCH, {"distinct_if_different": ["born"]})
    assert result.rule_conflicts.rows() == [("ann", "renamed", "match_if_equal: tax_id", "distinct_if_different: born")]
    assert result.report["counts"]["rule_conflicts"] == 1


def test_rule_on_several_fields_needs_all_of_them():
    result = link_people({"match_if_equal": ["tax_id", "born"]}, {"distinct_if_different": ["tax_id", "born"]})
    assert result.entities.equals(link_people().entities)


def test_implausibly_frequent_value_is_reported():
    people = pl.concat([PEOPLE] * 3).with_columns(id=pl.int_range(pl.len()), tax_id=pl.lit("48211907"))
    report = link_people(MATCH, people=people).report
    assert report["frequent_rule_values"] == [
        {"rule": "match_if_equal: tax_id", "value": "48211907", "record_count": 27}
    ]
    assert any("27 records" in warning for warning in report["warnings"])


def test_rule_on_a_column_survives_the_written_configuration():
    result = link(PEOPLE, config={"id_column": "id", "rules": [MATCH, DISTINCT]})
    written = dump_yaml(result.config)
    assert "rules:\n- match_if_equal:\n  - tax_id\n- distinct" in written
    assert link(PEOPLE, config=load_yaml(written.encode(), Config, "config.yaml")).matches.equals(result.matches)


@pytest.mark.parametrize(
    ("rule", "message"),
    [({"match_if_equal": ["vat"]}, "“vat”, which is neither"), (MATCH | DISTINCT, "either"), ({}, "either")],
)
def test_invalid_rule_is_an_input_error(rule, message):
    with pytest.raises(InputError, match=message):
        link_people(rule)


def test_preview_lists_the_pairs_that_a_rule_changes():
    sources = build_sources(PEOPLE)
    preview = preview_rule(sources, link_sources(sources, Config(**CONFIG)), Rule(**MATCH), Labels())
    assert (preview.applied_count, preview.changed_count) == (1, 1)
    assert preview.examples.rows() == [(0, 1, Decision.UNMATCHED, Decision.MATCHED)]


def test_stored_rules_decide_the_same_pairs():
    result = link_sources(build_sources(PEOPLE), Config(**CONFIG, rules=[MATCH, DISTINCT]))
    restored = EncodedRules.from_frame(result.rules.to_frame(), result.config.rules)
    assert restored.find_deciding_rules(result.scored_pairs.pairs).tolist() == [0, 1, -1, -1]


@pytest.mark.parametrize("removed_index", [1, 3, 8])
def test_update_applies_rules_as_a_full_run_does(removed_index):
    index_mapping = np.delete(np.arange(len(PEOPLE), dtype=np.int32), removed_index)
    sources, config = build_sources(PEOPLE), Config(**CONFIG, rules=[MATCH, DISTINCT])
    previous = link_sources(build_sources(PEOPLE[index_mapping]), config)
    records, rules = encode_records(sources, previous.config.fields), encode_rules(sources, previous.config)
    result = update_result(records, previous, index_mapping, Labels(), StageTracker(), rules).result
    ids = result.clustering.cluster_ids
    assert (ids[0] == ids[1], ids[2] == ids[3], len(result.scored_pairs)) == (True, False, 4)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1978-03-02", "2 Mar 1978", "1978", "1980-01-15"], [0, -1, 1, -1, 1, -1]),
        (["AB1234; CD5678", "CD5678", "0000; EF9012", "0000"], [0, 1, -1, 1, -1, -1]),
    ],
)
def test_rules_read_each_complete_value_of_an_uncompared_column(cells, expected):
    sources = build_sources(pl.DataFrame({"name": "Ann", "key": cells}))
    config = Config(fields=[{"name": "name"}], rules=[{"match_if_equal": ["key"]}, {"distinct_if_different": ["key"]}])
    assert encode_rules(sources, config).find_deciding_rules(Pairs(*np.triu_indices(4, 1))).tolist() == expected
