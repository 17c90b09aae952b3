import pytest

from linkage.engine.errors import InputError
from linkage.engine.io.yaml_settings import load_yaml
from linkage.engine.names.config import MatchConfig
from tests.engine.names.helpers import score_pair
from tests.support.documented import read_documented_examples


@pytest.mark.parametrize(
    ("weight", "entity_type", "pair"),
    [
        ("spelling", "PERSON", ("Zoe Whitfield", "Zoe Whitfold")),
        ("script", "PERSON", ("Michael Harrison", "マイケル・ハリソン")),
        ("nickname", "PERSON", ("Bill Okafor", "William Okafor")),
        ("initials", "PERSON", ("W. Okafor", "William Okafor")),
        ("order", "PERSON", ("Okafor William", "William Okafor")),
        ("missing", "PERSON", ("William Tunde Okafor", "William Okafor")),
        ("conflict", "ADDRESS", ("12 Elm St", "12 Elm Ave")),
        ("order", "DATE", ("1985-03-04", "1985-04-03")),
    ],
)
def test_higher_weight_lowers_score_of_its_difference_type(weight, entity_type, pair):
    ignored, usual, heavy = (score_pair(entity_type, *pair, weights={weight: value}) for value in (0, 1, 3))
    assert ignored > usual > heavy


@pytest.mark.parametrize(
    ("entity_type", "pair", "aliases"),
    [
        ("ORGANIZATION", ("Big Green Machine", "NORLAND"), ["big green machine", "Norland"]),
        ("PERSON", ("Skip Okafor", "Tunde Okafor"), ["Skip", "Tunde"]),
        ("ORGANIZATION", ("北方木材", "Norland"), ["北方木材", "Norland"]),
        ("DATE", ("Founders' Day 1985", "1985-03-04"), ["4 March", "Founders' Day"]),
    ],
)
def test_aliases_score_as_identical(entity_type, pair, aliases):
    assert score_pair(entity_type, *pair, aliases=[aliases]) == 1 > 0.7 > score_pair(entity_type, *pair)


def test_stop_words_are_ignored_in_both_names():
    pair = ("Norland do not use", "Obsolete Norland")
    assert score_pair("ORGANIZATION", *pair) < 1
    assert score_pair("ORGANIZATION", *pair, stop_words=["Do not use", "obsolete", "!"]) == 1


def test_name_of_only_stop_words_scores_zero():
    assert score_pair("ORGANIZATION", "obsolete", "obsolete", stop_words=["obsolete"]) == 0


def test_invalid_weight_error_names_its_key():
    with pytest.raises(InputError, match=r"weights\.order"):
        load_yaml("weights: {order: 7}", MatchConfig, "match.yaml")


def test_unknown_feature_error_names_its_key():
    with pytest.raises(InputError, match=r"tuned\.PERSON.*nonsense"):
        score_pair("PERSON", "Ann", "Anne", tuned={"PERSON": {"coefficients": {"nonsense": 1}}})


def test_yaml_scalars_load_as_strings():
    assert load_yaml("stop_words: [no, 007, 12]", MatchConfig, "match.yaml").stop_words == ["no", "007", "12"]


def test_documented_configuration_applies():
    config = load_yaml(read_documented_examples("name-matching.md", "yaml")[0], MatchConfig, "match.yaml")
    assert score_pair("ORGANIZATION", "Big Blue (do not use)", "IBM", **dict(config)) == 1


def test_documented_python_example_runs(capsys):
    exec(read_documented_examples("name-matching.md", "python")[0])
    assert "('william', 'bill', 'Nickname or cognate')" in capsys.readouterr().out
