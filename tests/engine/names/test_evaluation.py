import pytest

from linkage.engine.evaluation.confusion import ConfusionMatrix
from linkage.engine.names.config import MatchConfig
from linkage.engine.names.evaluation import evaluate_match_config
from tests.engine.names.helpers import build_gold_pairs

ROWS = [
    ("William Okafor", "Bill Okafor", "Y"),
    ("Robert Quist", "Bob Quist", "N"),
    ("Zoe Quist", "Helen Vasquez", "Y"),
    ("Zoe Quist", "Tunde Okafor", "N"),
    ("Zoe Quist", "Zoe Quist", ""),
]


@pytest.fixture(scope="module")
def evaluation():
    return evaluate_match_config(build_gold_pairs(ROWS, allow_blank=True), MatchConfig())


def test_counts_exclude_unlabelled_pairs(evaluation):
    assert evaluation.counts == evaluation.curve.get_counts(0.5) == ConfusionMatrix(1, 1, 1, 1)


def test_errors_are_listed_by_line(evaluation):
    assert evaluation.false_positives["line"].to_list() == [3]
    assert evaluation.false_negatives["line"].to_list() == [4]


def test_breakdown_counts_each_difference_type(evaluation):
    assert evaluation.breakdown == {"nickname": ConfusionMatrix(1, 1, 0, 0), "conflict": ConfusionMatrix(0, 0, 1, 1)}
