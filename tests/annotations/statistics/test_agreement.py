import random

import polars as pl
import pytest
from nltk.metrics.agreement import AnnotationTask
from sklearn.metrics import cohen_kappa_score

from annotations.services.statistics import agreement

ANSWERS = ["match", "non_match", "unsure"]


def make_vote_frame(rows):
    return pl.DataFrame(rows, {"user": int, "pair": int, "answer": str}, orient="row")


def simulate_votes(seed):
    """Simulate five users with different error rates, and one to four votes per pair."""
    rng = random.Random(seed)
    return [
        (user, pair, ANSWERS[pair % 2] if rng.random() > user / 8 else rng.choice(ANSWERS))
        for pair in range(120)
        for user in rng.sample(range(5), rng.randint(1, 4))
    ]


@pytest.mark.parametrize("seed", range(4))
def test_alpha_equals_nltk(seed):
    votes = simulate_votes(seed)
    assert agreement.compute_krippendorff_alpha(make_vote_frame(votes)).alpha == pytest.approx(
        AnnotationTask(votes).alpha()
    )


@pytest.mark.parametrize("seed", range(2))
def test_kappa_equals_scikit_learn(seed):
    votes = simulate_votes(seed)
    answers = [{pair: answer for voter, pair, answer in votes if voter == user} for user in range(5)]
    kappas = agreement.compute_cohen_kappas(make_vote_frame(votes))
    assert len(kappas) == 10
    for result in kappas:
        first, second = answers[result.first_user_id], answers[result.second_user_id]
        common_pairs = sorted(first.keys() & second.keys())
        assert result.pair_count == len(common_pairs)
        assert result.kappa == pytest.approx(
            cohen_kappa_score(*([user_answers[pair] for pair in common_pairs] for user_answers in (first, second)))
        )


def test_agreement_is_undefined_without_two_different_answers():
    identical_votes = make_vote_frame([(user, pair, "match") for user in (1, 2) for pair in (1, 2)])
    assert agreement.compute_krippendorff_alpha(identical_votes) == agreement.Agreement(None, 2, 2)
    assert agreement.compute_cohen_kappas(identical_votes)[0].kappa is None
    assert agreement.compute_krippendorff_alpha(make_vote_frame([])) == agreement.Agreement(None, 0, 0)
    assert agreement.compute_cohen_kappas(make_vote_frame([])) == []
