import pytest

from tests.engine.names.helpers import score_pair, score_pairs


def test_score_decreases_with_distance_across_year_boundary():
    scores = score_pairs(
        "DATE", [("1999-12-31", other) for other in ("31 Dec 1999", "2000-01-01", "2000-01-20", "2003-06-15")]
    )
    assert scores[0] == 1 > scores[1] > 0.5 > scores[2] > scores[3]


@pytest.mark.parametrize(
    "pair", [("1985-03-04", "1985-04-03"), ("03/04/1985", "04/03/1985"), ("March 1985", "1985-03-04")]
)
def test_swapped_or_partial_dates_match_weakly(pair):
    assert 0.5 < score_pair("DATE", *pair) < 0.9


@pytest.mark.parametrize("pair", [("March 1985", "1985-04-04"), ("1985", "1986"), ("1985", "March 4")])
def test_partial_dates_with_conflicting_or_disjoint_parts_do_not_match(pair):
    assert score_pair("DATE", *pair) < 0.5


def test_one_digit_typo_outscores_closer_date():
    assert score_pair("DATE", "1985-03-04", "1935-03-04") > score_pair("DATE", "1985-03-04", "1984-11-19")
