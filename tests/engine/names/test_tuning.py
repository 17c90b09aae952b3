from random import Random

import pytest

from linkage.engine.errors import InputError
from linkage.engine.io.yaml_settings import dump_yaml, load_yaml
from linkage.engine.names.config import MatchConfig
from linkage.engine.names.evaluation import evaluate_match_config
from linkage.engine.names.folds import assign_name_folds
from linkage.engine.names.tuning import tune_match_config
from tests.engine.names.helpers import build_gold_pairs, generate_surnames


def build_order_sensitive_gold(names):
    return build_gold_pairs(
        [(f"Tunde {n}", *other) for n in names for other in ((f"T. {n}", "Y"), (f"{n} Tunde", "N"))]
    )


@pytest.fixture(scope="module")
def tuning_result():
    return tune_match_config(build_order_sensitive_gold(generate_surnames(40)), MatchConfig(stop_words=["deceased"]))


@pytest.fixture(scope="module")
def held_out_gold():
    return build_order_sensitive_gold(generate_surnames(60)[40:])


def test_tuning_improves_cross_validated_f1(tuning_result):
    assert tuning_result.initial_counts.f1 < 0.7 and tuning_result.cross_validated_counts.f1 == 1


def test_tuning_generalizes_to_held_out_names(tuning_result, held_out_gold):
    assert evaluate_match_config(held_out_gold, tuning_result.config).counts.f1 == 1


def test_tuned_scores_survive_yaml_round_trip(tuning_result, held_out_gold):
    reloaded = load_yaml(dump_yaml(tuning_result.config), MatchConfig, "tuned.yaml")
    expected = evaluate_match_config(held_out_gold, tuning_result.config).scored
    assert evaluate_match_config(held_out_gold, reloaded).scored.equals(expected)


def test_tuning_retains_stop_words(tuning_result):
    assert tuning_result.config.stop_words == ["deceased"]


def test_reported_metrics_are_out_of_fold():
    # One pair alone, repeated, has initials. Only a fit that has seen that very pair can find it.
    names = generate_surnames(41)
    rows = [(f"Tunde {n}", *other) for n in names[1:] for other in ((f"Tunde {n}", "Y"), (f"Femi {n}", "N"))]
    rows += [(f"Tunde {names[0]}", f"T. F. {names[0]}", "Y")] * 8
    tuning_result = tune_match_config(build_gold_pairs(rows), MatchConfig(threshold=0))
    assert (
        tuning_result.cross_validated_counts.fn == 8
        and evaluate_match_config(build_gold_pairs(rows), tuning_result.config).counts.fn == 0
    )


def test_pairs_that_share_a_name_share_a_fold():
    pairs = build_order_sensitive_gold(Random(0).sample(generate_surnames(30), 30)).pairs
    folds = assign_name_folds(pairs, 5)
    assert (folds[::2] == folds[1::2]).all() and set(folds) == set(range(5))


def test_too_few_pairs_of_a_class_are_rejected():
    with pytest.raises(InputError, match="two marked N"):
        tune_match_config(
            build_gold_pairs([("Ann", "Anne", "Y"), ("Bo", "Beau", "Y"), ("Ann", "Bo", "N")]), MatchConfig()
        )
